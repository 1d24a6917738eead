"""The list of templates, and the page of one."""

import asyncio
import heapq
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.web import inputs
from logkiln_server.web.chart import chart
from logkiln_server.web.responses import Values, page
from logkiln_server.web.site import site_of

USUAL_ROWS, MOST_ROWS = 100, 2500
SHOWN_BUILDS = 20
TOP_VALUES = 5


class Build(NamedTuple):
    time: int
    name: str
    lines: int


async def listing(request: Request) -> Response:
    return await page(request, "templates", _groups(request))


async def one(request: Request) -> Response:
    return await page(request, "template", _details(request), id=request.path_params["id"])


async def _groups(request: Request) -> Values:
    asked, limit = request.query_params, _limit(request)
    order = pb.TemplatesRequest.SORT_RARITY if asked.get("order") == "rare" else pb.TemplatesRequest.SORT_COUNT
    query = pb.TemplatesRequest(filters=inputs.filters(request), pattern=asked.get("q", ""), sort=order, limit=limit)
    groups = [group for response in await site_of(request).ask("Templates", query) for group in response.groups]
    return {"groups": groups, "more": _more(len(groups), limit)}


async def _details(request: Request) -> Values:
    site, filters, template = site_of(request), inputs.filters(request), request.path_params["id"]
    limit, where = _limit(request), []
    if column := inputs.number(request, "column", 0, 1 << 20):
        where = [pb.ParamsRequest.Condition(column=column, operator="=", value=request.query_params.get("value", ""))]
    summary = await site.ask("Params", pb.ParamsRequest(filters=filters, template=template, top=TOP_VALUES))
    table = await site.ask("Params", pb.ParamsRequest(filters=filters, template=template, where=where, limit=limit))
    counted = await site.ask("Grep", pb.GrepRequest(filters=filters, template=template, count_only=True))
    listed = await site.ask("Ls", pb.LsRequest(filters=filters))
    rows = [row for response in table for row in response.rows]
    return await asyncio.to_thread(_occurrences, counted, listed) | {
        "text": summary[0].template,
        "columns": [column for response in summary for column in response.columns],
        "rows": rows,
        "more": _more(len(rows), limit),
    }


def _occurrences(counted: list[pb.GrepResponse], listed: list[pb.LsResponse]) -> Values:
    counts = {hits.name: hits.count for response in counted for hits in response.hits}
    every = [Build(log.time, log.name, counts.get(log.name, 0)) for response in listed for log in response.logs]
    builds = [build for build in every if build.lines]
    return {
        "chart": chart([(build.time, build.lines) for build in every]) if builds else None,
        "builds": heapq.nlargest(SHOWN_BUILDS, builds),
        "first": min(builds, default=None),
        "logs": len(builds),
        "total": sum(counts.values()),
    }


def _limit(request: Request) -> int:
    return inputs.number(request, "limit", USUAL_ROWS, MOST_ROWS) or USUAL_ROWS


def _more(shown: int, limit: int) -> int | None:
    return min(5 * limit, MOST_ROWS) if shown == limit < MOST_ROWS else None
