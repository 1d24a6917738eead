"""A log's text as the rules read it: without colour codes, odd spaces or UTF-16's zeros, in records without times."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

STAMP = rb"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
COLOUR = rb"\x1b(?:\[[0-9;:?]{0,32}[A-Za-z]|\(B)"

LINE = re.compile(rb"[^\r\n]+")

_COLOURS = re.compile(b"(%s)" % COLOUR)
_ODD_SPACES = [space.encode() for space in "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"]
_COLOURS_AND_SPACES = re.compile(b"(%s)" % b"|".join([COLOUR, *_ODD_SPACES]))
_UTF16_WORD = re.compile(rb"\0(?:[^\0]\0){4}")
_UTF16_ZERO = rb"\0(?:(?=[^\0]\0)|(?<=\0[^\0]\0))"  # and not one that parts two values
_WITH_ZEROS = re.compile(b"(%s)" % b"|".join([_UTF16_ZERO, COLOUR, *_ODD_SPACES]))
_LOST_NEWLINE = re.compile(rb" (?=\[?%s)" % STAMP)
_TIME = rb"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIX = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:(?:\[(?:\w+ )?%s\]|%s|\[ *[\d.]+s?\]|#\d+ \d+\.\d+)(?: |$))?" % (_TIME, _TIME)
)
_RECORD_END = re.compile(rb"[\r\n]")
_AFTER_ESCAPE = re.compile(rb"(?:%[0-9A-Fa-f]{2}|\\[nrt]|\\u00\w\w)$")
_RUN_ON_SAMPLE = 1 << 16

Span = tuple[int, int, str]  # with its kind


class Find(NamedTuple):
    start: int
    end: int
    kind: str
    value: bytes = b""  # what an identity's pseudonym is made from


class View:
    """`text` is what to search, and `locate` turns its offsets into those of the original."""

    def __init__(self, original: bytes) -> None:
        self._original = original
        if b"\0" in original and _UTF16_WORD.search(original):
            self._shrunk = _WITH_ZEROS
            plain = _WITH_ZEROS.sub(lambda found: b" " * (found[0] in _ODD_SPACES), original)
        else:
            spaced = with_plain_spaces(original)
            self._shrunk = _COLOURS if len(spaced) == len(original) else _COLOURS_AND_SPACES
            plain = without_colours(spaced)
        self.text = restore_newlines(plain)

    def locate(self, finds: list[Find]) -> list[Find]:
        if len(self.text) == len(self._original) or not finds:
            return finds
        parts = self._shrunk.split(self._original)
        lengths = list(map(len, parts))
        before = list(accumulate(lengths, initial=0))
        lengths[1::2] = map(_ODD_SPACES.__contains__, parts[1::2])  # a space keeps one byte, and a colour none
        after = list(accumulate(lengths, initial=0))

        def moved(at: int, edge: int) -> int:
            return at + before[edge] - after[edge]

        return [
            Find(moved(start, bisect_right(after, start) - 1), moved(end, bisect_left(after, end)), kind, value)
            for start, end, kind, value in finds
        ]


def without_colours(text: bytes) -> bytes:
    return _COLOURS.sub(b"", text) if b"\x1b" in text else text


def with_plain_spaces(text: bytes) -> bytes:
    for space in _ODD_SPACES:
        if space[0] in text:  # much quicker than a search for all of it
            text = text.replace(space, b" ")
    return text


def restore_newlines(text: bytes) -> bytes:
    """Where timestamped records run on, turn the space before each into a newline. No offset changes."""
    first = text.find(b"\n", 0, _RUN_ON_SAMPLE)
    stamps = _LOST_NEWLINE.findall(text, 0, _RUN_ON_SAMPLE if first < 0 else first)
    return _LOST_NEWLINE.sub(b"\n", text) if len(stamps) > 1 else text


def record_start(text: bytes, at: int, floor: int) -> int:
    start = max(floor, text.rfind(b"\n", floor, at) + 1)
    return max(start, text.rfind(b"\r", start, at) + 1)


def record_end(text: bytes, at: int, ceiling: int) -> int:
    end = _RECORD_END.search(text, at, ceiling)
    return end.start() if end else min(ceiling, len(text))


def skip_prefix(text: bytes, start: int, end: int) -> int:
    prefix = _PREFIX.match(text, start, end)
    return prefix.end() if prefix else start


def merged(finds: Iterable[Find], rank: dict[str, int]) -> Iterator[Find]:
    """Join finds that overlap. Each group takes the kind of least `rank`; a kind without one comes first."""
    group = None
    for find in sorted(finds, key=lambda find: (find.start, -find.end)):
        if group and find.start < group.end:
            named = min(group, find, key=lambda find: rank.get(find.kind, 0))
            group = Find(group.start, max(group.end, find.end), named.kind, named.value)
        else:
            if group:
                yield group
            group = find
    if group:
        yield group


def is_word(text: bytes, start: int, end: int) -> bool:
    before = text[max(0, start - 6) : start]
    return not text[end : end + 1].isalnum() and (not before[-1:].isalnum() or bool(_AFTER_ESCAPE.search(before)))
