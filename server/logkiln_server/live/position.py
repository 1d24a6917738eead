"""A place in a log that stays the same when it is redacted again, which keeps every CR and LF."""

import re
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from logkiln_core.redaction.hindsight import after_breaks, count_breaks

_BREAK = re.compile(rb"[\r\n]")


class Position(NamedTuple):
    breaks: int = 0
    line_bytes: int = 0  # since the last break. Only a huge line is ever cut elsewhere than at one.

    @classmethod
    def at_end(cls, texts: Iterable[bytes]) -> "Position":
        return reduce(cls.after, texts, cls())

    def after(self, text: bytes) -> "Position":
        if breaks := count_breaks(text):
            return Position(self.breaks + breaks, len(text) - 1 - max(text.rfind(b"\n"), text.rfind(b"\r")))
        return Position(self.breaks, self.line_bytes + len(text))

    def skip_to(self, target: "Position", text: bytes) -> bytes:
        """Of a text that begins here, what lies beyond `target`."""
        if self >= target:
            return text
        if self.after(text) <= target:
            return b""
        start, within = 0, target.line_bytes - self.line_bytes
        if breaks := target.breaks - self.breaks:
            start, within = after_breaks(text, breaks), target.line_bytes
        shorter = _BREAK.search(text, start, start + within)
        return text[shorter.start() if shorter else start + within :]
