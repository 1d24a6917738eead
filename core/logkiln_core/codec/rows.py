"""Writes each line as a template, and each parameter as a form with a number."""

from typing import NamedTuple

import numpy as np

from logkiln_core.codec.intern import Seen, number_of
from logkiln_core.codec.pieces import CLOSES, HAS_LEAD, Lines, Pieces
from logkiln_core.codec.table import BLANK, DIGIT, END, MORE, SIXTH, put_literal, put_slot
from logkiln_core.codec.tokens import Tokens
from logkiln_core.codec.volatility import FOLDED, LEAD_COLUMN
from logkiln_core.kernels.jit import Bytes, Ints, Longs, inner, kernel
from logkiln_core.kernels.memory import copy
from logkiln_core.records import COLON, NEWLINE, SPACE, ZERO, is_digit

NO_NUMBER = -1


class Rows(NamedTuple):
    text: Bytes
    start: Ints
    end: Ints

    def joined(self, order: Ints) -> Bytes:
        start, end = self.start[order], self.end[order]
        out = np.empty(np.sum(end - start), np.uint8)
        _join(self.text, start, end, out)
        return out


def write_templates(text: Bytes, lines: Lines, tokens: Tokens, columns: Ints, has_marks: bool) -> tuple[Ints, Rows]:
    """The template of each line, and the templates in order of first use."""
    count = len(lines.start)
    out = np.empty(np.sum(lines.end - lines.start) * (1 + has_marks) + 4 * count + 2 * len(columns), np.uint8)
    templates, seen = np.empty(count, np.int32), Seen.up_to(count)
    _write_templates(text, lines, tokens, columns, has_marks, seen, out, templates)
    starts, ends = seen.spans()
    return templates, Rows(out[: ends.max(initial=0)], starts.copy(), ends.copy())


def write_parameters(
    text: Bytes, pieces: Pieces, tokens: Tokens, columns: Ints, has_marks: bool, count: int
) -> tuple[Ints, Longs, Rows]:
    """The form and the number of each parameter in the order of the text, and the forms."""
    out, seen = np.empty(len(text) * (1 + has_marks) + count, np.uint8), Seen.up_to(count)
    forms, numbers, earlier = np.empty(count, np.int32), np.empty(count, np.int64), np.zeros_like(tokens.first)
    _write_parameters(text, pieces, tokens, columns, has_marks, seen, out, earlier, forms, numbers)
    return forms, numbers, Rows(out, *map(np.copy, seen.spans()))


@kernel
def _join(text: Bytes, starts: Ints, ends: Ints, out: Bytes) -> None:
    at = 0
    for row in range(len(starts)):
        at = copy(out, at, text, starts[row], ends[row])


@kernel
def _write_templates(
    text: Bytes, lines: Lines, tokens: Tokens, columns: Ints, has_marks: bool, seen: Seen, out: Bytes, templates: Ints
) -> None:
    size = 0
    for line in range(len(lines.start)):
        at, literal, end = size, lines.start[line], lines.end[line]
        if lines.flags[line] & HAS_LEAD:
            at = put_slot(out, at, LEAD_COLUMN)
        for token in range(tokens.first[line], tokens.first[line + 1]):
            if columns[token] != FOLDED:
                at = put_literal(out, at, text, literal, tokens.start[token], has_marks)
                at, literal = put_slot(out, at, columns[token]), tokens.end[token]
        at = put_literal(out, at, text, literal, end, has_marks)
        if text[end - 1] != NEWLINE:
            out[at] = END if lines.flags[line] & CLOSES else MORE
            at += 1
        templates[line], is_new = number_of(seen, out, size, at, 0)
        size = at if is_new else size


@inner
def _put_picture(out: Bytes, at: int, text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Write the places of the number at text[start:end], and return the next place and the number's value.

    Leading digits are left out unless zeros or spaces fix the width, so that 9.5 and 123.5 share a form.
    """
    units, value = start, 0
    while units + 1 < end and (text[units] == SPACE or is_digit(text[units + 1])):
        value = value * 10 + (text[units] & 15)  # a space counts as 0
        units += 1
    if text[start] in (SPACE, ZERO) or (units + 1 < end and text[units + 1] == COLON):
        is_padded = text[start] == SPACE
        for i in range(start, units):
            is_padded &= text[i] != ZERO or text[i - 1] != SPACE
            out[at] = BLANK if is_padded else DIGIT
            at += 1
    for i in range(units, end):
        out[at] = text[i]
        if is_digit(text[i]):
            is_sixth = i > units and text[i - 1] == COLON
            out[at], value = SIXTH if is_sixth else DIGIT, value * (6 if is_sixth else 10) + (text[i] & 15)
        at += 1
    return at, value if start < end else NO_NUMBER


@inner
def _parameter(
    text: Bytes, span: tuple[int, int, int, int], has_marks: bool, seen: Seen, out: Bytes
) -> tuple[int, int]:
    """The form and the number of a token or a lead."""
    start, number, number_end, end = span
    size = seen.end[seen.sizes[0] - 1] if seen.sizes[0] else 0
    at = put_literal(out, size, text, start, number, has_marks)
    at, value = _put_picture(out, at, text, number, number_end)
    at = put_literal(out, at, text, number_end, end, has_marks)
    out[at] = END
    return number_of(seen, out, size, at + 1, 0)[0], value


@kernel
def _write_parameters(
    text: Bytes,
    pieces: Pieces,
    tokens: Tokens,
    columns: Ints,
    has_marks: bool,
    seen: Seen,
    out: Bytes,
    earlier: Ints,
    forms: Ints,
    numbers: Longs,
) -> None:
    """`earlier` notes where the parameters of each line first went, so that a repeated line copies them."""
    at = known = 0
    for piece, line in enumerate(pieces.line):
        if pieces.start[piece] < pieces.body[piece]:
            span = pieces.start[piece], pieces.number[piece], pieces.body[piece], pieces.body[piece]
            forms[at], numbers[at] = _parameter(text, span, has_marks, seen, out)
            at += 1
        if line == known:
            earlier[line] = at
        source = earlier[line]
        for token in range(tokens.first[line], tokens.first[line + 1]):
            if columns[token] == FOLDED:
                continue
            if line == known:
                span = tokens.start[token], tokens.number[token], tokens.number_end[token], tokens.end[token]
                forms[at], numbers[at] = _parameter(text, span, has_marks, seen, out)
            else:
                forms[at], numbers[at] = forms[source], numbers[source]
            at, source = at + 1, source + 1
        known = max(known, line + 1)
