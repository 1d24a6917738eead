"""Writes each line as a template, and each parameter as a form with a number."""

from typing import NamedTuple

import numpy as np

from logkiln_core.codec.intern import intern
from logkiln_core.codec.pieces import CLOSES, HAS_LEAD
from logkiln_core.codec.table import BLANK, DIGIT, END, MORE, SIXTH, put_literal, put_slot
from logkiln_core.codec.tokens import Lines, Tokens
from logkiln_core.codec.volatility import FOLDED, LEAD_COLUMN
from logkiln_core.jit import Bytes, Ints, Longs, tight_kernel
from logkiln_core.memory import copy
from logkiln_core.records import COLON, NEWLINE, SPACE, ZERO, is_digit


class Rows(NamedTuple):
    """Distinct rows, numbered in order of first use."""

    text: Bytes
    start: Ints
    end: Ints

    def joined(self, order: Ints | None = None) -> Bytes:
        start, end = (self.start, self.end) if order is None else (self.start[order], self.end[order])
        out = np.empty(np.sum(end - start), np.uint8)
        _join(self.text, start, end, out)
        return out


def write_templates(text: Bytes, lines: Lines, tokens: Tokens, columns: Ints, has_marks: bool) -> tuple[Ints, Rows]:
    """The template number of each line, and the templates."""
    room = np.sum(lines.end - lines.start) * (1 + has_marks) + 4 * len(lines.start) + 2 * len(columns)
    out, bounds = np.empty(room, np.uint8), np.zeros(len(lines.start) + 1, np.int32)
    _write_templates(text, lines, tokens, columns, has_marks, out, bounds)
    return _distinct(out, bounds)


def write_forms(text: Bytes, tokens: Tokens, has_marks: bool) -> tuple[Ints, Longs, Rows]:
    """The form number and the number of each token, and the forms."""
    count = len(tokens.start)
    out = np.empty(np.sum(tokens.end - tokens.start) * (1 + has_marks) + count, np.uint8)
    bounds, numbers = np.zeros(count + 1, np.int32), np.empty(count, np.int64)
    _write_forms(text, tokens, has_marks, out, bounds, numbers)
    form_of_token, forms = _distinct(out, bounds)
    return form_of_token, numbers, forms


def _distinct(text: Bytes, bounds: Ints) -> tuple[Ints, Rows]:
    numbers, firsts = intern(text, bounds[:-1], bounds[1:])
    return numbers, Rows(text, bounds[firsts], bounds[firsts + 1])


@tight_kernel
def _join(text: Bytes, starts: Ints, ends: Ints, out: Bytes) -> None:
    at = 0
    for row in range(len(starts)):
        at = copy(out, at, text, starts[row], ends[row])


@tight_kernel
def _write_templates(
    text: Bytes, lines: Lines, tokens: Tokens, columns: Ints, has_marks: bool, out: Bytes, bounds: Ints
) -> None:
    at = 0
    for line in range(len(lines.start)):
        literal, end = lines.start[line], lines.end[line]
        if lines.flags[line] & HAS_LEAD:
            at = put_slot(out, at, LEAD_COLUMN)
        for token in range(lines.first_token[line], lines.first_token[line + 1]):
            if columns[token] != FOLDED:
                at = put_literal(out, at, text, literal, tokens.start[token], has_marks)
                at = put_slot(out, at, columns[token])
                literal = tokens.end[token]
        at = put_literal(out, at, text, literal, end, has_marks)
        if text[end - 1] != NEWLINE:
            out[at] = END if lines.flags[line] & CLOSES else MORE
            at += 1
        bounds[line + 1] = at


@tight_kernel
def _put_picture(out: Bytes, at: int, text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Write the places of the number at text[start:end], and return the next place and the number's value.

    Leading digits are left out unless zeros or spaces fix the width, so that 9.5 and 123.5 share a form.
    """
    units = start
    while units + 1 < end and (text[units] == SPACE or is_digit(text[units + 1])):
        units += 1
    is_fixed = text[start] == ZERO or (units + 1 < end and text[units + 1] == COLON)
    value = 0
    for i in range(start, end):
        mark = text[i]
        if i < units and text[start] == SPACE:
            mark = BLANK
        elif is_digit(text[i]):
            mark = SIXTH if i > units and text[i - 1] == COLON else DIGIT
        if is_digit(text[i]):
            value = value * (6 if mark == SIXTH else 10) + text[i] - ZERO
            if mark == BLANK and value == 0:
                mark = DIGIT
        if i >= units or is_fixed or text[start] == SPACE:
            out[at] = mark
            at += 1
    return at, value


@tight_kernel
def _write_forms(text: Bytes, tokens: Tokens, has_marks: bool, out: Bytes, bounds: Ints, numbers: Longs) -> None:
    at = 0
    for token in range(len(numbers)):
        at = put_literal(out, at, text, tokens.start[token], tokens.number[token], has_marks)
        at, numbers[token] = _put_picture(out, at, text, tokens.number[token], tokens.number_end[token])
        at = put_literal(out, at, text, tokens.number_end[token], tokens.end[token], has_marks)
        out[at] = END
        bounds[token + 1] = at = at + 1
