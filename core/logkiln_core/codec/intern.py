"""Numbering distinct things in order of first use."""

from typing import NamedTuple

import numpy as np

from logkiln_core.kernels.jit import Bytes, Ints, Longs, inner, kernel
from logkiln_core.kernels.memory import compare, hash_span, mix

_FIRST_TABLE = 1024


class Seen(NamedTuple):
    """A hash table of spans of one text. It uses no more of `table` than it needs, so as to stay in the cache."""

    table: Ints  # one more than the number of a span, or 0
    sizes: Longs  # how many spans, and how much of the table is in use
    hashes: Longs
    start: Ints
    end: Ints

    @classmethod
    def up_to(cls, most: int) -> "Seen":
        table = np.empty(max(8 * most, _FIRST_TABLE), np.int32)
        table[:_FIRST_TABLE] = 0
        return cls(table, np.array([0, _FIRST_TABLE]), np.empty(most, np.int64), *np.empty((2, most), np.int32))

    def spans(self) -> tuple[Ints, Ints]:
        return self.start[: self.sizes[0]], self.end[: self.sizes[0]]


def intern(text: Bytes, starts: Ints, ends: Ints, tags: Longs | None = None) -> tuple[Ints, Ints]:
    """Return a number for each span, and the first span of each number. Spans differ if their tags do."""
    seen, (numbers, firsts) = Seen.up_to(len(starts)), np.empty((2, len(starts)), np.int32)
    _number_all(seen, text, starts, ends, np.zeros(len(starts), np.int64) if tags is None else tags, numbers, firsts)
    return numbers, firsts[: seen.sizes[0]]


def intern_keys(keys: Longs) -> tuple[Ints, Ints]:
    """The same for numbers."""
    nothing = np.zeros(len(keys), np.int32)
    return intern(np.zeros(8, np.uint8), nothing, nothing, keys)


@inner
def number_of(seen: Seen, text: Bytes, start: int, end: int, tag: int) -> tuple[int, bool]:
    """The number of text[start:end] with this tag, and whether it is new. A new span must stay as it is."""
    key, mask = mix(hash_span(text, start, end), tag), seen.sizes[1] - 1
    place = key & mask
    while seen.table[place]:
        number = seen.table[place] - 1
        if seen.hashes[number] == key and is_span(seen, number, text, start, end):
            return number, False
        place = (place + 1) & mask
    number = seen.sizes[0]
    seen.table[place] = seen.sizes[0] = number + 1
    seen.hashes[number], seen.start[number], seen.end[number] = key, start, end
    if 2 * number > mask:
        _grow(seen.table, seen.sizes, seen.hashes)
    return number, True


@inner
def is_span(seen: Seen, number: int, text: Bytes, start: int, end: int) -> bool:
    first = seen.start[number]
    return bool(seen.end[number] - first == end - start and compare(text, first, start, end - start) == 0)


@inner
def _grow(table: Ints, sizes: Longs, hashes: Longs) -> None:
    sizes[1] *= 4
    for place in range(sizes[1]):
        table[place] = 0
    for number in range(sizes[0]):
        place = hashes[number] & sizes[1] - 1
        while table[place]:
            place = place + 1 & sizes[1] - 1
        table[place] = number + 1


@kernel
def _number_all(seen: Seen, text: Bytes, starts: Ints, ends: Ints, tags: Longs, numbers: Ints, firsts: Ints) -> None:
    for i in range(len(starts)):
        numbers[i], is_new = number_of(seen, text, starts[i], ends[i], tags[i])
        if is_new:
            firsts[numbers[i]] = i
