"""How a client finds the server on its own machine: the default data folder, and what a server records there."""

import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from logkiln_core.errors import InvalidError

DEFAULT_ADDRESS = "127.0.0.1:7456"
ADDRESS_FILE = "address"
TOKEN_FILE = "admin.token"
TLS_PREFIX = "tls://"  # before an address
# What a server with TLS presents to the clients that can read its data folder, when they ask for this name.
CERTIFICATE_FILE = "local.pem"
CERTIFICATE_NAME = "local.logkiln.invalid"


def default_data() -> Path:
    return Path(os.environ.get("LOGKILN_DATA") or platformdirs.user_data_path("logkiln"))


def split_address(address: str) -> tuple[str, int]:
    """An IPv6 host keeps its brackets."""
    match = re.fullmatch(r"([\w.-]+|\[[\w:.%]+\]):(\d{1,5})", address, re.ASCII)
    if not match or int(match[2]) > 65535:
        raise InvalidError(f"{address!r} is not an address of the form HOST:PORT")
    return match[1], int(match[2])


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def announce_server(data: Path) -> None:
    """Lock the folder itself until this process ends, which tells clients that an address is on its way."""
    import fcntl

    with suppress(OSError):  # the server says what is wrong with the folder when it opens it
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        fcntl.flock(os.open(data, os.O_RDONLY), fcntl.LOCK_SH)


def has_server(data: Path) -> bool:
    with suppress(OSError), ExitStack() as opened:
        opened.callback(os.close, folder := os.open(data, os.O_RDONLY))
        return _is_locked(folder, shared=True)
    return False


@contextmanager
def recording_address(data: Path, address: str) -> Iterator[None]:
    """Record a server's address. The file stays locked, which tells it from one that a killed server left."""
    import fcntl

    (data / ADDRESS_FILE).unlink(missing_ok=True)  # on a full disk, a killed server's makes room for this one
    draft = data / f"{ADDRESS_FILE}.new"
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(address, file=file, flush=True)
        record = draft.replace(data / ADDRESS_FILE)
        try:
            yield
        finally:
            record.unlink(missing_ok=True)


def recorded_address(data: Path) -> str | None:
    """Where this folder's server listens, if it is running."""
    with suppress(OSError), (data / ADDRESS_FILE).open() as file:
        if _is_locked(file.fileno(), shared=False):
            return file.read().strip()
    return None


def recorded_token(data: Path) -> str | None:
    try:
        return (data / TOKEN_FILE).read_text(errors="replace").strip() or None
    except OSError:
        return None


def _is_locked(descriptor: int, *, shared: bool) -> bool:
    import fcntl  # not on Windows, where no server runs, and so a client never gets here

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if shared else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
