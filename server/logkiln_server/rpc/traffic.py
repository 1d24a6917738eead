"""The calls that are open: how many there may be, and how they end when the server stops."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any

import grpc

from logkiln_core.errors import LimitError, UnavailableError
from logkiln_server import limits, metrics
from logkiln_server.access import scope_for
from logkiln_server.rpc.calls import Scope
from logkiln_server.rpc.interruption import Interruption

# These last as long as a build does, and their clients resume where they were, so a stop does not wait for them.
_OPEN_ENDED = {"Append", "Follow"}


class Traffic:
    def __init__(self, max_streams: int) -> None:
        self._max_streams = max_streams
        self._open: Counter[Scope] = Counter()
        self._idle = asyncio.Event()
        self._stopping, self._overdue = Interruption(), Interruption()

    @asynccontextmanager
    async def admitting(self, method: str, uploads: bool) -> AsyncIterator[None]:
        """A stop does not interrupt a call that uploads. It ends its `requests`, and what has come is acknowledged."""
        scope = scope_for(method)
        if self._open[scope] >= self._max_streams:
            raise LimitError(
                f"the server is at its limit of {self._max_streams} {scope} streams at once (max_streams); try later"
            )
        self._open[scope] += 1
        self._idle.clear()
        try:
            with metrics.OPEN_CALLS.labels(method).track_inprogress():
                async with nullcontext() if uploads else self._end_of(method).possible():
                    yield
        finally:
            self._open[scope] -= 1
            if not self._open.total():
                self._idle.set()

    async def requests(self, method: str, read: Callable[[], Awaitable[Any]]) -> AsyncIterator[Any]:
        """Unlike gRPC's own iterator, this holds no message while it waits for a client that has stalled."""
        while True:
            async with self._end_of(method).possible():
                request = await read()
            if request is grpc.aio.EOF:
                return
            yield request
            del request

    async def drain(self, seconds: float) -> None:
        for interruption, patience in (self._stopping, seconds), (self._overdue, limits.SETTLE_SECONDS):
            interruption.trigger(UnavailableError("the server is stopping"))
            if self._open.total():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._idle.wait(), patience)

    def _end_of(self, method: str) -> Interruption:
        return self._stopping if method in _OPEN_ENDED else self._overdue
