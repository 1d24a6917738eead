"""The page of one log, and the parts of it that its script fetches."""

import asyncio
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.limits import BLOCK_LINES
from logkiln_server.web import blocks, inputs
from logkiln_server.web.rendering import render
from logkiln_server.web.responses import Values, html, page
from logkiln_server.web.site import site_of
from logkiln_server.web.subject import Subject, address, head_of, link_of, subject_of
from logkiln_server.web.terminal import Terminal


async def stored(request: Request) -> Response:
    head = await head_of(request)
    return await page(request, "log", _opening(request), log=head.log, address=partial(address, request))


async def shared(request: Request) -> Response:
    link, _ = await link_of(request)
    return await page(request, "log", _opening(request), expires=link.expires, address=partial(address, request))


async def lines(request: Request) -> Response:
    subject, number = await subject_of(request), inputs.number(request, "block", 0)

    def fill() -> str:
        runs = blocks.block(subject.source, subject.log.name, number)
        return render(request, "block.html", runs=runs, address=partial(address, request))

    return html(request, await asyncio.to_thread(fill))


async def why(request: Request) -> Response:
    subject = await subject_of(request)
    (found,) = await site_of(request).ask("Why", pb.WhyRequest(name=subject.log.name), subject.source)
    faults = await asyncio.to_thread(blocks.alarming, [Terminal().show(line.text) for line in found.lines])
    return html(request, render(request, "why.html", why=found, faults=faults, log=subject.log))


async def state(request: Request) -> Response:
    """Followers ask again and again, since a browser has too few connections to keep one open for each tab."""
    return JSONResponse(_state(await subject_of(request)))


async def _opening(request: Request) -> Values:
    """The block that holds `line`. A browser's script takes the line from the fragment instead."""
    subject = await subject_of(request)
    number = max(min(inputs.number(request, "line", 1), subject.log.records) - 1, 0) // BLOCK_LINES
    runs = await asyncio.to_thread(blocks.block, subject.source, subject.log.name, number)
    return {"state": _state(subject), "runs": runs, "block": number, "block_lines": BLOCK_LINES}


def _state(subject: Subject) -> Values:
    log = subject.log
    stage = pb.State.Name(log.state).removeprefix("STATE_").lower()
    return {"lines": log.records, "size": log.size, "stage": stage, "version": subject.version}
