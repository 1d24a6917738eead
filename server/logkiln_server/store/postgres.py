"""A catalog in PostgreSQL, which any number of servers share. Turns and claims are its advisory locks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zlib import crc32

from sqlalchemy import URL, Connection, make_url, text
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError

from logkiln_core.errors import InvalidError, KilnError
from logkiln_server.store.database import Database

_LOCKS = 0x6B696C6E  # the first half of the key of each of our locks
# Both ends notice within half a minute that the other's machine has gone. That ends its turn and its claims.
_CONNECTION = {
    "application_name": "logkiln",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
_SESSION = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25000",
    "idle_in_transaction_session_timeout": "'60s'",  # a server that hangs in its turn must not stop the others
    "default_transaction_isolation": "'read committed'",  # a writer must see what was written while it waited
    "jit": "off",
}
_IS_LOCKED = text(
    "SELECT EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database"
    f" WHERE locktype = 'advisory' AND datname = current_database() AND classid = {_LOCKS} AND objid = :key)"
)


class Postgres(Database):
    is_shared = True
    _BEGIN = f"BEGIN; SELECT pg_advisory_xact_lock({_LOCKS}, 0)"

    def __init__(self, address: str) -> None:
        url = _parse(address)
        super().__init__(
            URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string(),
            url.set(drivername="postgresql+psycopg", query={**_CONNECTION, **url.query, "client_encoding": "utf8"}),
            isolation_level="AUTOCOMMIT",
            pool_size=12,
            max_overflow=20,
            pool_pre_ping=True,  # so the first call after a restart of the database succeeds
            connect_args={"prepare_threshold": None},  # the best plan for a page depends on its filters' values
        )

    @contextmanager
    def claim(self, work: str, wait: bool = False) -> Iterator[bool]:
        lock = f"{_LOCKS}, {_key(work)}"
        take = f"SELECT true FROM pg_advisory_lock({lock})" if wait else f"SELECT pg_try_advisory_lock({lock})"
        with self.reading() as connection:
            is_mine = bool(connection.exec_driver_sql(take).scalar())
            try:
                yield is_mine
            finally:
                if is_mine:
                    try:
                        connection.exec_driver_sql(f"SELECT pg_advisory_unlock({lock})")
                    except DBAPIError:
                        connection.invalidate()  # the lock ends with the session

    def is_claimed(self, work: str) -> bool:
        with self.reading() as connection:
            return bool(connection.scalar(_IS_LOCKED, {"key": _key(work)}))

    def shrink(self) -> None:
        """Autovacuum does that."""

    def scrub(self) -> None:
        """The planner's statistics quote names and labels too."""
        with self.reading() as connection:
            connection.exec_driver_sql("VACUUM (ANALYZE) logs, labels, blocks")

    def check(self) -> None:
        """Its pages are the database's own to check."""

    def _configure(self, connection: Any) -> None:
        if connection.info.parameter_status("server_encoding") != "UTF8":
            connection.close()
            raise InvalidError(f"the catalog {self.name} must be created with ENCODING 'UTF8'")
        connection.execute("; ".join(f"SET {name} = {value}" for name, value in _SESSION.items()))
        connection.commit()

    def _explain(self, error: DBAPIError) -> KilnError:
        reason = " ".join(str(error.orig).partition("\n")[0].split())  # further lines quote rows
        if isinstance(error, DataError):
            return InvalidError(f"the catalog cannot take that value: {reason}")
        return self._unavailable(reason)


def allow_pauses(connection: Connection) -> None:
    """For a transaction that waits for other things, while no server is running."""
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def continue_numbering(connection: Connection) -> None:
    """After rows were inserted with the ids that they had elsewhere."""
    for table in ("logs", "segments"):
        connection.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")


def _parse(address: str) -> URL:
    """No error quotes it. After a second @, a part of the password would be shown as the host."""
    try:
        if (url := make_url(address)).get_backend_name() in ("postgresql", "postgres") and address.count("@") < 2:
            return url
    except (ArgumentError, ValueError):
        pass
    raise InvalidError("--catalog takes postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for any other @")


def _key(work: str) -> int:
    return crc32(work.encode()) >> 1
