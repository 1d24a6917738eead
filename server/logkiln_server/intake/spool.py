"""Unredacted content on its way to a worker."""

import asyncio
import secrets
from collections.abc import Iterator
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from logkiln_core.limits import CHUNK_BYTES
from logkiln_server import limits


class Spool:
    """Holds its end in memory and the rest in a file, under a key that is never written down. Picklable."""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._folder = folder
        self._path: Path | None = None
        self._key = secrets.token_bytes(32)
        self._spilled = 0
        self._tail = bytearray()

    async def append(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._tail += chunk
        if len(self._tail) >= limits.UPLOAD_MEMORY_BYTES:
            if not self._path:  # made here, so that a thread cannot make it after `discard`
                self._path = self._folder / f"{secrets.token_hex(16)}.upload"
                self._path.touch()
            await asyncio.to_thread(self._spill, self._path)

    def chunks(self) -> Iterator[bytes]:
        if self._path:
            keystream = self._keystream(0)
            with self._path.open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    yield keystream.update(chunk)
        yield bytes(self._tail)

    def discard(self) -> None:
        self._tail = bytearray()
        if self._path:
            self._path.unlink(missing_ok=True)

    def _spill(self, path: Path) -> None:
        whole_blocks = len(self._tail) & ~15
        with path.open("r+b") as file:
            file.seek(self._spilled)
            file.write(self._keystream(self._spilled).update(memoryview(self._tail)[:whole_blocks]))
        self._spilled += whole_blocks
        self._tail = self._tail[whole_blocks:]

    def _keystream(self, offset: int) -> CipherContext:
        return Cipher(algorithms.AES(self._key), modes.CTR((offset // 16).to_bytes(16))).encryptor()
