"""Keeping a log that is redacted forward only, without keeping a value that a later line gives away.

Once the line that reveals a value is masked, nothing can be learned from it. So that line is withheld, with all
after it, until the log up to there has been redacted again as a whole and takes the place of what was kept.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from logkiln_core.encoding import from_text, to_text
from logkiln_core.redaction.marks import MARK

# The pause after redacting again, as a multiple of the time that it took. The lines of a pause share the next turn,
# so all turns together take a bounded share of the time, however many values a log reveals.
_PAUSE_FACTOR = 4
# Forgetting pseudonyms costs only a needless turn.
_REMEMBERED_PSEUDONYMS = 10_000
_BREAK = re.compile(rb"[\r\n]")


class Hindsight:
    """Watches the forward redaction of one log."""

    def __init__(self, least_pause: float, *, is_withholding: bool = False) -> None:
        self.is_withholding = is_withholding
        self._least_pause = least_pause
        self._due = 0.0
        self._pseudonyms: set[bytes] = set()

    @property
    def is_due(self) -> bool:
        return self.is_withholding and time.monotonic() >= self._due

    def withholds(self, redacted: bytes) -> bool:
        """Whether the next text must wait for `redacting_again`."""
        if len(self._pseudonyms) > _REMEMBERED_PSEUDONYMS:
            self._pseudonyms.clear()
        for mark in MARK.finditer(redacted):
            if mark["secret"]:
                self.is_withholding |= mark["secret"] != b"known"  # those were masked from the first line on
            elif mark["identity"] != b"tmp" and mark[0] not in self._pseudonyms:
                self._pseudonyms.add(mark[0])
                self.is_withholding = True
        self.is_withholding |= b"PRIVATE KEY" in redacted  # the end of a key gives away the lines above it
        return self.is_withholding

    @contextmanager
    def redacting_again(self) -> Iterator[None]:
        """Clear `is_withholding` once the result is kept."""
        began = time.monotonic()
        try:
            yield
        finally:
            now = time.monotonic()
            self._due = now + max(self._least_pause, _PAUSE_FACTOR * (now - began))


def count_breaks(text: bytes) -> int:
    """Redaction keeps every CR and LF, so their number names the same place before and after it."""
    return text.count(b"\n") + text.count(b"\r")


def after_breaks(text: bytes, breaks: int) -> int:
    """The offset after so many breaks, which the text must have."""
    return next(islice(_BREAK.finditer(text), breaks - 1, None)).end() if breaks else 0


def first_lines(log: Iterable[bytes], breaks: int) -> Iterator[bytes]:
    """A log up to so many breaks, in its own encoding."""
    encoding, text = to_text(log)
    return from_text(encoding, _up_to(text, breaks))


def _up_to(text: Iterable[bytes], breaks: int) -> Iterator[bytes]:
    for chunk in text:
        if (count := count_breaks(chunk)) >= breaks:
            yield chunk[: after_breaks(chunk, breaks)]
            return
        breaks -= count
        yield chunk
