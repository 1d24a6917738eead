"""Long hexadecimal runs leave the text, to be stored once, at two digits a byte."""

from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.codec.integers import from_varints, to_varints
from logkiln_core.codec.intern import intern
from logkiln_core.codec.rows import Rows
from logkiln_core.codec.table import DIGEST
from logkiln_core.codec.tokens import IS_HEX
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.arrays import offsets
from logkiln_core.kernels.jit import Bytes, Ints, checked_kernel, kernel
from logkiln_core.kernels.memory import copy

SHORTEST = 12


class Packed(NamedTuple):
    text: Bytes
    uses: Bytes  # for each mark: 0 for the next new digest, else how many new ones ago
    sizes: Bytes
    digests: Bytes


def pack(text: Bytes) -> Packed:
    rest, (starts, ends) = np.empty_like(text), np.empty((2, len(text) // SHORTEST), np.int32)
    size, count = _take_digests(text, rest, starts, ends)
    numbers, firsts = intern(text, starts[:count], ends[:count])
    uses = np.maximum.accumulate(numbers).astype(np.int64) + 1 - numbers
    uses[firsts] = 0
    binary = np.frombuffer(bytes.fromhex(Rows(text, starts, ends).joined(firsts).tobytes().decode()), np.uint8)
    return Packed(
        rest[:size], to_varints(uses), to_varints((ends[firsts] - starts[firsts]).astype(np.int64) // 2), binary
    )


def unpack(packed: Packed) -> Bytes:
    most = limits.SEGMENT_BYTES // SHORTEST
    uses, sizes = from_varints(packed.uses, most), 2 * from_varints(packed.sizes, most)
    numbers = np.cumsum(uses == 0) - np.maximum(uses, 1)
    size = len(packed.text) - len(uses) + sizes[numbers].sum(dtype=np.float64)
    if not 0 <= size <= limits.FRAME_BYTES or 2 * len(packed.digests) > limits.SEGMENT_BYTES:
        raise DamagedError("its digests are longer than a segment")
    is_mark = packed.text == DIGEST
    if np.count_nonzero(is_mark) != len(uses):
        raise DamagedError("it has a wrong number of digests")
    digests = np.frombuffer(bytearray(packed.digests.tobytes().hex().encode()), np.uint8)
    out, marks = np.zeros(int(size), np.uint8), np.flatnonzero(is_mark).astype(np.int32)
    _put_digests(packed.text, marks, digests, offsets(sizes), numbers.astype(np.int32), out)
    return out


@kernel
def _take_digests(text: Bytes, rest: Bytes, starts: Ints, ends: Ints) -> tuple[int, int]:
    size = count = literal = 0
    probe = SHORTEST - 1
    while probe < len(text):  # any long run covers one of every SHORTEST bytes
        start = end = probe
        if IS_HEX[text[probe]]:
            while start > literal and IS_HEX[text[start - 1]]:
                start -= 1
            while end < len(text) and IS_HEX[text[end]]:
                end += 1
        probe = end + SHORTEST
        if end - start >= SHORTEST:
            size = copy(rest, size, text, literal, start) + 1
            rest[size - 1] = DIGEST
            literal = end - (end - start) % 2
            starts[count], ends[count] = start, literal
            count += 1
    return copy(rest, size, text, literal, len(text)), count


@checked_kernel
def _put_digests(text: Bytes, marks: Ints, digests: Bytes, bounds: Ints, numbers: Ints, out: Bytes) -> None:
    at = literal = 0
    for use, mark in enumerate(marks):
        at = copy(out, at, text, literal, mark)
        at = copy(out, at, digests, bounds[numbers[use]], bounds[numbers[use] + 1])
        literal = mark + 1
    copy(out, at, text, literal, len(text))
