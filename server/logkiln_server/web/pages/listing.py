"""The list of logs."""

from starlette.requests import Request
from starlette.responses import Response

from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.limits import PAGE_ROWS
from logkiln_server.web import inputs
from logkiln_server.web.responses import Values, page
from logkiln_server.web.site import site_of


async def listing(request: Request) -> Response:
    return await page(request, "list", _logs(request))


async def _logs(request: Request) -> Values:
    after = request.query_params.get("after", "")
    query = pb.LsRequest(filters=inputs.filters(request), after=after, limit=PAGE_ROWS + 1)
    logs = [log for response in await site_of(request).ask("Ls", query) for log in response.logs]
    return {"logs": logs[:PAGE_ROWS], "has_more": len(logs) > PAGE_ROWS}
