"""Finds the secrets that were learned or given, in all their spellings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from typing import Any
from urllib.parse import quote_from_bytes

from logkiln_core.redaction.marks import inside_mark
from logkiln_core.redaction.needles import Needles
from logkiln_core.redaction.patterns import uncached
from logkiln_core.redaction.rules.words import looks_random, oddness
from logkiln_core.redaction.spellings import encodings, loose_pattern
from logkiln_core.redaction.view import LINE, Find, is_word, skip_prefix

_ANCHOR = 8
_NEAR = 10  # anchors lie this close to the middle, so that lines twice as wide cannot break both
_CROWDED = 4  # forms that share an anchor
_HEAD = 4
_LONGEST_LOOSE = 512  # a longer value is also learned in pieces of this size
_PART = 12  # so much of a random value is worth hiding
_ALNUM_RUN = re.compile(rb"[A-Za-z0-9]{2,}")
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_BASE64_REST = re.compile(rb"[A-Za-z0-9+/]{0,256}={0,2}")


class Secrets:
    """Each form of a value is searched for by a short anchor from either half, as a line break may spoil one."""

    def __init__(self, needles: Needles, shortest_anchor: int = 5) -> None:
        self._shortest_anchor = shortest_anchor
        self._kinds: dict[bytes, str] = {}
        self._encoded: set[bytes] = set()
        self._anchors: dict[bytes, list[tuple[bytes, int]]] = defaultdict(list)
        self._lengths: dict[int, set[int]] = defaultdict(set)  # of anchors, by their first byte
        self._heads: dict[bytes, list[bytes]] = defaultdict(list)
        self._loose: dict[bytes, Any] = {}
        self.needles = needles

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, value: bytes, kind: str) -> None:
        pieces = [value[at : at + _LONGEST_LOOSE] for at in range(0, len(value) - 32, _LONGEST_LOOSE)]
        for form in (value, *pieces):
            self._add_form(form, kind)
        if len(value) >= 6:
            for form in sorted(encodings(value)):
                self._encoded.add(form)
                self._add_form(form, kind)
        if len(value) >= _PART and looks_random(value):
            self._add_form(value[::-1], kind)
            for start in (0, len(value) - _PART):  # for a copy that was cut short
                anchor, offset = self._best_anchor(value, start, start + _PART)
                if looks_random(anchor, 6) and len(self._anchors.get(anchor, ())) < _CROWDED:
                    self._add_anchor(anchor, value, offset)

    def finds(self, text: bytes, places: list[int]) -> Iterator[Find]:
        tried: dict[bytes, int] = {}
        for at in places:
            for length in self._lengths.get(text[at], ()):
                for form, offset in self._anchors.get(text[at : at + length], ()):
                    if at >= offset and text.startswith(form, at - offset):
                        yield from self._found(text, at - offset, at - offset + len(form), form)
                        continue
                    if form not in self._encoded:
                        yield from self._in_part(text, at, form, offset)
                    if _HEAD < len(form) <= _LONGEST_LOOSE:
                        reach = 6 * len(form) + 256
                        if at + reach > tried.get(form, 0):
                            tried[form] = at + 2 * reach
                            yield from self._loosely(text, max(0, at - reach), at + 2 * reach, form)

    def begins_at_end(self, text: bytes) -> bool:
        """Whether the last words of these lines, joined, are the start of a value that the next line may finish."""
        tail = b"".join(line.rstrip(b" \\").rpartition(b" ")[2] for line in text.splitlines())[-_LONGEST_LOOSE:]
        return any(
            len(form) > len(tail) - at and form.startswith(tail[at:])
            for at in range(len(tail) - _HEAD + 1)
            for form in self._heads.get(tail[at : at + _HEAD], ())[:_CROWDED]
        )

    def _add_form(self, form: bytes, kind: str) -> None:
        if form in self._kinds:
            return
        self._kinds[form] = kind
        self._heads[form[:_HEAD]].append(form)
        middle = len(form) // 2
        halves = [self._best_anchor(form, middle - _NEAR, middle), self._best_anchor(form, middle, middle + _NEAR)]
        anchors = [
            half
            for half in halves
            if len(half[0]) >= self._shortest_anchor and len(self._anchors.get(half[0], ())) < _CROWDED
        ]
        if len(anchors) < 2:
            anchors.append(self._best_anchor(form, 0, len(form)))
        if not anchors[0][0]:  # all symbols
            anchors = [(form[:_ANCHOR], 0), (quote_from_bytes(form, "").encode()[:_ANCHOR], 0)]
        for anchor, offset in anchors:
            self._add_anchor(anchor, form, offset)

    def _add_anchor(self, anchor: bytes, form: bytes, offset: int) -> None:
        self.needles.add(anchor)
        self._lengths[anchor[0]].add(len(anchor))
        if (form, offset) not in self._anchors[anchor][-_CROWDED:]:
            self._anchors[anchor].append((form, offset))

    def _best_anchor(self, form: bytes, start: int, end: int) -> tuple[bytes, int]:
        """Letters and digits, which no escaping changes; not yet in use, many, and unlike a word."""
        choices = [
            (form[at : min(at + _ANCHOR, run.end())], at)
            for run in _ALNUM_RUN.finditer(form, max(0, start, end - _LONGEST_LOOSE), end)
            for at in (max(run.start(), run.end() - _ANCHOR), run.start())
        ]
        return min(
            choices, key=lambda c: (len(self._anchors.get(c[0], ())), -len(c[0]), -oddness(c[0])), default=(b"", 0)
        )

    def _in_part(self, text: bytes, at: int, form: bytes, offset: int) -> Iterator[Find]:
        """As far as the text agrees with the form on both sides of an anchor."""
        reach = min(at, offset, _LONGEST_LOOSE)
        start = at - _agreement(text[at - reach : at][::-1], form[offset - reach : offset][::-1])
        end = at + _agreement(text[at : at + _LONGEST_LOOSE], form[offset : offset + _LONGEST_LOOSE])
        if looks_random(text[start:end], _PART):
            yield from self._found(text, start, end, form)

    def _loosely(self, text: bytes, start: int, end: int, form: bytes) -> Iterator[Find]:
        if (pattern := self._loose.get(form)) is None:
            if len(self._loose) > 256:
                self._loose.clear()
            pattern = self._loose[form] = uncached(loose_pattern(form).encode())
        for found in pattern.finditer(text, start, end):
            for number, line in enumerate(LINE.finditer(text, *found.span())):
                first, last = line.start(), line.start() + len(line[0].rstrip(b" \t\\") or line[0])
                if number and b" " in form:
                    first = skip_prefix(text, first, last)
                elif number:
                    first = max(first, text.rfind(b" ", first, last) + 1, text.rfind(b"\t", first, last) + 1)
                yield from self._found(text, first, last, form)

    def _found(self, text: bytes, start: int, end: int, form: bytes) -> Iterator[Find]:
        if form in self._encoded:  # the neighbouring characters hold bits of it
            before = text[max(0, start - 256) : start]
            start -= len(before) - len(before.rstrip(_BASE64))
            end = rest.end() if (rest := _BASE64_REST.match(text, end)) else end
        if start < end and not inside_mark(text, start, end) and (len(form) >= _HEAD or is_word(text, start, end)):
            yield Find(start, end, self._kinds[form])


def _agreement(one: bytes, other: bytes) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
