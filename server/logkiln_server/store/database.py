"""The connection to the catalog. sqlite.py and postgres.py hold what is particular to each database."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from logkiln_core.errors import KilnError, UnavailableError
from logkiln_server.store import formats


class Database(ABC):
    """Writers take turns, in this process and in all others, so a transaction can act on what it has read."""

    is_shared = False  # with other servers
    _BEGIN: str

    def __init__(self, name: str, url: URL, **options: Any) -> None:
        self.name = name  # safe to show
        self._writer = threading.Lock()
        compact_json = partial(json.dumps, separators=(",", ":"), ensure_ascii=False)
        self._engine = create_engine(url, hide_parameters=True, json_serializer=compact_json, **options)
        event.listen(self._engine, "connect", lambda connection, _: self._configure(connection))

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees one committed state."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise self._explain(error) from None
        except PoolTimeoutError:
            raise self._unavailable("all connections to it are busy") from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, durable on return."""
        with self._writer, self.reading() as connection:
            connection.exec_driver_sql(self._BEGIN)
            yield connection
            connection.commit()

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", f"{__package__}:migrations")
        with self.writing() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
            formats.require_known(revision or 0, f"the catalog {self.name}")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    @abstractmethod
    def claim(self, work: str, wait: bool = False) -> AbstractContextManager[bool]:
        """Whether this block alone, among all servers, has that work. A claim ends with the process that made it."""

    @abstractmethod
    def is_claimed(self, work: str) -> bool: ...

    @abstractmethod
    def shrink(self) -> None:
        """Give back the space of deleted rows."""

    @abstractmethod
    def scrub(self) -> None:
        """Remove the former versions of rows, as thoroughly as can be done while the store is in use."""

    @abstractmethod
    def check(self) -> None: ...

    @abstractmethod
    def _configure(self, connection: Any) -> None:
        """Prepare a new connection of the driver."""

    @abstractmethod
    def _explain(self, error: DBAPIError) -> KilnError: ...

    def _unavailable(self, reason: object) -> UnavailableError:
        return UnavailableError(f"the catalog {self.name} cannot be used: {reason}")
