"""Templates and forms are stored alike: rows of text with marked gaps. The marks are bytes that UTF-8 never uses."""

from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.jit import Bytes, Flags, Ints, checked_kernel, inner
from logkiln_core.kernels.memory import copy, find, find_within
from logkiln_core.records import NEWLINE, SPACE, ZERO

ESCAPE = 0xF8  # the next byte, from 0, is a mark's own value
SLOT = 0xF9  # a template's parameter; two bytes of column number follow
DIGIT = 0xFA  # a decimal place of a form's number
SIXTH = 0xFB  # a place that counts to six: the tens of minutes and of seconds
BLANK = 0xFC  # a decimal place that shows a space for a leading zero
DIGEST = 0xFD  # hexadecimal text, stored apart
MORE = 0xFE  # ends a row that leaves its record open
END = 0xFF  # ends a row that closes its record with no newline; otherwise the newline ends the row

COLUMN_BASE = ESCAPE - 0x80  # column bytes stay clear of marks and of ASCII
COLUMNS = COLUMN_BASE**2


class Table(NamedTuple):
    """Parsed rows. Row r is text[starts[r]:starts[r + 1]], with gaps first_gap[r] to first_gap[r + 1]."""

    text: Bytes
    starts: Ints
    first_gap: Ints
    closes: Flags  # whether the row ends a record
    gap_at: Ints  # place in `text`; a digit has a stand-in there, a slot has no width
    gap_kind: Ints  # a slot's column, or COLUMNS plus a place's mark


@inner
def put_literal(out: Bytes, at: int, text: Bytes, start: int, end: int, has_marks: bool) -> int:
    """Append log text to a row. Few segments hold a byte that needs escaping."""
    if start == end:
        return at
    if not has_marks:
        return copy(out, at, text, start, end)
    for i in range(start, end):
        if text[i] >= ESCAPE:
            out[at], out[at + 1] = ESCAPE, text[i] - ESCAPE
            at += 2
        else:
            out[at] = text[i]
            at += 1
    return at


@inner
def put_slot(out: Bytes, at: int, column: int) -> int:
    out[at], out[at + 1], out[at + 2] = SLOT, 0x80 + column // COLUMN_BASE, 0x80 + column % COLUMN_BASE
    return at + 3


def parse(stored: Bytes) -> Table:
    marks = int(np.count_nonzero(stored > ESCAPE))
    most = 2 * limits.SEGMENT_PIECES + limits.SEGMENT_PARAMETERS  # a template and a lead's form for each piece
    rows = min(marks + int(np.count_nonzero(stored == NEWLINE)), most)
    table = Table(
        np.empty(len(stored), np.uint8),
        np.zeros(rows + 1, np.int32),
        np.zeros(rows + 1, np.int32),
        np.empty(rows, np.bool_),
        np.empty(min(marks, limits.SEGMENT_BYTES), np.int32),
        np.empty(min(marks, limits.SEGMENT_BYTES), np.int32),
    )
    rows = _parse_rows(stored, *table)
    size, gaps = table.starts[rows], table.first_gap[rows]
    if size > limits.SEGMENT_BYTES:
        raise DamagedError("its text is longer than a segment")
    return Table(
        table.text[:size],
        table.starts[: rows + 1],
        table.first_gap[: rows + 1],
        table.closes[:rows],
        table.gap_at[:gaps],
        table.gap_kind[:gaps],
    )


@checked_kernel
def _parse_rows(
    stored: Bytes, text: Bytes, starts: Ints, first_gap: Ints, closes: Flags, gap_at: Ints, gap_kind: Ints
) -> int:
    i = size = rows = gaps = 0
    newline = -1
    while i < len(stored):
        if newline < i:
            newline = find(stored, NEWLINE, i, len(stored))
        mark = find_within(stored, ESCAPE, END, i, newline)
        byte = stored[mark]
        size, i = copy(text, size, stored, i, mark + 1 if byte == NEWLINE else mark), mark + 1
        if byte == ESCAPE:
            if stored[i] > END - ESCAPE:
                raise IndexError
            text[size] = ESCAPE + stored[i]
            size, i = size + 1, i + 1
        elif byte == SLOT:
            gap_at[gaps], gap_kind[gaps] = size, ((stored[i] - 0x80) * COLUMN_BASE + stored[i + 1] - 0x80) % COLUMNS
            gaps, i = gaps + 1, i + 2
        elif DIGIT <= byte <= BLANK:
            follows_digit = gaps > first_gap[rows] and stored[mark - 1] != BLANK
            if byte == BLANK and (follows_digit or stored[i] not in (DIGIT, BLANK)):  # blanks only pad a number
                raise IndexError
            text[size] = SPACE if byte == BLANK else ZERO
            gap_at[gaps], gap_kind[gaps] = size, COLUMNS + byte
            size, gaps = size + 1, gaps + 1
        else:
            closes[rows] = byte != MORE
            rows += 1
            starts[rows], first_gap[rows] = size, gaps
    return rows
