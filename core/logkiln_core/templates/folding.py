"""Joins the tokens of a time or a quantity into one parameter, and drops a record's leading timestamp."""

import numpy as np

from logkiln_core.kernels.jit import Bytes, Ints, Longs, kernel
from logkiln_core.templates.tokens import (
    CALENDAR,
    CLOCK,
    DATE,
    END,
    KIND,
    MARK,
    MINUTE,
    NUMBER,
    START,
    UNIT,
    VALUE,
    WORD,
    ZONE,
    Tokens,
)

_MOST_TOKENS = 100  # of one template; the rest of the record is one parameter
_LONGEST_TIME = 6  # tokens: Mon, 4 Jan 2027 19:00
_OPEN, _CLOSE, _COMMA, _COLON, _BAR, _PLUS, _MINUS, _SMALL_A = b"[],:|+-a"


def fold(tokens: Tokens) -> Tokens:
    """Every token of the result is a MARK, a WORD or a VALUE. Overwrites the rows that it is given."""
    offsets = np.zeros_like(tokens.offsets)
    _fold(tokens.text, tokens.rows, tokens.offsets, offsets)
    return Tokens(tokens.text, tokens.rows[: offsets[-1]], offsets)


@kernel
def _fold(text: Bytes, rows: Ints, offsets: Longs, out_offsets: Longs) -> None:
    for record in range(len(offsets) - 1):
        row, end = offsets[record], offsets[record + 1]
        while row < end:
            after = _stamp_end(text, rows, row, end)
            if after == row:
                break
            row = after
        first = out = out_offsets[record]
        while row < end:
            kind, after = rows[row, KIND], row + 1
            time_end = _time_end(text, rows, row, end) if kind == CALENDAR or kind >= DATE else row
            if out - first == _MOST_TOKENS - 1:
                kind, after = VALUE, end
            elif time_end > row:
                kind, after = VALUE, time_end
            elif kind >= VALUE and after < end and rows[after, KIND] == UNIT:
                after += 1
            rows[out, START], rows[out, END] = rows[row, START], rows[after - 1, END]
            rows[out, KIND] = VALUE if kind >= VALUE else min(kind, WORD)
            row, out = after, out + 1
        out_offsets[record + 1] = out


@kernel
def _stamp_end(text: Bytes, rows: Ints, start: int, end: int) -> int:
    """The row after the timestamp at `start`, else `start`. In brackets it may have a tag, or be one number."""
    bracket = bool(text[rows[start, START]] == _OPEN)
    row = start + bracket
    if bracket and row + 1 < end:
        if NUMBER <= rows[row, KIND] <= MINUTE and text[rows[row + 1, START]] == _CLOSE:
            return row + 2
        row += rows[row, KIND] == WORD and text[rows[row, START]] >= _SMALL_A
    after = _time_end(text, rows, row, end)
    if after == row:
        return start
    mark = text[rows[after, START]] if after < end and rows[after, KIND] == MARK else 0
    if bracket:
        return after + 1 if mark == _CLOSE else start
    closed = mark in (_COLON, _BAR, _COMMA) and rows[after, START] == rows[after - 1, END]
    return int(after + closed)


@kernel
def _time_end(text: Bytes, rows: Ints, start: int, end: int) -> int:
    """The row after the date, the time of day or both at `start`, else `start`."""
    date_end, names, numbers = start, 0, 0
    for row in range(start, min(end, start + _LONGEST_TIME + 1)):
        kind = rows[row, KIND]
        if kind == CLOCK or (kind == MINUTE and date_end > start):
            after = row + 1
            after += after < end and rows[after, KIND] == ZONE
            if after < end and rows[after, KIND] == NUMBER:
                offset = row > start and text[rows[after, START]] in (_PLUS, _MINUS)
                year = names == 2 and numbers == 1  # Mon Jan 4 19:00:00 2027
                after += offset or year
            return after
        if kind == CALENDAR:
            names += 1
        elif kind == DATE and not numbers:
            date_end, numbers = row + 1, 2
        elif kind == NUMBER and numbers < (2 if names else 1):
            numbers += 1
            date_end = row + 1 if names else date_end
        elif not (names and text[rows[row, START]] == _COMMA):
            break
    return date_end
