"""How a client finds the server on its own machine: the default data folder, and what a server records there."""

import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def recording_address(data: Path, address: str) -> Iterator[None]:
    """Record a server's address. The file stays locked, which tells it from one that a killed server left."""
    import fcntl  # not on Windows, where only the client runs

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
    try:
        with (data / ADDRESS_FILE).open() as file:
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read().strip()
    except OSError:
        pass
    return None


def recorded_token(data: Path) -> str | None:
    try:
        return (data / TOKEN_FILE).read_text(errors="replace").strip() or None
    except OSError:
        return None
