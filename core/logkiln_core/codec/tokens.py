"""A word that holds a digit is a token. What a line has besides its tokens is its shape.

A token never splits a run of letters and digits. Search relies on that.
"""

import string
from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.codec.pieces import MAX_DIGITS, Lines
from logkiln_core.kernels.jit import Bytes, Ints, Longs, inner, kernel
from logkiln_core.kernels.memory import hash_span, mix
from logkiln_core.records import COLON, SPACE, find_digit, is_digit, is_sixtieth, skip_digits

IS_WORD = np.isin(np.arange(256), list((string.ascii_letters + string.digits).encode()))
IS_JOINED = IS_WORD | np.isin(np.arange(256), list(b".-,:"))
IS_HEX = np.isin(np.arange(256), list(b"0123456789abcdef"))
ESC, DOT, DASH, COMMA = b"\x1b.-,"


class Tokens(NamedTuple):
    """A token's number runs from `number` to `number_end`, padding included; a version or a digest has none."""

    first: Ints  # line n has tokens first[n] to first[n + 1]
    start: Ints
    number: Ints
    number_end: Ints
    end: Ints
    hash: Ints


def tokenize(text: Bytes, lines: Lines) -> tuple[Tokens, Longs]:
    """The tokens, and a hash of each line's shape."""
    first, shapes = np.zeros(len(lines.start) + 1, np.int32), np.empty(len(lines.start), np.int64)
    fields = np.empty((5, min(limits.SEGMENT_PARAMETERS, len(text))), np.int32)
    _find_tokens(text, lines, Tokens(first, *fields), shapes)
    return Tokens(first, *fields[:, : first[-1]]), shapes


@inner
def _word_end(text: Bytes, at: int, end: int) -> int:
    while at < end and IS_WORD[text[at]]:
        at += 1
    return at


@inner
def _is_uuid(text: Bytes, start: int, end: int) -> bool:
    if start + 36 > end or text[start + 8] != DASH or _word_end(text, start + 36, end) != start + 36:
        return False
    for i in range(36):  # noqa: SIM110
        if not (text[start + i] == DASH if i in (8, 13, 18, 23) else IS_HEX[text[start + i]]):
            return False
    return True


@inner
def _token_end(text: Bytes, start: int, end: int) -> int:
    """Words joined by punctuation between digits are one token: a version, a date, a time."""
    at = _word_end(text, start, end)
    if at == start + 8 and _is_uuid(text, start, end):
        at = start + 36
    while at + 1 < end and text[at] in (DOT, DASH, COMMA, COLON) and is_digit(text[at - 1]) and is_digit(text[at + 1]):
        at = _word_end(text, at + 1, end)
    return at


@inner
def _number_end(text: Bytes, digits: int, end: int) -> int:
    """The end of the integer, decimal or time at `digits`; or `digits` if the token is more than one number."""
    at = skip_digits(text, digits, end)
    while is_sixtieth(text, at, end) and skip_digits(text, at + 1, end) == at + 3:
        at += 3
    while at + 1 < end and text[at] == COMMA and skip_digits(text, at + 1, end) == at + 4:
        at += 4
    if at + 1 < end and text[at] in (DOT, COMMA):
        at = skip_digits(text, at + 1, end)
    for i in range(at, end):
        if is_digit(text[i]):
            return digits
    return at if at - digits <= MAX_DIGITS else digits


@inner
def _unit_end(text: Bytes, at: int, end: int) -> int:
    """Take in a following ` kB` or ` ms`, since the unit changes with the number."""
    if at + 1 >= end or text[at] != SPACE or is_digit(text[at + 1]):
        return at
    stop = _word_end(text, at + 1, min(end, at + 5))
    return stop if stop - at <= 4 and text[stop - 1] in (ord("B"), ord("s")) and not is_digit(text[stop - 2]) else at


@inner
def _colour_end(text: Bytes, at: int, end: int) -> int:
    at = _token_end(text, at, end)
    while at < end and text[at] == ord(";"):
        at = _token_end(text, at + 1, end)
    return at


@inner
def _token_at(text: Bytes, literal: int, start: int, number: int, end: int) -> tuple[int, int, int, int]:
    """The token of the word at `start`, whose first digit is at `number`. It begins no earlier than `literal`."""
    at = skip_digits(text, number, end)
    number_end = at
    if at - number > MAX_DIGITS or (at < end and IS_JOINED[text[at]]):
        at = _token_end(text, start, end)
        number_end = _number_end(text, number, at)
    if number_end == number:
        return start, start, start, at
    if number_end == at:
        at = _unit_end(text, at, end)
    while number == start > literal + 1 and number_end - start < MAX_DIGITS:
        if text[start - 1] != SPACE or text[start - 2] != SPACE:
            break
        number = start = start - 1
    return start, number, number_end, at


@kernel
def _find_tokens(text: Bytes, lines: Lines, tokens: Tokens, shapes: Longs) -> None:
    count = 0
    for line in range(len(shapes)):
        at = literal = lines.start[line]
        end, shape = lines.end[line], lines.flags[line]
        while count < len(tokens.start):
            start = digit = find_digit(text, at, end)
            if digit == end:
                break
            while start > literal and IS_WORD[text[start - 1]]:
                start -= 1
            if start >= literal + 2 and text[start - 2] == ESC:
                at = _colour_end(text, digit, end)
                continue
            start, tokens.number[count], tokens.number_end[count], at = _token_at(text, literal, start, digit, end)
            tokens.start[count], tokens.end[count], tokens.hash[count] = start, at, hash_span(text, start, at)
            shape = mix(shape, hash_span(text, literal, start))
            literal, count = at, count + 1
        tokens.first[line + 1], shapes[line] = count, mix(shape, hash_span(text, literal, end))
