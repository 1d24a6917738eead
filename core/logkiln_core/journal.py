"""Unredacted bytes that must be read again, from any offset, while more are added."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

from logkiln_core.limits import CHUNK_BYTES, KIB

# More waits in the file, which holds no memory and is a quicker way to another process than a pipe.
MEMORY_BYTES = 128 * KIB


class Journal:
    """Holds its end in memory and the rest in a file, under a key that is never written down. Safe for threads.

    In a `folder`, its file is open only while in use, and it can be pickled for another process to read. Without one,
    its file has no name.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.size = 0
        self._folder = folder
        self._path: Path | None = None
        self._key = os.urandom(32)
        self._spilled = 0
        self._tail = bytearray()
        self._file: IO[bytes] | None = None
        self._digest = hashlib.sha256()
        self._lock = threading.Lock()
        self._is_discarded = False

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {"_tail": bytes(self._tail)} | dict.fromkeys(["_file", "_digest", "_lock"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def fits_in_memory(self, size: int) -> bool:
        return len(self._tail) + size < MEMORY_BYTES

    def append(self, data: bytes) -> None:
        """If this raises OSError, nothing was added."""
        self.put(self.size, data)

    def put(self, offset: int, data: bytes) -> None:
        """Add what is new of data that begins at or before the end."""
        with self._lock:
            if self._is_discarded:
                return
            data = data[self.size - offset :]
            if self.fits_in_memory(len(data)):
                self._tail += data
            else:
                self._spill(bytes(self._tail) + data if self._tail else data)
            self._digest.update(data)
            self.size += len(data)

    def digest(self) -> bytes:
        return self._digest.digest()

    def read(self, offset: int, most: int = CHUNK_BYTES) -> bytes:
        """Empty at the end, and once discarded."""
        with self._lock:
            if self._is_discarded:
                return b""
            if offset >= self._spilled:
                return bytes(self._tail[offset - self._spilled :][:most])
            with self._opened("rb") as file:
                file.seek(offset)
                sealed = file.read(min(most, self._spilled - offset))
        return self._crypt(offset, sealed)

    def chunks(self, offset: int = 0) -> Iterator[bytes]:
        while offset < self.size:
            if not (chunk := self.read(offset, min(CHUNK_BYTES, self.size - offset))):
                raise OSError(5, "a temporary file was cut short")
            offset += len(chunk)
            yield chunk

    def truncate(self, size: int) -> None:
        """Only for reading afterwards."""
        self.size = min(size, self.size)

    def discard(self) -> None:
        with self._lock:
            self._is_discarded = True
            self._tail = bytearray()
            if self._file:
                self._file.close()
            if self._path:
                self._path.unlink(missing_ok=True)

    def _spill(self, data: bytes) -> None:
        rest = memoryview(self._crypt(self._spilled, data))
        with self._opened("r+b" if self._spilled else "wb") as file:
            file.seek(self._spilled)
            while rest:
                rest = rest[file.write(rest) :]
        self._spilled += len(data)
        self._tail = bytearray()

    def _opened(self, mode: str) -> AbstractContextManager[IO[bytes]]:
        import tempfile

        if self._folder:
            self._path = self._path or self._folder / f"{os.urandom(16).hex()}.upload"
            return self._path.open(mode, buffering=0)
        self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - `discard` closes it
        return nullcontext(self._file)

    def _crypt(self, offset: int, data: bytes) -> bytes:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        keystream = Cipher(algorithms.AES(self._key), modes.CTR((offset // 16).to_bytes(16))).encryptor()
        keystream.update(bytes(offset % 16))
        return keystream.update(data)
