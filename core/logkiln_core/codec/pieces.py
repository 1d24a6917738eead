"""Records are cut at each progress update, and a leading timestamp is set apart, so that the rest repeats."""

from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.codec.intern import Seen, is_span, number_of
from logkiln_core.kernels.jit import Bytes, Ints, inner, kernel
from logkiln_core.kernels.memory import find
from logkiln_core.records import NEWLINE, SPACE, is_digit, leading_clock, skip_digits

RETURN = ord("\r")
MAX_DIGITS = 18  # what an int64 always holds
HAS_LEAD, CLOSES = 1, 2


class Pieces(NamedTuple):
    """A piece is a lead, from `start` to `body`, whose number begins at `number`; then a body, which is a line."""

    start: Ints
    number: Ints
    body: Ints
    line: Ints


class Lines(NamedTuple):
    """The distinct bodies, in order of first use. Most pieces are repeats, and need not be looked into again."""

    start: Ints
    end: Ints
    flags: Ints


def cut(text: Bytes, record_ends: Ints) -> tuple[Pieces, Lines]:
    room = min(limits.SEGMENT_PIECES, len(text))
    pieces, seen, flags = Pieces(*np.empty((4, room), np.int32)), Seen.up_to(room), np.empty(room, np.int32)
    count = _cut_records(text, record_ends, pieces, seen, flags)
    starts, ends = map(np.copy, seen.spans())  # so that the hash table can go
    return Pieces(*(field[:count] for field in pieces)), Lines(starts, ends, flags[: len(starts)])


@inner
def _elapsed_time(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """The span of the padded number in a lead such as `[   12s]`, `[ 3.14]` or `#7 0.52`; or an empty span."""
    number = start + 1
    if text[start] == ord("#"):
        number = skip_digits(text, number, end) + 1
        if number == start + 2 or number > end or text[number - 1] != SPACE:
            return start, start
    elif text[start] != ord("["):
        return start, start
    digits = number
    while digits < end and text[digits] == SPACE:
        digits += 1
    stop = skip_digits(text, digits, end)
    if digits < stop < end - 1 and text[stop] == ord(".") and skip_digits(text, stop + 1, end) > stop + 1:
        return number, skip_digits(text, stop + 1, end)
    return (number, stop) if digits < stop < end and text[stop] == ord("s") else (start, start)


@inner
def _is_dotted(text: Bytes, at: int, start: int, end: int) -> bool:
    """Whether text[at] is a dot between digits. Search relies on versions and addresses staying whole."""
    return bool(start < at < end - 1 and text[at] == ord(".") and is_digit(text[at - 1]) and is_digit(text[at + 1]))


@inner
def _update_end(text: Bytes, start: int, end: int) -> int:
    """The end of the first `\\r` update of text[start:end]. The line ending stays with the last update."""
    at = find(text, RETURN, start, end)
    while at < end and text[at] == RETURN:
        at += 1
    return end if at == end or text[at] == NEWLINE else at


@inner
def _lead(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Where the number of the piece's lead begins and ends; or twice `start`."""
    number, body = _elapsed_time(text, start, end)
    if number == body:
        number, body = leading_clock(text, start, end)
    if body - number > MAX_DIGITS or _is_dotted(text, number - 1, start, end) or _is_dotted(text, body, start, end):
        return start, start
    return number, body


@kernel
def _cut_records(text: Bytes, record_ends: Ints, pieces: Pieces, seen: Seen, flags: Ints) -> int:
    start = count = line = 0
    for record in range(len(record_ends)):
        record_end = record_ends[record]
        while start < record_end:
            has_room = count + len(record_ends) - record < len(flags)
            end = _update_end(text, start, record_end) if has_room else record_end
            number, body = _lead(text, start, end)
            kind = HAS_LEAD * (body > start) + CLOSES * (end == record_end)
            # A build mostly replays an earlier one, so the next line in order of first use is tried before hashing.
            line += 1
            if line >= seen.sizes[0] or flags[line] != kind or not is_span(seen, line, text, body, end):
                line, _ = number_of(seen, text, body, end, kind)
                flags[line] = kind
            pieces.start[count], pieces.number[count], pieces.body[count] = start, number, body
            pieces.line[count] = line
            start, count = end, count + 1
    return count
