"""Where segments are kept. A blob is a one-segment .kiln archive that never changes."""

import os
import secrets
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

    def delete(self, key: str) -> None: ...

    def keys(self) -> set[str]: ...

    def pending(self) -> set[str]: ...


@dataclass(frozen=True)
class FolderBlobs:
    folder: Path

    def put(self, data: bytes) -> str:
        key = f"{secrets.token_hex(16)}.kiln"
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

    def delete(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)
        self._marker(key).unlink(missing_ok=True)

    def keys(self) -> set[str]:
        return {path.name for path in self.folder.glob("*.kiln")}

    def pending(self) -> set[str]:
        return {path.stem for path in self.folder.glob("*.kiln.pending")}

    def _marker(self, key: str) -> Path:
        return self.folder / f"{key}.pending"


def write_atomically(path: Path, data: bytes) -> None:
    _write_and_sync(draft := path.with_name(f"{path.name}.new"), data)
    draft.replace(path)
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
