"""What every server keeps in its data folder, whether or not the store is there too."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import select

from logkiln_core import locations
from logkiln_core.errors import InvalidError, KilnError, UnavailableError
from logkiln_server.store import formats
from logkiln_server.store.blobs import write_atomically
from logkiln_server.store.schema import keys
from logkiln_server.store.secrets import new_secret
from logkiln_server.store.store import Store

SPOOL = "spool"
LOCK = "lock"
KEYS = "keys.json"  # a copy of the catalog's, for rebuilding it
TOKEN_NAME = "admin.name"  # what a shared store calls this folder's admin token


@contextmanager
def claim(data: Path) -> Iterator[None]:
    """Create the folder if need be, and keep other processes out of it."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data / LOCK).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnavailableError(f"another server is using {data}") from None
        check_format(data)
        if not (data / formats.FILE).exists():
            write_atomically(data / formats.FILE, formats.CONTENT)
        yield


def check_format(data: Path) -> None:
    with suppress(FileNotFoundError):
        formats.require_known((data / formats.FILE).read_bytes(), data)


def copied_keys(data: Path) -> dict[str, bytes]:
    """By purpose. There are none if the copy is lost or damaged."""
    try:
        return {purpose: bytes.fromhex(key) for purpose, key in json.loads((data / KEYS).read_bytes()).items()}
    except (FileNotFoundError, ValueError):
        return {}


@contextmanager
def explaining(data: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidError(f"cannot use {data} as the data folder: {error.strerror}") from None


def new_admin_token(data: Path) -> str:
    write_atomically(data / locations.TOKEN_FILE, f"{(token := new_secret())}\n".encode())
    return token


@contextmanager
def serving(store: Store, data: Path) -> Iterator[None]:
    """Copies the keys, and leaves the spool empty and the ledgers up to date at both ends."""
    with store.database.reading() as connection:
        rows = connection.execute(select(keys).order_by(keys.c.purpose))
        copy = json.dumps({key.purpose: key.secret.hex() for key in rows}).encode()
    if not (data / KEYS).exists() or (data / KEYS).read_bytes() != copy:
        write_atomically(data / KEYS, copy)
    (data / SPOOL).mkdir(exist_ok=True)
    _tidy(store, data)
    try:
        yield
    finally:
        _tidy(store, data)


def _tidy(store: Store, data: Path) -> None:
    for path in (data / SPOOL).glob("*.upload"):
        path.unlink()
    with suppress(KilnError, OSError):  # a full disk must not keep the server from starting
        store.write_ledgers()
