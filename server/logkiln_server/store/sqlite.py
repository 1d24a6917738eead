"""A catalog in a file, for one server."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError, OperationalError

from logkiln_core.errors import DamagedError, KilnError
from logkiln_server.store.database import Database

# In WAL mode, anything less than FULL can lose a commit when the power fails.
_PRAGMAS = "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=4194304"


class Sqlite(Database):
    _BEGIN = "BEGIN IMMEDIATE"

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), URL.create("sqlite", database=str(path)), max_overflow=-1)
        self._claims: dict[str, threading.Lock] = {}
        self.migrate()

    @contextmanager
    def claim(self, work: str, wait: bool = False) -> Iterator[bool]:
        lock = self._claims.setdefault(work, threading.Lock())
        is_mine = lock.acquire(blocking=wait)
        try:
            yield is_mine
        finally:
            if is_mine:
                lock.release()

    def is_claimed(self, work: str) -> bool:
        return work in self._claims and self._claims[work].locked()

    def shrink(self, patience: float = 0.1) -> None:
        """Give free pages back, and empty the write-ahead log, which keeps deleted rows. Readers can prevent that."""
        self._script(
            f"PRAGMA incremental_vacuum; PRAGMA busy_timeout={int(patience * 1000)};"
            " PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout=5000"
        )

    def scrub(self) -> None:
        """Write every page anew: as rows move between pages, they can leave copies that no deletion overwrites."""
        self._script("VACUUM")
        self.shrink(patience=5)

    def check(self) -> None:
        with self.reading() as connection:
            if (fault := connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()) != "ok":
                raise DamagedError(f"the catalog {self.name} is damaged: {' '.join(str(fault).split())}")

    def _script(self, statements: str) -> None:
        """Only the driver's scripts run a statement to its end whatever it returns."""
        with self._writer, self.reading() as connection:
            try:
                cast(sqlite3.Connection, connection.connection.driver_connection).executescript(statements)
            except sqlite3.Error as error:
                raise self._unavailable(error) from None

    def _configure(self, connection: sqlite3.Connection) -> None:
        connection.isolation_level = None  # the driver's own transactions leave out reads and schema changes
        if not connection.execute("PRAGMA page_count").fetchone()[0]:
            connection.execute("PRAGMA auto_vacuum=INCREMENTAL")  # only a new file can be given this
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    def _explain(self, error: DBAPIError) -> KilnError:
        if isinstance(error, OperationalError):
            return self._unavailable(error.orig)
        return DamagedError(f"the catalog {self.name} is damaged: {error.orig}")
