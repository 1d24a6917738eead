"""Where segments are kept. A blob is a one-segment .kiln archive that never changes."""

import os
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class Blobs(Protocol):
    """Picklable, since worker processes write blobs.

    A blob is pending until it is confirmed. Only a pending one is ever deleted as an orphan, so that starting
    with an old copy of the catalog does not destroy what was stored since.
    """

    def put(self, data: bytes) -> str:
        """Return a new key, once the blob is durable."""

    def confirm(self, key: str) -> None: ...

    def get(self, key: str) -> bytes:
        """Raises FileNotFoundError if there is no such blob."""

    def put_ledger(self, key: str, data: bytes) -> None:
        """Replace the blob's ledger, atomically and durably."""

    def get_ledger(self, key: str) -> bytes:
        """Raises FileNotFoundError if the blob has none."""

    def delete(self, key: str) -> None:
        """The ledger goes last: without it, all of the blob's logs would seem to be in use."""

    def keys(self) -> set[str]: ...

    def pending(self) -> set[str]: ...


@dataclass(frozen=True)
class FolderBlobs:
    folder: Path

    @property
    def ledgers(self) -> Path:
        return self.folder.with_name("ledgers")

    def put(self, data: bytes) -> str:
        key = new_key()
        try:
            self._marker(key).touch()
            _write_and_sync(self.folder / key, data)
            sync_folder(self.folder)
        except OSError:
            self.delete(key)
            raise
        return key

    def confirm(self, key: str) -> None:
        self._marker(key).unlink(missing_ok=True)

    def get(self, key: str) -> bytes:
        return (self.folder / key).read_bytes()

    def put_ledger(self, key: str, data: bytes) -> None:
        write_atomically(self._ledger(key), data)

    def get_ledger(self, key: str) -> bytes:
        return self._ledger(key).read_bytes()

    def delete(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)
        self._ledger(key).unlink(missing_ok=True)
        self._marker(key).unlink(missing_ok=True)

    def keys(self) -> set[str]:
        return {path.name for path in self.folder.glob("*.kiln")}

    def pending(self) -> set[str]:
        return {path.stem for path in self.folder.glob("*.kiln.pending")}

    def _marker(self, key: str) -> Path:
        return self.folder / f"{key}.pending"

    def _ledger(self, key: str) -> Path:
        return self.ledgers / Path(key).stem


def new_key() -> str:
    return f"{time.time_ns():016x}{secrets.token_hex(8)}.kiln"


def written_at(key: str) -> int:
    """A key begins with the time of its blob, in nanoseconds since 1970."""
    return int(key[:16], 16)


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.new")
    try:
        _write_and_sync(draft, data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def _write_and_sync(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
