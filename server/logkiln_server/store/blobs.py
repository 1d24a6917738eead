"""Where segments are kept. A blob is a one-segment .kiln archive that never changes."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class Blobs(Protocol):
    """Picklable, since worker processes write blobs."""

    def put(self, data: bytes) -> str:
        """Return a new key, once the blob is durable."""

    def get(self, key: str) -> bytes:
        """Raises FileNotFoundError if there is no such blob."""

    def delete(self, key: str) -> None: ...

    def __iter__(self) -> Iterator[str]:
        """Every key, those of half-written blobs included."""


@dataclass(frozen=True)
class FolderBlobs:
    folder: Path

    def put(self, data: bytes) -> str:
        key = f"{secrets.token_hex(16)}.kiln"
        write_durably(self.folder / key, data)
        return key

    def get(self, key: str) -> bytes:
        return (self.folder / key).read_bytes()

    def delete(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self.folder.glob("[0-9a-f]" * 32 + ".kiln*"))


def write_durably(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.new")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
