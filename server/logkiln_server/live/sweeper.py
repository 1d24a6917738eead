"""Seals the logs of writers that have gone silent."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from logkiln_server import limits
from logkiln_server.live.append import SEALED, Appends
from logkiln_server.live.sealer import Sealer
from logkiln_server.rpc.failures import explain
from logkiln_server.store import live
from logkiln_server.store.live import Head
from logkiln_server.store.store import Store

log = logging.getLogger(__name__)

_AFTER_FAILURE_SECONDS = 5


class Sweeper:
    def __init__(self, store: Store, appends: Appends, sealer: Sealer, silence: float) -> None:
        self._store, self._appends, self._sealer = store, appends, sealer
        self._silence = silence
        self._started = self._vouched = time.monotonic()

    async def run(self) -> None:
        often = min(limits.SWEEP_SECONDS, self._silence / 4)
        await asyncio.gather(
            _every(often, self._abandon_sessions),
            _every(often, self._abandon_strays),
            _every(min(self._silence / 4, 600), lambda: asyncio.to_thread(self._vouch, self._active())),
        )

    async def _abandon_sessions(self) -> None:
        """A writer that is silent here may have gone on through another server."""
        if silent := self._silent_here():
            elsewhere = await asyncio.to_thread(self._heard, silent) if self._store.database.is_shared else set()
            for writer in (silent & self._silent_here()) - elsewhere:
                self._appends.seal(self._appends.sessions[writer], {}, incomplete=True)

    def _silent_here(self) -> set[bytes]:
        return self._appends.sessions.keys() - self._active_since(time.monotonic() - self._silence)

    def _active(self) -> set[bytes]:
        """Since this was last asked."""
        since, self._vouched = self._vouched, time.monotonic()
        return self._active_since(since)

    def _active_since(self, since: float) -> set[bytes]:
        return {
            writer
            for writer, session in self._appends.sessions.items()
            if session.heard >= since or session.sealing or session.appending.locked() or not session.opened.done()
        }

    def _heard(self, writers: set[bytes]) -> set[bytes]:
        with self._store.database.reading() as connection:
            return live.heard(connection, writers, time.time() - self._silence)

    async def _abandon_strays(self) -> None:
        """The logs that no server has a session for. After a start, their writers first get time to come back."""
        if time.monotonic() - self._started < self._silence:
            return
        strays = [head for head in await asyncio.to_thread(self._silent) if head.writer not in self._appends.sessions]
        outcomes = await asyncio.gather(*map(self._sealer.abandon_stray, strays), return_exceptions=True)
        SEALED.labels("incomplete").inc(outcomes.count(True))
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    def _silent(self) -> list[Head]:
        with self._store.database.reading() as connection:
            return live.silent(connection, time.time() - self._silence)

    def _vouch(self, writers: set[bytes]) -> None:
        """Tell other servers that these logs are looked after."""
        if writers:
            with self._store.database.writing() as connection:
                live.note_heard(connection, writers)
                live.forget_writers(connection, time.time() - limits.WRITER_SECONDS)


async def _every(seconds: float, work: Callable[[], Awaitable[object]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await work()
        except Exception as failure:
            log.warning("tidying after live logs failed: %s", explain(failure))
            await asyncio.sleep(_AFTER_FAILURE_SECONDS)
