"""The Upkeep service, and the same work in the background."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from logkiln_core.times import span_seconds
from logkiln_proto.v1 import upkeep_pb2 as upkeep
from logkiln_server.rpc.calls import Behaviour, Send
from logkiln_server.rpc.failures import explain
from logkiln_server.store.store import Store
from logkiln_server.upkeep import claims, compaction, editing
from logkiln_server.upkeep.purge import purge
from logkiln_server.upkeep.reredact import reredact
from logkiln_server.upkeep.retention import expired
from logkiln_server.upkeep.rewriter import Rewriter
from logkiln_server.upkeep.settings import UpkeepSettings
from logkiln_server.upkeep.stored import LogRow, chosen

if TYPE_CHECKING:
    from logkiln_server.bulk.rewriting import Rewrites

log = logging.getLogger(__name__)

# Pauses of the background's chores.
_SWEEP_SECONDS = 1
_LEDGER_SECONDS = 5
_COMPACT_SECONDS = 2
_RECLAIM_SECONDS = 5
_ORPHAN_SECONDS = 600
_AFTER_FAILURE_SECONDS = 60
# The worker process is slow to start and large, so it stays for this long without work.
_REST_SECONDS = 60
# How long a segment may keep the few logs that configured rules let go, or each round could rewrite the whole store.
_EXPIRED_SECONDS = 7 * 86_400

_DONE = object()


async def start(
    running: AsyncExitStack, store: Store, settings: UpkeepSettings, cluster: "Rewrites | None" = None
) -> dict[str, Behaviour]:
    """Start the background work, which `running` stops, and return the behaviour of each method."""
    service = _Service(store, settings, cluster)
    running.push_async_callback(service.stop)
    for seconds, chore in service.chores():
        running.callback(asyncio.create_task(_repeat(seconds, chore)).cancel)
    return service.behaviours()


class _Service:
    """One thread does all rewriting, a step at a time. A command's turn comes at the background's next step."""

    def __init__(self, store: Store, settings: UpkeepSettings, cluster: "Rewrites | None") -> None:
        self._store, self._settings = store, settings
        self._has_other_writers = store.database.is_shared or cluster is not None
        self._rewriter = Rewriter(store, settings.group_by, cluster)
        self._thread = ThreadPoolExecutor(1, "upkeep")
        self._turn = asyncio.Lock()
        self._commands = 0
        self._worked = time.monotonic()

    def behaviours(self) -> dict[str, Behaviour]:
        store, rewriter, rules = self._store, self._rewriter, self._settings.retention
        return {
            "Compact": lambda _, send: self._command(compaction.compact(rewriter), send),
            "Rm": lambda asked, send: self._remove(chosen(store, asked.filters, asked.all), asked.dry_run, send),
            "Expire": lambda asked, send: self._remove(expired(store, asked, rules), asked.dry_run, send),
            "Label": lambda asked, send: _run(editing.label(store, asked), send),
            "Purge": lambda asked, send: self._command(purge(rewriter, asked), send),
            "Reredact": lambda asked, send: self._command(reredact(rewriter, asked), send),
        }

    def chores(self) -> Iterator[tuple[float, Callable[[], Awaitable[object]]]]:
        yield _SWEEP_SECONDS, partial(asyncio.to_thread, self._store.delete_retired)
        yield _LEDGER_SECONDS, partial(asyncio.to_thread, self._store.write_ledgers)
        yield _RECLAIM_SECONDS, self._reclaim
        yield _REST_SECONDS, self._rest
        if self._has_other_writers:  # otherwise there are orphans only at the start
            yield _ORPHAN_SECONDS, partial(asyncio.to_thread, self._store.collect_orphans)
        if self._settings.compact:
            yield _COMPACT_SECONDS, self._compact
        if self._settings.retention:
            yield max(span_seconds(self._settings.expire_every), 1), self._expire

    async def stop(self) -> None:
        self._rewriter.worker.close()
        await asyncio.to_thread(self._thread.shutdown, cancel_futures=True)
        await asyncio.to_thread(self._rewriter.worker.rest)

    async def _remove(self, pages: Iterator[list[LogRow]], dry_run: bool, send: Send) -> None:
        vacated: set[int] = set()
        await _run(editing.remove(self._store, pages, dry_run, vacated), send)
        if vacated:
            await asyncio.to_thread(self._store.delete_retired)  # makes room for the rest
            await asyncio.to_thread(self._store.write_ledgers)
            await self._command(compaction.reclaim(self._rewriter, vacated), send)

    async def _command(self, work: Iterator[Any], send: Send) -> None:
        self._commands += 1
        try:
            async with self._turn:
                await _run(claims.as_command(self._store.database, work), send, self._thread)
        finally:
            self._commands -= 1
            self._worked = time.monotonic()

    async def _chore(self, work: Iterator[None]) -> bool:
        """Return whether there was anything to do."""
        steps, claimed = 0, claims.as_chore(self._store.database, work)
        async with self._turn:
            try:
                while not self._commands and await _step(claimed, self._thread) is not _DONE:
                    steps += 1
                    self._worked = time.monotonic()
            finally:
                _close(claimed, self._thread)
        return steps > 0

    async def _compact(self) -> None:
        while await self._chore(compaction.compact_a_little(self._rewriter, self._settings)):
            pass

    async def _reclaim(self) -> None:
        await self._chore(compaction.reclaim_what_is_due(self._rewriter))

    async def _expire(self) -> None:
        async def note(gone: upkeep.ChangedLogs) -> None:
            log.info("logs have expired", extra={"logs": len(gone.logs)})

        pages = expired(self._store, upkeep.ExpireRequest(), self._settings.retention)
        removal = editing.remove(self._store, pages, False, vacated := set[int](), _EXPIRED_SECONDS)
        await _run(claims.if_unclaimed(self._store.database, "retention", removal), note)
        if vacated:
            await self._chore(self._rewriter.release())

    async def _rest(self) -> None:
        async with self._turn:
            if time.monotonic() - self._worked > _REST_SECONDS:
                await asyncio.wrap_future(self._thread.submit(self._rewriter.worker.rest))


async def _run(work: Iterator[Any], send: Send, thread: Executor | None = None) -> None:
    try:
        while (response := await _step(work, thread)) is not _DONE:
            if response is not None:
                await send(response)
    finally:
        if thread:
            _close(work, thread)


def _close(work: Iterator[Any], thread: Executor) -> None:
    """Its last words, such as giving up a claim, belong on that thread too."""
    if isinstance(work, Generator):
        with suppress(RuntimeError):  # the server is stopping
            thread.submit(work.close)


async def _step(work: Iterator[Any], thread: Executor | None) -> Any:
    return await asyncio.get_running_loop().run_in_executor(thread, next, work, _DONE)


async def _repeat(seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    await asyncio.sleep(min(seconds, _LEDGER_SECONDS))
    while True:
        try:
            await chore()
            await asyncio.sleep(seconds)
        except Exception as failure:
            log.warning("upkeep failed, and will be tried again: %s", explain(failure))
            await asyncio.sleep(min(10 * seconds, _AFTER_FAILURE_SECONDS))
