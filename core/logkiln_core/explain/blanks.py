"""Blanks out the parts of lines that must not count when they are compared.

A log has few forms, so a pattern runs once for each, and a kernel carries the result to the lines.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from logkiln_core.explain.variable import mark_values, mark_volatile
from logkiln_core.kernels.jit import Bytes, Ints, Longs, kernel
from logkiln_core.templates.template import Ids, identify
from logkiln_core.templates.texts import Texts

_SPACE, _ZERO = b" 0"
_IS_HEX = np.isin(np.arange(256), list(b"0123456789abcdefABCDEF")).astype(np.uint8)
_LONG_HEX = 9  # a date, which may be a version, has 8 digits
_KEPT_FORMS = 1 << 18
_KEPT_FORM_BYTES = 512


class Blanker:
    """Replaces parts of visible lines with a space, and tidies spaces. `mark` puts zero bytes over those parts."""

    def __init__(self, mark: Callable[[bytes], bytes]) -> None:
        remembered = lru_cache(_KEPT_FORMS)(mark)
        self._mark = lambda form: remembered(form) if len(form) <= _KEPT_FORM_BYTES else mark(form)

    @classmethod
    def of_volatile(cls) -> "Blanker":
        return cls(mark_volatile)

    @classmethod
    def of_values(cls, pattern: re.Pattern[bytes]) -> "Blanker":
        return cls(partial(mark_values, pattern))

    def __call__(self, lines: Texts) -> Texts:
        forms, of_line = forms_of(lines)
        marked = Texts.of(list(map(self._mark, forms)))
        out, offsets = np.empty_like(lines.text), np.zeros_like(lines.offsets)
        _blank(*lines, marked.text, marked.offsets[of_line], out, offsets)
        return Texts(out[: offsets[-1]], offsets)


def keys_of(lines: Texts) -> Ids:
    """A hash of each line, which is 0 for an empty one."""
    _, ids, of_line = identify(lines)
    return np.where(lines.sizes() > 0, ids[of_line], np.uint64(0))


def forms_of(lines: Texts) -> tuple[list[bytes], Ints]:
    """The distinct forms of some lines, and which of them each has."""
    zeroed = lines.digits_capped(0)
    _zero_long_hex(*zeroed)
    forms, of_line = zeroed.distinct()
    return forms.strings(), of_line


@kernel
def _zero_long_hex(text: Bytes, offsets: Longs) -> None:
    for line in range(len(offsets) - 1):
        run = 0
        for at in range(offsets[line], offsets[line + 1]):
            run = (run + 1) * _IS_HEX[text[np.uint64(at)]]
            if run >= _LONG_HEX:
                for back in range(_LONG_HEX if run == _LONG_HEX else 1):
                    text[at - back] = _ZERO


@kernel
def _blank(text: Bytes, offsets: Longs, marked: Bytes, marked_starts: Longs, out: Bytes, out_offsets: Longs) -> None:
    size = 0
    for line in range(len(marked_starts)):
        shift, was_blank = marked_starts[line] - offsets[line], True
        for at in range(offsets[line], offsets[line + 1]):
            is_blank = marked[np.uint64(at + shift)] <= _SPACE
            out[np.uint64(size)] = _SPACE if is_blank else text[np.uint64(at)]
            size, was_blank = size + 1 - (is_blank & was_blank), is_blank
        out_offsets[line + 1] = size
