"""The embedded store: one data folder, used by one server at a time."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from logkiln_core import locations
from logkiln_core.errors import DamagedError, InvalidError, UnavailableError
from logkiln_core.redaction import Settings
from logkiln_server.store import folder
from logkiln_server.store.blobs import FolderBlobs, sync_folder
from logkiln_server.store.sqlite import Sqlite
from logkiln_server.store.store import Store

log = logging.getLogger(__name__)

CATALOG = "catalog.sqlite"
REPLACED_CATALOG = "replaced-catalog.sqlite"  # what a rebuild has set aside
SEGMENTS = "segments"
BACKUP_MARK = "backup"
MOVED_MARK = "moved"  # all of this store is in a shared one


@contextmanager
def open_embedded(data: Path, settings: Settings, to_move: bool = False) -> Iterator[Store]:
    """Create the store if need be, and clear away what a crash left."""
    with ExitStack() as held:
        with folder.explaining(data):
            if not to_move and (data / MOVED_MARK).exists():  # it would take uploads, and serve what was purged since
                raise InvalidError(
                    f"{data} has been moved to a shared store; give --blobs and --catalog,"
                    f" or delete {data / MOVED_MARK} to go back to the store as it was before"
                )
            store = _open(data, settings, held)
        yield store


def require_catalog(data: Path) -> None:
    folder.check_format(data)
    if not (data / CATALOG).is_file():
        raise InvalidError(f"{data} is not a data folder or a finished backup: it has no {CATALOG}")


def _open(data: Path, settings: Settings, held: ExitStack) -> Store:
    if (data / BACKUP_MARK).is_file():
        raise InvalidError(f"{data} is a backup; `logkiln-server restore` makes a data folder of it")
    held.enter_context(folder.claim(data))
    blobs, catalog = FolderBlobs(data / SEGMENTS), data / CATALOG
    if (data / folder.TOKEN_NAME).exists():  # its keys and token would be replaced, and uploads go astray
        raise InvalidError(f"{data} belongs to a server of a shared store; give --blobs and --catalog")
    for path in (blobs.folder, blobs.ledgers):
        path.mkdir(exist_ok=True)
    sync_folder(data)

    if blobs.keys() and not (catalog.exists() and catalog.stat().st_size):
        raise DamagedError(
            f"{catalog} is missing or empty, but {blobs.folder} holds logs;"
            " restore the catalog, or run `logkiln-server rebuild`"
        )
    store = Store(held.enter_context(closing(Sqlite(catalog))), blobs, settings, data)
    # The file decides, so deleting it and restarting changes the token.
    store.secrets.set_token("admin", locations.recorded_token(data) or folder.new_admin_token(data), scope="admin")
    for draft in blobs.ledgers.glob("*.new"):
        draft.unlink()
    held.enter_context(folder.serving(store, data))
    for tidy in (lambda: store.settle(blobs.pending()), store.delete_retired):
        with suppress(UnavailableError):  # a full disk must not keep the logs from being read; this can wait
            tidy()
    if unknown := len(blobs.keys() - store.catalog.blobs()):
        log.warning("the catalog does not know %d of the files in %s; is it an old copy?", unknown, blobs.folder)
    return store
