"""Runs core's queries off the event loop, no faster than the caller reads and no longer than it waits."""

import asyncio
import time
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from logkiln_core import query
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent, Source
from logkiln_core.errors import LimitError
from logkiln_core.profiles import Profile
from logkiln_core.redaction import Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.rpc.calls import Send
from logkiln_server.store import selection
from logkiln_server.store.store import Store

# These go once through what was asked for, so they take as long as it is large, and have no time limit.
_TRANSFERS = {"Ls", "Cat", "Pull", "Share", "Verify"}
_threads = ThreadPoolExecutor(limits.QUERY_THREADS, "query")


async def answer(method: str, store: Source, request: Any, send: Send, seconds: float | None = None) -> None:
    """`seconds` limits the time spent waiting for the query. Waiting for the caller to read does not count."""
    left = None if method in _TRANSFERS else seconds
    source = store if isinstance(store, Cancellable) else Cancellable(store)

    def run() -> Generator[Any, None, None]:
        yield from query.run(method, source, request)

    responses = run()
    step = _threads.submit(next, responses, None)
    try:
        while True:
            begun = time.monotonic()
            try:
                async with asyncio.timeout(left) as limit:
                    response = await asyncio.wrap_future(step)
            except TimeoutError:
                if not limit.expired():  # the storage's own
                    raise
                raise LimitError(
                    f"the query passed the server's limit of {seconds:g} seconds (query_seconds); select fewer logs"
                ) from None
            if response is None:
                return
            if left is not None:
                left -= time.monotonic() - begun
            step = _threads.submit(next, responses, None)  # made while this one is sent
            await send(response)
    finally:
        source.cancel()
        if responses.gi_frame:  # type: ignore[attr-defined]
            step.add_done_callback(lambda _: _threads.submit(responses.close))


async def stats(store: Store, request: pb.StatsRequest, send: Send, seconds: float | None) -> None:
    """Adds what only the catalog knows."""

    async def complete(response: pb.StatsResponse) -> None:
        response.redactions.update(await asyncio.to_thread(selection.redactions, store.database, request.filters))
        await send(response)

    await answer("Stats", store, request, complete, seconds)


class Cancellable:
    """Ends a query at its next segment, since it may search for long without a response to stop at."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        return self._source.logs(filters, after)

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        return self._source.extents(filters)

    def segment(self, number: int) -> Segment:
        if self.cancelled:
            raise CancelledError
        return self._source.segment(number)

    def redactor(self, profile: Profile) -> Redactor:
        return self._source.redactor(profile)
