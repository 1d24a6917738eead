"""The connection to the catalog. All that is particular to SQLite is here."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import cast

from alembic import command
from alembic.config import Config
from alembic.script.revision import ResolutionError
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError, OperationalError

from logkiln_core.errors import DamagedError, NewerFormatError, UnavailableError

# In WAL mode, anything less than FULL can lose a commit when the power fails.
_PRAGMAS = "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=4194304"


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = threading.Lock()
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            max_overflow=-1,
            hide_parameters=True,
            json_serializer=partial(json.dumps, separators=(",", ":"), ensure_ascii=False),
        )
        event.listen(self._engine, "connect", _configure)
        self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees one committed state."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except OperationalError as error:
            raise UnavailableError(f"the catalog {self._path} cannot be used: {error.orig}") from None
        except DatabaseError as error:
            raise DamagedError(f"the catalog {self._path} is damaged: {error.orig}") from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, durable on return."""
        with self._writer, self.reading() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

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
                raise DamagedError(f"the catalog {self._path} is damaged: {' '.join(str(fault).split())}")

    def _script(self, statements: str) -> None:
        """Only the driver's scripts run a statement to its end whatever it returns."""
        with self._writer, self.reading() as connection:
            try:
                cast(sqlite3.Connection, connection.connection.driver_connection).executescript(statements)
            except sqlite3.Error as error:
                raise UnavailableError(f"the catalog {self._path} cannot be used: {error}") from None

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", f"{__package__}:migrations")
        with self.writing() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                if isinstance(error.__cause__, ResolutionError):
                    raise NewerFormatError(f"the catalog {self._path} was written by a later release") from None
                raise


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave out reads and schema changes
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        connection.execute("PRAGMA auto_vacuum=INCREMENTAL")  # only a new file can be given this
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
