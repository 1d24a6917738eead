"""Byte primitives for kernels: the C library's searches and copies, and a hash that takes eight bytes a step."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from logkiln_core.jit import Bytes, tight_kernel

_address = types.intp
_memchr = types.ExternalFunction("memchr", _address(_address, types.intc, types.intp))
_memcmp = types.ExternalFunction("memcmp", types.intc(_address, _address, types.intp))
_memmem = types.ExternalFunction("memmem", _address(_address, types.intp, _address, types.intp))
_memmove = types.ExternalFunction("memmove", _address(_address, _address, types.intp))

_ODD = -7046029254386353131  # 2**64 over the golden ratio


def _unaligned_load(_context: Any, _at: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], arguments[0].type.as_pointer()), align=1)

    return types.int64(_address), generate


_load_word = intrinsic(_unaligned_load)


@tight_kernel
def _at(text: Bytes, index: int) -> int:
    return np.intp(text.ctypes.data) + index  # type: ignore[return-value]


@tight_kernel
def find(text: Bytes, byte: int, start: int, end: int) -> int:
    """The first place of `byte` in text[start:end], or `end`."""
    found: int = _memchr(_at(text, start), byte, end - start)
    return found - _at(text, 0) if found else end


@tight_kernel
def search(text: Bytes, wanted: Bytes, start: int) -> int:
    """The first place of `wanted` in text[start:], or the length of the text."""
    found: int = _memmem(_at(text, start), len(text) - start, _at(wanted, 0), len(wanted))
    return found - _at(text, 0) if found else len(text)


@tight_kernel
def compare(text: Bytes, first: int, second: int, length: int) -> int:
    """Negative, zero or positive as the bytes at `first` sort before, with or after those at `second`."""
    order: int = _memcmp(_at(text, first), _at(text, second), length)
    return order


@tight_kernel
def copy(out: Bytes, at: int, text: Bytes, start: int, end: int) -> int:
    """Put text[start:end] at out[at], checking both ranges, and return the place after it."""
    if not (0 <= start <= end <= len(text) and 0 <= at <= len(out) - (end - start)):
        raise IndexError
    _memmove(_at(out, at), _at(text, start), end - start)
    return at + end - start


@tight_kernel
def mix(state: int, value: int) -> int:
    """Add a number to a 64-bit hash."""
    state = (state ^ value) * _ODD
    return state ^ (state >> 29 & 0x7FFFFFFFF)


@tight_kernel
def hash_span(text: Bytes, start: int, end: int) -> int:
    state = mix(end - start, _ODD)
    if end - start < 8:
        word = 0
        for i in range(start, end):
            word = word << 8 | int(text[i])
    else:
        for i in range(start, end - 8, 8):
            state = mix(state, _load_word(_at(text, i)))
        word = _load_word(_at(text, end - 8))
    return mix(mix(state, word), _ODD)
