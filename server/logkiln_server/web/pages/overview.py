"""The space that is saved, and what redaction has removed."""

from collections import Counter

from starlette.requests import Request
from starlette.responses import Response

from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.web import inputs
from logkiln_server.web.responses import Values, page
from logkiln_server.web.site import site_of


async def overview(request: Request) -> Response:
    return await page(request, "overview", _totals(request))


async def _totals(request: Request) -> Values:
    (stats,) = await site_of(request).ask("Stats", pb.StatsRequest(filters=inputs.filters(request)))
    parts, redactions = (Counter(dict(counts)).most_common() for counts in (stats.parts, stats.redactions))
    return {"stats": stats, "parts": parts, "redactions": redactions}
