"""Byte primitives for kernels: searches, copies, and a hash that takes eight bytes a step."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from logkiln_core.kernels.jit import Bytes, inner

_address = types.intp
_memcmp = types.ExternalFunction("memcmp", types.intc(_address, _address, types.intp))
_memmove = types.ExternalFunction("memmove", _address(_address, _address, types.intp))

_ODD = -7046029254386353131  # 2**64 over the golden ratio
_STRIDE = 32


def _load_word(_context: Any, _at: Any) -> Any:
    """The eight bytes at an address."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], arguments[0].type.as_pointer()), align=1)

    return types.int64(_address), generate


def _within(_context: Any, _at: Any, _low: Any, _high: Any) -> Any:
    """Compares the _STRIDE bytes at an address at once, and gives a bit for each that lies from low to high."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        at, low, high = arguments
        vector = ir.VectorType(ir.IntType(8), _STRIDE)

        def repeated(value: Any) -> Any:
            one = builder.insert_element(vector(None), builder.trunc(value, vector.element), ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _STRIDE)(None))

        block = builder.load(builder.inttoptr(at, vector.as_pointer()), align=1)
        within = builder.icmp_unsigned("<=", builder.sub(block, repeated(low)), repeated(builder.sub(high, low)))
        return builder.zext(builder.bitcast(within, ir.IntType(_STRIDE)), at.type)

    return types.int64(_address, types.int64, types.int64), generate


load_word, within = intrinsic(_load_word), intrinsic(_within)


@inner
def _at(text: Bytes, index: int) -> int:
    return np.intp(text.ctypes.data) + index  # type: ignore[return-value]


@inner
def find_within(text: Bytes, low: int, high: int, start: int, end: int) -> int:
    """The first place in text[start:end] of a byte from `low` to `high`, or `end`."""
    while start < end and start + _STRIDE <= len(text):
        found = within(_at(text, start), low, high)
        if found:
            return min(start + trailing_zeros(found), end)
        start += _STRIDE
    while start < end and not low <= text[start] <= high:
        start += 1
    return min(start, end)


@inner
def find(text: Bytes, byte: int, start: int, end: int) -> int:
    return find_within(text, byte, byte, start, end)


@inner
def search(text: Bytes, wanted: Bytes, start: int) -> int:
    """The first place of `wanted` in text[start:], or the length of the text."""
    last, middle = len(wanted) - 1, len(wanted) // 2
    while start + last < len(text):
        at, step, found = _at(text, start), 1, 1
        if start + last + _STRIDE <= len(text):  # rule out most places by three of their bytes
            step, found = _STRIDE, within(at, wanted[0], wanted[0]) & within(at + last, wanted[last], wanted[last])
            found &= within(at + middle, wanted[middle], wanted[middle])
        while found:
            if _memcmp(at + trailing_zeros(found), _at(wanted, 0), len(wanted)) == 0:
                return start + trailing_zeros(found)  # type: ignore[no-any-return]
            found &= found - 1
        start += step
    return len(text)


@inner
def compare(text: Bytes, first: int, second: int, length: int) -> int:
    """Negative, zero or positive as the bytes at `first` sort before, with or after those at `second`."""
    order: int = _memcmp(_at(text, first), _at(text, second), length)
    return order


@inner
def copy(out: Bytes, at: int, text: Bytes, start: int, end: int) -> int:
    """Put text[start:end] at out[at], checking both ranges, and return the place after it."""
    if not (0 <= start <= end <= len(text) and 0 <= at <= len(out) - (end - start)):
        raise IndexError
    _memmove(_at(out, at), _at(text, start), end - start)
    return at + end - start


@inner
def mix(state: int, value: int) -> int:
    """Add a number to a 64-bit hash."""
    state = (state ^ value) * _ODD
    return state ^ (state >> 29 & 0x7FFFFFFFF)


@inner
def hash_span(text: Bytes, start: int, end: int) -> int:
    state = end - start + _ODD
    while end - start >= 8:
        state = mix(state, load_word(_at(text, start)))
        start += 8
    word = 0
    if start + 8 <= len(text):
        word = load_word(_at(text, start)) & (1 << 8 * (end - start)) - 1
    else:
        for i in range(end - start):
            word |= np.int64(text[start + i]) << 8 * i  # type: ignore[assignment]
    return mix(mix(state, word), _ODD)
