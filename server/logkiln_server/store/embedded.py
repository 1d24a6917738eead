"""The embedded store: one data folder, used by one server at a time."""

import fcntl
import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import select

from logkiln_core import locations
from logkiln_core.errors import DamagedError, InvalidError, KilnError, UnavailableError
from logkiln_core.redaction import Settings
from logkiln_server.store.blobs import FolderBlobs, sync_folder, write_atomically
from logkiln_server.store.database import Database
from logkiln_server.store.schema import keys
from logkiln_server.store.sqlite import Sqlite
from logkiln_server.store.store import Store

log = logging.getLogger(__name__)

CATALOG = "catalog.sqlite"
SEGMENTS = "segments"
SPOOL = "spool"
KEYS = "keys.json"  # a copy of the catalog's, for rebuilding it
BACKUP_MARK = "backup"


@contextmanager
def open_embedded(data: Path, settings: Settings) -> Iterator[Store]:
    """Create the store if need be, and clear away what a crash left."""
    with ExitStack() as held:
        try:
            store = _open(data, settings, held)
        except OSError as error:
            raise InvalidError(f"cannot use {data} as the data folder: {error.strerror}") from None
        yield store


@contextmanager
def claim(data: Path) -> Iterator[None]:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnavailableError(f"another server is using {data}") from None
        yield


def _open(data: Path, settings: Settings, held: ExitStack) -> Store:
    if (data / BACKUP_MARK).is_file():
        raise InvalidError(f"{data} is a backup; `logkiln-server restore` makes a data folder of it")
    held.enter_context(claim(data))
    blobs, catalog = FolderBlobs(data / SEGMENTS), data / CATALOG
    for folder in (blobs.folder, blobs.ledgers, data / SPOOL):
        folder.mkdir(exist_ok=True)
    sync_folder(data)

    if blobs.keys() and not (catalog.exists() and catalog.stat().st_size):
        raise DamagedError(
            f"{catalog} is missing or empty, but {blobs.folder} holds logs;"
            " restore the catalog, or run `logkiln-server rebuild`"
        )
    store = Store(held.enter_context(closing(Sqlite(catalog))), blobs, settings, data)
    store.secrets.set_token("admin", _admin_token(data), scope="admin")
    _copy_keys(store.database, data / KEYS)
    for draft in blobs.ledgers.glob("*.new"):
        draft.unlink()
    _write_ledgers(store)
    held.callback(_write_ledgers, store)
    with suppress(UnavailableError):  # nor must this; the background does it later
        store.delete_retired()
    store.settle(blobs.pending())
    if unknown := len(blobs.keys() - store.catalog.blobs()):
        log.warning("the catalog does not know %d of the files in %s; is it an old copy?", unknown, blobs.folder)
    _empty_spool(data)
    held.callback(_empty_spool, data)
    return store


def _admin_token(data: Path) -> str:
    """The file decides, so deleting it and restarting changes the token."""
    if not (token := locations.recorded_token(data)):
        token = f"logkiln_{secrets.token_hex(24)}"
        write_atomically(data / locations.TOKEN_FILE, f"{token}\n".encode())
    return token


def _copy_keys(database: Database, path: Path) -> None:
    with database.reading() as connection:
        copy = json.dumps({key.purpose: key.secret.hex() for key in connection.execute(select(keys))}).encode()
    if not path.exists() or path.read_bytes() != copy:
        write_atomically(path, copy)


def _write_ledgers(store: Store) -> None:
    with suppress(KilnError, OSError):  # a full disk must not keep the server from starting
        store.write_ledgers()


def _empty_spool(data: Path) -> None:
    for path in (data / SPOOL).glob("*.upload"):
        path.unlink()
