"""What a log is sealed with, where that is not just all that its writer sent. A worker process reads these."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from logkiln_core.encoding import from_text, to_text
from logkiln_core.journal import Journal
from logkiln_core.limits import CHUNK_BYTES
from logkiln_core.redaction import MARK, Redactor
from logkiln_core.redaction.hindsight import first_lines
from logkiln_server.intake.worker import Content

_LINE = re.compile(rb"[^\r\n]*[\r\n]")
_MARK_OR_WORD = re.compile(rb"%s|(?P<word>\S[^\s\[]*)" % MARK.pattern)
_SECRET_MARK = b"[redacted-"
_ANCHOR_BYTES = 256  # of the end of an unfinished line, by which its rest is found


class FirstLines(NamedTuple):
    sent: Journal
    breaks: int

    @property
    def size(self) -> int:
        return self.sent.size

    def chunks(self) -> Iterator[bytes]:
        return first_lines(self.sent.chunks(), self.breaks)

    def discard(self) -> None:
        """The journal is its session's."""


class Merged(NamedTuple):
    """A log that a purge has changed: only `stored` lacks the purged value, and only `sent` shows what is secret."""

    stored: Journal
    sent: Content
    redactor: Redactor

    @property
    def size(self) -> int:
        return self.sent.size

    def chunks(self) -> Iterator[bytes]:
        encoding, text = to_text(self.sent.chunks())
        return from_text(encoding, merged(to_text(self.stored.chunks())[1], self.redactor.redact(text)))

    def discard(self) -> None:
        self.stored.discard()


def merged(stored: Iterable[bytes], fresh: Iterable[bytes]) -> Iterator[bytes]:
    """Of two redactions of one log, one that shows nothing which either of them masks as a secret."""
    text = bytearray()
    for old, new in zip_longest(_lines(stored), _lines(fresh), fillvalue=b""):
        text += _merged_line(old, new)
        if len(text) >= CHUNK_BYTES:
            yield bytes(text)
            text.clear()
    yield bytes(text)


def _merged_line(stored: bytes, fresh: bytes) -> bytes:
    if not fresh:
        return stored
    if _SECRET_MARK not in stored or fresh.startswith(stored):
        return fresh
    words = {found["word"] for found in _MARK_OR_WORD.finditer(fresh)}

    @cache
    def is_shown(word: bytes | None) -> bool:
        return not word or word in words or word in fresh

    line = _MARK_OR_WORD.sub(lambda found: found[0] if is_shown(found["word"]) else b"[redacted-secret]", stored)
    return line if stored.endswith((b"\r", b"\n")) else line + _rest(stored, fresh)


def _rest(begun: bytes, whole: bytes) -> bytes:
    """In doubt it leaves out too much, since the purged value may lie anywhere before."""
    anchor = begun[-_ANCHOR_BYTES:].rpartition(b"]")[2]
    if anchor and anchor in whole:
        return whole.rpartition(anchor)[2]
    return whole[len(whole.rstrip(b"\r\n")) :]


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    begun: list[bytes] = []
    for chunk in chunks:
        if end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1:
            yield from _LINE.findall(b"".join([*begun, chunk[:end]]))
            begun.clear()
        begun.append(chunk[end:])
    yield b"".join(begun)
