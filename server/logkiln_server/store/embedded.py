"""The embedded store: one data folder, used by one server at a time."""

import fcntl
import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from logkiln_core import locations
from logkiln_core.errors import DamagedError, InvalidError, UnavailableError
from logkiln_core.redaction import Settings
from logkiln_server.store.blobs import FolderBlobs, sync_folder, write_atomically
from logkiln_server.store.database import Database
from logkiln_server.store.store import Store

log = logging.getLogger(__name__)

CATALOG = "catalog.sqlite"
SEGMENTS = "segments"
SPOOL = "spool"


@contextmanager
def open_embedded(data: Path, settings: Settings) -> Iterator[Store]:
    """Create the store if need be, and clear away what a crash left."""
    with ExitStack() as held:
        try:
            store = _open(data, settings, held)
        except OSError as error:
            raise InvalidError(f"cannot use {data} as the data folder: {error.strerror}") from None
        yield store


def _open(data: Path, settings: Settings, held: ExitStack) -> Store:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        fcntl.flock(held.enter_context((data / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UnavailableError(f"another server is using {data}") from None
    for folder in (SEGMENTS, SPOOL):
        (data / folder).mkdir(exist_ok=True)
    sync_folder(data)

    blobs, catalog = FolderBlobs(data / SEGMENTS), data / CATALOG
    if blobs.keys() and not (catalog.exists() and catalog.stat().st_size):
        raise DamagedError(f"{catalog} is missing or empty, but {blobs.folder} holds logs; restore the catalog")
    store = Store(held.enter_context(closing(Database(catalog))), blobs, settings)
    store.secrets.set_token("admin", _admin_token(data), scope="admin")
    store.delete_retired(time.time())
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


def _empty_spool(data: Path) -> None:
    for path in (data / SPOOL).glob("*.upload"):
        path.unlink()
