"""What the servers of a shared store tell each other: how old their holds are, and when to clear their caches.

Times here are the database's, so the servers' clocks need not agree. An embedded store's table stays empty.
"""

import math
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Double, cast, delete, extract, func, insert, select, update

from logkiln_core.errors import KilnError
from logkiln_server import limits
from logkiln_server.store.database import Database
from logkiln_server.store.holds import Holds
from logkiln_server.store.schema import servers

_NOW = cast(extract("epoch", func.clock_timestamp()), Double)
_IS_ALIVE = servers.c.heard > _NOW - limits.SERVER_LEASE_SECONDS


class Peers:
    def __init__(self, database: Database, holds: Holds, forget: Callable[[], None]) -> None:
        self._database, self._holds, self._forget = database, holds, forget
        self._id = secrets.token_hex(8)
        self._is_own, self._is_other = servers.c.id == self._id, servers.c.id != self._id

    @contextmanager
    def taking_part(self) -> Iterator[None]:
        leaving = threading.Event()

        def keep_reporting() -> None:
            while not leaving.wait(limits.SERVER_REPORT_SECONDS):
                with suppress(KilnError):  # calls and chores tell of an outage
                    self._report()

        self._report()
        (reporter := threading.Thread(target=keep_reporting, name="peers", daemon=True)).start()
        try:
            yield
        finally:
            leaving.set()
            reporter.join()
            with suppress(KilnError), self._database.reading() as connection:
                connection.execute(delete(servers).where(self._is_own))

    def oldest_hold(self) -> float:
        """Among the other servers, by this process's monotonic clock."""
        if not self._database.is_shared:
            return math.inf
        query, asked = select(_NOW - func.min(servers.c.oldest_hold)), time.monotonic()
        with self._database.reading() as connection:
            age: float | None = connection.scalar(query.where(self._is_other, _IS_ALIVE))
        return math.inf if age is None else asked - age

    def forget_everywhere(self) -> Iterator[None]:
        """Yields until every living server has cleared its caches. One that is cut off does so when it is back."""
        self._forget()
        if not self._database.is_shared:
            return
        with self._database.reading() as connection:
            connection.execute(update(servers).where(self._is_other).values(must_forget=True))
        while True:
            with self._database.reading() as connection:
                if not connection.scalar(select(func.count()).where(servers.c.must_forget, _IS_ALIVE)):
                    return
            time.sleep(0.1)
            yield

    def _report(self) -> None:
        with self._database.reading() as connection:
            now = connection.execute(select(_NOW)).scalar_one()
            # The age is taken after the time, so that a delay can only make the hold seem older.
            age = -self._holds.oldest(limits.STALLED_SECONDS) + time.monotonic()
            row = {"heard": now, "oldest_hold": now - age, "must_forget": False}
            if connection.execute(update(servers).where(self._is_own, ~servers.c.must_forget).values(row)).rowcount:
                return
            self._forget()
            if not connection.execute(update(servers).where(self._is_own).values(row)).rowcount:
                connection.execute(insert(servers).values(id=self._id, **row))
                connection.execute(delete(servers).where(servers.c.heard < now - 86_400))
