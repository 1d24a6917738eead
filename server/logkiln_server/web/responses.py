"""Answers that begin at once, however long their content takes, and whose work ends when the visitor leaves."""

import asyncio
import logging
import re
import zlib
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from logkiln_core import errors
from logkiln_core.limits import KIB
from logkiln_server import limits
from logkiln_server.rpc.failures import explain
from logkiln_server.web.rendering import render

log = logging.getLogger(__name__)

Write = Callable[[bytes], Awaitable[None]]
Values = dict[str, Any]

_SLOT = "<!--content-->"  # where a page's content goes; escaping keeps it out of any text
_INLINE_BYTES = 64 * KIB  # more is compressed off the event loop
_STATUS = {
    errors.InvalidError: 400,
    errors.LimitError: 400,
    errors.UnauthenticatedError: 401,
    errors.DeniedError: 403,
    errors.NotFoundError: 404,
    errors.UnavailableError: 503,
}


class Stream(Response):
    """Sends what `produce` writes. The headers wait for the first write, so an earlier failure gets its own status."""

    def __init__(
        self, produce: Callable[[Write], Awaitable[None]], headers: Mapping[str, str], status: int, gzip: bool
    ) -> None:
        self.status_code, self._produce = status, produce
        self._packer = zlib.compressobj(3, wbits=31) if gzip else None
        self._has_begun = False
        self.init_headers({**headers, "vary": "accept-encoding"} | ({"content-encoding": "gzip"} if gzip else {}))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sending, leaving = asyncio.create_task(self._send_all(send)), asyncio.create_task(_departure(receive))
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        finally:
            sending.cancel()
            leaving.cancel()

    async def _send_all(self, send: Send) -> None:
        await self._produce(lambda data: self._send(send, data, more=True))
        await self._send(send, b"", more=False)

    async def _send(self, send: Send, data: bytes, more: bool) -> None:
        if not self._has_begun:
            self._has_begun = True
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        data = await asyncio.to_thread(self._pack, data, more) if len(data) > _INLINE_BYTES else self._pack(data, more)
        await send({"type": "http.response.body", "body": data, "more_body": more})

    def _pack(self, data: bytes, more: bool) -> bytes:
        if not self._packer:
            return data
        return self._packer.compress(data) + self._packer.flush(zlib.Z_SYNC_FLUSH if more else zlib.Z_FINISH)


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def takes_gzip(request: Request) -> bool:
    offers = request.headers.get("accept-encoding", "").lower().replace(" ", "").split(",")
    return any(re.fullmatch(r"gzip(;q=[0.]*[1-9][0-9.]*)?", offer) for offer in offers)


def told(request: Request, failure: Exception) -> errors.KilnError:
    """The server's own faults can name its files and logs, which only those with a token may hear of."""
    error = explain(failure)
    if status_of(error) < 500 or request.state.token:
        return error
    log.warning("page failed: %s", error)
    return type(error)("the server could not do this; try again later")


def status_of(error: errors.KilnError) -> int:
    return _STATUS.get(type(error), 500)


def html(request: Request, text: str, status: int = 200) -> Response:
    return _html(request, lambda write: write(text.encode()), status)


async def page(request: Request, name: str, content: Coroutine[Any, Any, Values], /, **values: Any) -> Response:
    """The template `name`, and within it `name.content`, which also gets the values that `content` works out."""
    top, _, bottom = render(request, f"{name}.html", **values).partition(_SLOT)

    async def fill() -> tuple[str, int]:
        try:
            return await asyncio.to_thread(render, request, f"{name}.content.html", **values, **await content), 200
        except Exception as failure:
            return render(request, "problem.html", error=(error := told(request, failure))), status_of(error)

    async def produce(write: Write) -> None:
        try:
            await write(f'{top}<p class="working" role="status">Working…</p>'.encode())
            await write(((await filling)[0] + bottom).encode())
        finally:
            filling.cancel()

    filling = asyncio.create_task(fill())
    await asyncio.wait([filling], timeout=limits.PAGE_PATIENCE_SECONDS)
    if not filling.done():
        return _html(request, produce, 200)
    text, status = filling.result()
    return html(request, top + text + bottom, status)


def _html(request: Request, produce: Callable[[Write], Awaitable[None]], status: int) -> Response:
    headers = {"content-type": "text/html; charset=utf-8", "x-accel-buffering": "no"}  # or nginx holds the top back
    return Stream(produce, headers, status, takes_gzip(request))
