"""Numbering distinct things in order of first use."""

import numpy as np

from logkiln_core.jit import Bytes, Ints, Longs, tight_kernel
from logkiln_core.memory import compare, hash_span, mix


def intern(text: Bytes, starts: Ints, ends: Ints, tags: Ints | None = None) -> tuple[Ints, Ints]:
    """Return a number for each span, and the first span of each number. Spans differ if their tags do."""
    tags = np.zeros(len(starts), np.int32) if tags is None else tags
    hashes = np.empty(len(starts), np.int64)
    _hash_spans(text, starts, ends, tags, hashes)
    return _number(hashes, text, starts, ends)


def intern_keys(keys: Longs) -> tuple[Ints, Ints]:
    """The same for keys that are already hashes."""
    nothing = np.zeros(len(keys), np.int32)
    return _number(keys, np.zeros(1, np.uint8), nothing, nothing)


def _number(hashes: Longs, text: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    numbers, firsts = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
    table = np.zeros(1 << (3 * len(hashes) // 2).bit_length(), np.int32)
    return numbers, firsts[: _fill_table(hashes, text, starts, ends, table, numbers, firsts)]


@tight_kernel
def _hash_spans(text: Bytes, starts: Ints, ends: Ints, tags: Ints, out: Longs) -> None:
    for i in range(len(out)):
        out[i] = mix(hash_span(text, starts[i], ends[i]), tags[i])


@tight_kernel
def _fill_table(hashes: Longs, text: Bytes, starts: Ints, ends: Ints, table: Ints, numbers: Ints, firsts: Ints) -> int:
    """Open addressing; `table` holds one more than the first span of each kind."""
    count, mask = 0, len(table) - 1
    for i in range(len(hashes)):
        place, length = hashes[i] & mask, ends[i] - starts[i]
        while table[place]:
            seen = table[place] - 1
            if hashes[seen] == hashes[i] and ends[seen] - starts[seen] == length:  # noqa: SIM102
                if length == 0 or compare(text, starts[seen], starts[i], length) == 0:
                    break
            place = (place + 1) & mask
        if table[place]:
            numbers[i] = numbers[table[place] - 1]
        else:
            table[place], numbers[i], firsts[count] = i + 1, count, i
            count += 1
    return count
