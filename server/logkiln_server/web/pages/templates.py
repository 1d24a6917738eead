"""The list of templates, and the page of one."""

import asyncio
import heapq
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from logkiln_core.errors import InvalidError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.web import inputs
from logkiln_server.web.chart import chart
from logkiln_server.web.responses import Values, page
from logkiln_server.web.site import site_of

_SORTS = {"count": pb.TemplatesRequest.SORT_COUNT, "rarity": pb.TemplatesRequest.SORT_RARITY}


class Build(NamedTuple):
    time: int
    name: str
    lines: int


async def listing(request: Request) -> Response:
    return await page(request, "templates", _groups(request))


async def one(request: Request) -> Response:
    return await page(request, "template", _details(request), id=request.path_params["id"])


async def _groups(request: Request) -> Values:
    asked, limit = request.query_params, inputs.limit(request)
    if (sort := _SORTS.get(asked.get("sort") or "count")) is None:
        raise InvalidError("sort must be count or rarity")
    query = pb.TemplatesRequest(
        filters=inputs.filters(request), pattern=asked.get("pattern", ""), sort=sort, limit=limit
    )
    groups = [group for response in await site_of(request).ask("Templates", query) for group in response.groups]
    return {"groups": groups, "more": inputs.next_limit(len(groups), limit)}


async def _details(request: Request) -> Values:
    site, filters, template = site_of(request), inputs.filters(request), request.path_params["id"]
    limit, where = inputs.limit(request), inputs.conditions(request)
    summary = await site.ask("Params", pb.ParamsRequest(filters=filters, template=template, top=limits.TOP_VALUES))
    table = await site.ask("Params", pb.ParamsRequest(filters=filters, template=template, where=where, limit=limit))
    counted = await site.ask("Grep", pb.GrepRequest(filters=filters, template=template, count_only=True))
    listed = await site.ask("Ls", pb.LsRequest(filters=filters))
    rows = [row for response in table for row in response.rows]
    return await asyncio.to_thread(_occurrences, counted, listed) | {
        "text": summary[0].template,
        "columns": [column for response in summary for column in response.columns],
        "rows": rows,
        "where": where,
        "more": inputs.next_limit(len(rows), limit),
    }


def _occurrences(counted: list[pb.GrepResponse], listed: list[pb.LsResponse]) -> Values:
    counts = {hits.name: hits.count for response in counted for hits in response.hits}
    every = [Build(log.time, log.name, counts.get(log.name, 0)) for response in listed for log in response.logs]
    builds = [build for build in every if build.lines]
    return {
        "chart": chart([(build.time, build.lines) for build in every]) if builds else None,
        "builds": heapq.nlargest(limits.SHOWN_BUILDS, builds),
        "first": min(builds, default=None),
        "logs": len(builds),
        "total": sum(counts.values()),
    }
