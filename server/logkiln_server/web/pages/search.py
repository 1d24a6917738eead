"""Search, with context."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from logkiln_core.query.patterns import Patterns
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.web import inputs
from logkiln_server.web.responses import Values, page
from logkiln_server.web.site import site_of


class Hit(NamedTuple):
    line: int
    text: bytes
    is_context: bool


@dataclass
class Found:
    """The lines of one log."""

    hits: list[Hit] = field(default_factory=list)
    matches: int = 0


class _Full(Exception):
    pass


async def search(request: Request) -> Response:
    return await page(request, "search", _results(request))


async def _results(request: Request) -> Values:
    asked, site = request.query_params, site_of(request)
    if not (asked.get("pattern") or asked.get("template")):
        return {"logs": None}
    context = inputs.number(request, "context", limits.CONTEXT_LINES, limits.MOST_CONTEXT_LINES)
    filters = inputs.filters(request)
    query = pb.GrepRequest(
        filters=filters,
        patterns=[asked["pattern"]] if asked.get("pattern") else [],
        template=asked.get("template", ""),
        fixed_strings="fixed-strings" in asked,
        ignore_case="ignore-case" in asked,
        word_regexp="word-regexp" in asked,
        before_context=context,
        after_context=context,
        max_count=0 if len(filters.names) == 1 else limits.MATCHES_PER_LOG,
        limit=inputs.limit(request),
    )
    results = _Results()
    try:
        await site.behaviours["Grep"](query, results.take)
        is_full = False
    except _Full:
        is_full = True
    matches = sum(found.matches for found in results.logs.values())
    return {
        "logs": results.logs,
        "matches": matches,
        "per_log": query.max_count,
        "is_partial": is_full or matches == query.limit,
        "more": inputs.next_limit(matches, query.limit),
        "find": (await asyncio.to_thread(Patterns, query)).spans if query.patterns else None,
    }


class _Results:
    def __init__(self) -> None:
        self.logs: dict[str, Found] = {}
        self._begun, self._size = b"", 0

    async def take(self, response: pb.GrepResponse) -> None:
        for hits in response.hits:
            *texts, self._begun = (self._begun + hits.text).split(b"\n")
            found, context = self.logs.setdefault(hits.name, Found()), set(hits.context)
            found.hits += (Hit(line, text, line in context) for line, text in zip(hits.lines, texts, strict=True))
            found.matches += len(hits.lines) - len(context)
            self._size += len(hits.text)
            if self._size > limits.SEARCH_PAGE_BYTES:
                raise _Full
