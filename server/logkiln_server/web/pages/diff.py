"""What differs between two logs."""

import re
from collections.abc import Iterable, Iterator
from glob import escape

from starlette.requests import Request
from starlette.responses import Response

from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.web.markup import Finder
from logkiln_server.web.responses import Values, page
from logkiln_server.web.site import site_of

_KINDS = {"new": pb.Change.KIND_NEW, "changed": pb.Change.KIND_CHANGED, "gone": pb.Change.KIND_GONE}


async def diff(request: Request) -> Response:
    return await page(request, "diff", _changes(request))


async def _changes(request: Request) -> Values:
    site, good, bad = site_of(request), request.query_params.get("good", ""), request.query_params.get("bad", "")
    folder = "".join((good or bad).rpartition("/")[:2])
    beside = pb.Filters(name=escape(folder) + "*")
    nearby = await site.ask("Ls", pb.LsRequest(filters=beside, limit=limits.SUGGESTED_LOGS))
    values: Values = {"nearby": [log for response in nearby for log in response.logs], "good": good, "bad": bad}
    if not (good and bad):
        return values
    responses = await site.ask("Diff", pb.DiffRequest(good=good, bad=bad, limit=limits.PAGE_CHANGES))
    changes = [change for response in responses for change in response.changes]
    kinds = {name: [change for change in changes if change.kind == kind] for name, kind in _KINDS.items()}
    return values | {"kinds": kinds, "total": len(changes), "finder": _finder}


def _finder(values: Iterable[str]) -> Finder:
    """Finds the values in their order, each as a whole word."""

    def find(text: bytes) -> Iterator[tuple[int, int]]:
        at = 0
        for value in filter(None, wanted):
            if found := re.compile(rb"(?<![0-9A-Za-z])%s(?![0-9A-Za-z])" % re.escape(value.encode())).search(text, at):
                at = found.end()
                yield found.span()

    wanted = list(values)
    return find
