"""Many byte strings in one array."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logkiln_core import limits
from logkiln_core.codec.intern import intern
from logkiln_core.kernels.jit import Bytes, Ints, Longs, kernel
from logkiln_core.kernels.memory import copy

Numbers = NDArray[np.signedinteger]

_BATCH_BYTES = 4 * limits.MIB  # tokens take several times the memory of their text
_ZERO, _NINE = b"09"


class Texts(NamedTuple):
    """String `n` is `text[offsets[n] : offsets[n + 1]]`."""

    text: Bytes
    offsets: Longs

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> "Texts":
        text = np.frombuffer(bytearray().join(strings), np.uint8)
        return cls(text, long_offsets(np.fromiter(map(len, strings), np.int64)))

    @classmethod
    def cut(cls, text: Bytes, starts: Numbers, ends: Numbers) -> "Texts":
        offsets = long_offsets(ends - starts)
        out = np.empty(offsets[-1], np.uint8)
        _gather(text, starts.astype(np.int64), out, offsets)
        return cls(out, offsets)

    @classmethod
    def join(cls, parts: Sequence["Texts"]) -> "Texts":
        if len(parts) <= 1:
            return parts[0] if parts else cls.of([])
        sizes = np.concatenate([part.sizes() for part in parts])
        return cls(np.concatenate([part.text for part in parts]), long_offsets(sizes))

    def sizes(self) -> Longs:
        return np.diff(self.offsets)

    def take(self, numbers: Numbers) -> "Texts":
        return self.cut(self.text, self.offsets[numbers], self.offsets[numbers + 1])

    def numbered(self) -> tuple[Ints, Ints]:
        """A number for each string, in order of first use, and the first string of each number."""
        bounds = self.offsets.astype(np.int32)
        return intern(self.text, bounds[:-1], bounds[1:])

    def distinct(self) -> tuple["Texts", Ints]:
        """The distinct strings in order of first use, and which of them each string is."""
        numbers, firsts = self.numbered()
        return self.take(firsts), numbers

    def digits_capped(self, highest: int) -> "Texts":
        """With this digit in the place of every higher one, so that fewer strings differ."""
        out = np.empty_like(self.text)
        _cap_digits(self.text, _ZERO + highest, out)
        return Texts(out, self.offsets)

    def batches(self) -> Iterator["Texts"]:
        """The same strings, a few megabytes at a time. There is always one batch."""
        cuts = np.flatnonzero(np.diff(self.offsets[:-1] // _BATCH_BYTES)) + 1
        for first, last in pairwise([0, *cuts.tolist(), len(self.offsets) - 1]):
            offsets = self.offsets[first : last + 1]
            yield Texts(self.text[offsets[0] : offsets[-1]], offsets - offsets[0])

    def strings(self) -> list[bytes]:
        text = self.text.tobytes()
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]


def long_offsets(sizes: Numbers) -> Longs:
    """Like `arrays.offsets`, in 64 bits, for runs that come from many segments."""
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


@kernel
def _gather(text: Bytes, starts: Longs, out: Bytes, offsets: Longs) -> None:
    for n in range(len(starts)):
        copy(out, offsets[n], text, starts[n], starts[n] + offsets[n + 1] - offsets[n])


@kernel
def _cap_digits(text: Bytes, highest: int, out: Bytes) -> None:
    cap = np.uint8(highest)
    for at in range(len(text)):
        out[at] = cap if cap < text[at] <= _NINE else text[at]
