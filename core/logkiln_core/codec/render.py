"""Writes records out from their templates and parameters."""

import numpy as np

from logkiln_core.codec.decode import Decoded
from logkiln_core.codec.table import BLANK, COLUMNS, SIXTH, Table
from logkiln_core.kernels.jit import Bytes, Ints, Longs, checked_inner, checked_kernel
from logkiln_core.kernels.memory import copy
from logkiln_core.records import NEWLINE, ZERO


def render(decoded: Decoded, records: Ints, most: int, as_lines: bool) -> tuple[Bytes, Longs]:
    """The text of the records, and where each starts. Text of more than `most` bytes raises IndexError."""
    out, starts = np.empty(most, np.uint8), np.zeros(len(records) + 1, np.int64)
    _render_records(decoded, records, as_lines, out, starts)
    return out[: starts[-1]], starts


@checked_inner
def _put_parameter(out: Bytes, at: int, rows: Table, form: int, number: int) -> int:
    """Copy the form, fill its places from the right, and open it up for any digits that are left."""
    end = copy(out, at, rows.text, rows.starts[form], rows.starts[form + 1])
    shift, place, rest = at - rows.starts[form], end, np.uint64(number)
    for gap in range(rows.first_gap[form + 1] - 1, rows.first_gap[form] - 1, -1):
        place, kind = rows.gap_at[gap] + shift, rows.gap_kind[gap] - COLUMNS
        if kind == SIXTH:
            out[place], rest = np.uint64(ZERO) + rest % np.uint64(6), rest // np.uint64(6)
        elif rest or kind != BLANK:
            if kind == BLANK and gap == rows.first_gap[form]:  # a form is padded for all of its numbers, or for none
                raise IndexError
            out[place], rest = np.uint64(ZERO) + rest % np.uint64(10), rest // np.uint64(10)
    while rest:
        end = copy(out, place + 1, out, place, end)
        out[place], rest = np.uint64(ZERO) + rest % np.uint64(10), rest // np.uint64(10)
    return end


@checked_kernel
def _render_records(decoded: Decoded, records: Ints, as_lines: bool, out: Bytes, starts: Longs) -> None:
    rows, at = decoded.rows, 0
    for i, record in enumerate(records):
        parameter = decoded.first_parameter[record]
        for piece in range(decoded.first_piece[record], decoded.first_piece[record + 1]):
            template = decoded.templates[piece]
            literal = rows.starts[template]
            for gap in range(rows.first_gap[template], rows.first_gap[template + 1]):
                at = copy(out, at, rows.text, literal, rows.gap_at[gap])
                at = _put_parameter(out, at, rows, decoded.forms[parameter], decoded.numbers[parameter])
                literal, parameter = rows.gap_at[gap], parameter + 1
            at = copy(out, at, rows.text, literal, rows.starts[template + 1])
        if as_lines and (at == starts[i] or out[at - 1] != NEWLINE):
            out[at] = NEWLINE
            at += 1
        starts[i + 1] = at
