"""The shared store: blobs in S3 and a catalog in PostgreSQL, used by any number of servers."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from logkiln_core.redaction import Settings
from logkiln_server.store import extras
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.postgres import Postgres
from logkiln_server.store.store import Store


@contextmanager
def attach(blobs: Blobs, catalog: str, settings: Settings, folder: Path | None = None) -> Iterator[Store]:
    """A store that a server has set up, for another process, such as a worker. The arguments can be pickled.

    It tidies nothing, and the servers do not hear of its holds: work for a query should run under that query's.
    """
    extras.require(postgres="psycopg")
    with closing(Postgres(catalog)) as database:
        yield Store(database, blobs, settings, folder or Path())
