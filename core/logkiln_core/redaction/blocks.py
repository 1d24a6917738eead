"""Cutting a log into the blocks that are scanned, and keeping them between the two passes."""

import os
import pickle
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from logkiln_core.errors import LimitError
from logkiln_core.limits import KIB, MIB
from logkiln_core.redaction.view import STAMP, Find

BLOCK_BYTES = 256 * KIB
# How far the scanner reads past a cut inside a line, so that it sees the whole of what the cut divides.
OVERLAP_BYTES = 64 * KIB
# A longer log waits on disk for the second pass.
MEMORY_BYTES = 32 * MIB

_FIND_BYTES = 160
_STAMP = re.compile(rb" \[?%s" % STAMP)
_CUTS_IN_A_LINE = (re.compile(rb"(?s).*[\s\",;]"), re.compile(rb"(?s).*(?=[^\x80-\xbf])"))


class Block(NamedTuple):
    text: bytes
    ahead: bytes = b""  # what follows, if the block ends inside a record
    last: bool = False


class Scanned(NamedTuple):
    text: bytes
    finds: list[Find]  # they may reach past the text
    sweeps: frozenset[int]  # those that have work to do
    last: bool


def cut(chunks: Iterable[bytes], *, live: bool) -> Iterator[Block]:
    """Unless `live`, where blocks end depends on the text alone. If so, each line goes as soon as it is whole."""
    waiting: list[bytes] = []
    size = 0
    for chunk in chunks:
        waiting.append(chunk)
        size += len(chunk)
        line_ended = live and (b"\n" in chunk or b"\r" in chunk)
        if size < BLOCK_BYTES + OVERLAP_BYTES and not line_ended:
            continue
        text, start = b"".join(waiting), 0
        while size - start >= BLOCK_BYTES + OVERLAP_BYTES:
            end, whole = _end_of_block(text, start + BLOCK_BYTES // 2, start + BLOCK_BYTES)
            yield Block(text[start:end], b"" if whole else text[end : end + OVERLAP_BYTES])
            start = end
        if line_ended and (end := max(text.rfind(b"\n"), text.rfind(b"\r")) + 1) > start:
            yield Block(text[start:end])
            start = end
        waiting, size = [text[start:]], size - start
    yield Block(b"".join(waiting), last=True)


def _end_of_block(text: bytes, low: int, high: int) -> tuple[int, bool]:
    if end := text.rfind(b"\n", low, high) + 1 or text.rfind(b"\r", low, high) + 1:
        return end, True
    if stamp := _STAMP.search(text, high - OVERLAP_BYTES, high):
        return stamp.start() + 1, False
    return cut_in_line(text, low, high), False


def cut_in_line(text: bytes, low: int, high: int) -> int:
    """The last place between words, or else between characters."""
    return next((found.end() for pattern in _CUTS_IN_A_LINE if (found := pattern.match(text, low, high))), high)


def afterwards(blocks: Iterator[Scanned]) -> Iterator[Scanned]:
    """Yield the blocks once all have been made."""
    held, size = [], 0
    for block in blocks:
        held.append(block)
        size += len(block.text) + _FIND_BYTES * len(block.finds)
        if size > MEMORY_BYTES:
            yield from _spill(held, blocks)
            return
    yield from held


def _spill(held: list[Scanned], rest: Iterator[Scanned]) -> Iterator[Scanned]:
    """Keep the rest in a file without a name, under a key that is never written down."""
    import tempfile

    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    cipher, sizes = AESGCM(os.urandom(32)), list[int]()
    with _temporary_space():
        file = tempfile.TemporaryFile()  # noqa: SIM115 - errors of reading the input must pass unchanged
    with file:
        for number, block in enumerate(rest):
            sealed = cipher.encrypt(number.to_bytes(12), pickle.dumps(block), None)
            with _temporary_space():
                sizes.append(file.write(sealed))
                file.flush()
        yield from held
        file.seek(0)
        for number, size in enumerate(sizes):
            yield pickle.loads(cipher.decrypt(number.to_bytes(12), file.read(size), None))


@contextmanager
def _temporary_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LimitError(f"a log this long needs room in the temporary folder (TMPDIR): {error.strerror}") from None
