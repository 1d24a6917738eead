"""The shared store: blobs in S3 and a catalog in PostgreSQL, used by any number of servers."""

import hmac
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

from sqlalchemy import Connection, exists, select

from logkiln_core import locations
from logkiln_core.errors import DamagedError, InvalidError
from logkiln_core.redaction import Settings
from logkiln_server.store import extras, folder
from logkiln_server.store.blobs import write_atomically
from logkiln_server.store.embedded import CATALOG, MOVED_MARK
from logkiln_server.store.postgres import Postgres
from logkiln_server.store.schema import keys, segments, tokens
from logkiln_server.store.secrets import Secrets, hash_of
from logkiln_server.store.store import Store

if TYPE_CHECKING:
    from logkiln_server.store.s3 import S3Blobs

log = logging.getLogger(__name__)


@contextmanager
def open_shared(data: Path, blobs_url: str, catalog: str, settings: Settings) -> Iterator[Store]:
    """Join the store as one of its servers, and create it if need be. `data` is this server's own folder."""
    with ExitStack() as held:
        blobs, database = held.enter_context(connect(blobs_url, catalog))
        with folder.explaining(data):
            held.enter_context(folder.claim(data))
            _check_folder(data)
            store = Store(database, blobs, settings, data)
            _check_pair(store, blobs)
            _admit_admin(store.secrets, data)
            held.enter_context(store.peers.taking_part())
            held.enter_context(folder.serving(store, data))
        yield store


@contextmanager
def connect(blobs_url: str, catalog: str) -> Iterator[tuple["S3Blobs", Postgres]]:
    """The two parts, with the catalog's tables up to date."""
    extras.require(s3="obstore", postgres="psycopg")
    from logkiln_server.store.s3 import S3Blobs

    blobs = S3Blobs(blobs_url)
    blobs.check_format()
    with closing(Postgres(catalog)) as database:
        database.migrate()
        yield blobs, database


def mark_of(connection: Connection) -> bytes:
    """Names a store by its key, and tells nothing of that."""
    key = connection.scalar(select(keys.c.secret).where(keys.c.purpose == "identity")) or b""
    return hmac.digest(key, b"the store itself", "sha256").hex().encode()


def is_in_use(connection: Connection) -> bool:
    """Whether a server has ever joined this catalog, or it has been filled."""
    return bool(connection.scalar(select(exists(segments.select()) | exists(tokens.select()))))


def _check_folder(data: Path) -> None:
    if not (data / CATALOG).exists():
        return
    if not (data / MOVED_MARK).exists():
        raise InvalidError(f"{data} holds an embedded store; run `logkiln-server move`, or give another --data")
    log.warning("%s still holds the store as it was before its move; delete %s, segments and ledgers", data, CATALOG)


def _check_pair(store: Store, blobs: "S3Blobs") -> None:
    """With the wrong catalog, a server would take another store's new blobs for orphans."""
    with store.database.claim("pairing", wait=True):
        with store.database.reading() as connection:
            ours, has_logs = mark_of(connection), connection.scalar(select(segments.c.id).limit(1))
        if (mark := blobs.mark()) == ours:
            return
        if mark:
            raise DamagedError(
                f"{blobs.url} belongs to another catalog than {store.database.name}; give the right one,"
                " finish `logkiln-server move`, or run `logkiln-server rebuild` if it is lost"
            )
        if has_logs:
            raise InvalidError(f"the catalog {store.database.name} has its logs elsewhere than in {blobs.url}")
        blobs.set_mark(ours)


def _admit_admin(secrets: Secrets, data: Path) -> None:
    """Each server has an admin token of its own, which all accept. One that was deleted or revoked is replaced."""
    token = locations.recorded_token(data)
    name = next((known.name for known in secrets.tokens() if token and known.hash == hash_of(token)), None)
    if not (name_file := data / folder.TOKEN_NAME).exists():
        write_atomically(name_file, (name or f"admin-{token_hex(4)}").encode())
    elif not name:
        token = None
    if not name:
        secrets.set_token(name_file.read_text(), token or folder.new_admin_token(data), scope="admin")
