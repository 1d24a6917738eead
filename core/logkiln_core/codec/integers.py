"""Two ways to store unsigned integers so that zstd does well on them."""

from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

from logkiln_core.errors import DamagedError
from logkiln_core.kernels.jit import Bytes, Longs, checked_kernel, kernel

Signed = TypeVar("Signed", int, Longs)

MANTISSA_BITS = 2
DIRECT = 2 << MANTISSA_BITS


@register_jitable  # type: ignore[untyped-decorator]
def zigzag(values: Signed) -> Signed:
    return values << 1 ^ values >> 63


@register_jitable  # type: ignore[untyped-decorator]
def unzigzag(values: Signed) -> Signed:
    return values >> 1 ^ -(values & 1)


def to_varints(values: Longs) -> Bytes:
    """For values that recur: whole bytes let zstd find the repeats."""
    out = np.empty(9 * len(values), np.uint8)
    return out[: _write_varints(values, out)]


def from_varints(data: Bytes, most: int) -> Longs:
    count = np.count_nonzero(data < 0x80)
    if count > most:
        raise DamagedError("it has more values than a segment can")
    out = np.empty(count, np.int64)
    _read_varints(data, out)
    return out


def to_magnitudes(values: Longs) -> tuple[Bytes, Bytes]:
    """For noisy values: a byte for the magnitude and top bits, which compresses, and the low bits, which do not."""
    heads, tails = np.empty(len(values), np.uint8), np.zeros(8 * len(values) + 1, np.uint8)
    return heads, tails[: _write_magnitudes(values, heads, tails)]


def from_magnitudes(heads: Bytes, tails: Bytes) -> Longs:
    out = np.empty(len(heads), np.int64)
    _read_magnitudes(heads, tails, out)
    return out


@kernel
def _write_varints(values: Longs, out: Bytes) -> int:
    at = 0
    for value in values:
        while value >= 0x80:
            out[at] = value & 0x7F | 0x80
            value, at = value >> 7, at + 1
        out[at] = value
        at += 1
    return at


@checked_kernel
def _read_varints(data: Bytes, out: Longs) -> None:
    count = value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift = min(shift + 7, 56)
        if byte < 0x80:
            out[count] = value
            count, value, shift = count + 1, 0, 0


@kernel
def _write_magnitudes(values: Longs, heads: Bytes, tails: Bytes) -> int:
    bit = 0
    for i, value in enumerate(values):
        width = 0
        while value >> width >= DIRECT:
            width += 1
        heads[i] = (width << MANTISSA_BITS) + (value >> width)
        while width:
            step = min(width, 8 - (bit & 7))
            tails[bit >> 3] |= (value & (1 << step) - 1) << (bit & 7)
            value, width, bit = value >> step, width - step, bit + step
    return (bit + 7) >> 3


@checked_kernel
def _read_magnitudes(heads: Bytes, tails: Bytes, out: Longs) -> None:
    bit = 0
    for i, head in enumerate(heads):
        width = max((head >> MANTISSA_BITS) - 1, 0)
        value, done = head - (width << MANTISSA_BITS) << width, 0
        while done < width:
            step = min(width - done, 8 - (bit & 7))
            value |= (tails[bit >> 3] >> (bit & 7) & (1 << step) - 1) << done
            done, bit = done + step, bit + step
        out[i] = value
