"""What a terminal finally shows of a record: no escape sequences, and only the last of its `\\r` updates."""

from codecs import BOM_UTF8

import numpy as np

from logkiln_core.kernels.jit import Bytes, Longs, kernel

_BELL, _BACKSPACE, _RETURN, _ESCAPE, _SPACE = b"\a\b\r\x1b "
_CONTROL, _COMMAND, _TERMINATOR, _CHARSET = b"[]\\("
_FIRST_FINAL, _CHARSET_ASCII = b"@B"
_BYTE_ORDER_MARK = tuple(BOM_UTF8)


def shown(text: Bytes, offsets: Longs) -> tuple[Bytes, Longs]:
    """The visible text of each record, and its offsets."""
    out, out_offsets = np.empty(len(text), np.uint8), np.zeros(len(offsets), np.int64)
    _show(text, offsets, out, out_offsets)
    return out[: out_offsets[-1]], out_offsets


@kernel
def _show(text: Bytes, offsets: Longs, out: Bytes, out_offsets: Longs) -> None:
    for record in range(len(offsets) - 1):
        at, end = offsets[record], offsets[record + 1]
        if end - at >= 3 and (text[at], text[at + 1], text[at + 2]) == _BYTE_ORDER_MARK:
            at += 3
        first = size = out_offsets[record]
        returned = False
        while at < end:
            byte = text[np.uint64(at)]  # an unsigned index needs no check for wrapping round
            at += 1
            if byte >= _SPACE:
                if returned and byte > _SPACE:  # an update replaces the one before, unless it is blank
                    size, returned = first, False
                out[np.uint64(size)] = byte
                size += 1
            elif byte == _ESCAPE:
                at = _escape_end(text, at, end)
            elif byte == _RETURN:
                returned = True
            elif byte == _BACKSPACE:  # takes back a whole word, so that the width of a number cannot matter
                while size > first and out[size - 1] > _SPACE:
                    size -= 1
            else:
                out[size] = _SPACE
                size += 1
        out_offsets[record + 1] = size


@kernel
def _escape_end(text: Bytes, at: int, end: int) -> int:
    """Where the sequence ends whose escape byte is just before `at`."""
    if at < end and text[at] == _CONTROL:
        at += 1
        while at < end and _SPACE < text[at] < _FIRST_FINAL:
            at += 1
        return min(at + 1, end)
    if at < end and text[at] == _COMMAND:
        while at < end and text[at] != _BELL and text[at] != _ESCAPE:
            at += 1
        return at + 1 if at < end and text[at] == _BELL else at
    if at < end and text[at] == _TERMINATOR:
        return at + 1
    # `tput sgr0` writes this before the sequence that resets colours.
    if at + 2 < end and text[at] == _CHARSET and text[at + 1] == _CHARSET_ASCII and text[at + 2] == _ESCAPE:
        return at + 2
    return at
