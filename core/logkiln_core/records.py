"""Where records end: at each newline, and before each timestamp of a line that has lost its newlines."""

import numpy as np

from logkiln_core import limits
from logkiln_core.kernels.jit import Bytes, Ints, inner, kernel
from logkiln_core.kernels.memory import compare, find, find_within

NEWLINE, SPACE, COLON, ZERO = b"\n :0"
CLOCK_REACH = 48  # a leading timestamp's time of day starts within this many bytes
RUN_ON_STAMPS = 8  # fewer timestamps than this are a line that mentions times
SHORTEST_STAMP = len(" 0:00:00")


def record_ends(text: Bytes, ends: Ints, newlines: int) -> Ints:
    """The end of each record in the logs that end at `ends`, which have at most so many newlines."""
    lines = newlines + len(ends)
    out = np.empty(min(lines + len(text) // SHORTEST_STAMP, limits.SEGMENT_PIECES), np.int32)
    return out[: _find_record_ends(text, ends, len(out) - lines, out)]


@inner
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= ZERO + 9


@inner
def find_digit(text: Bytes, at: int, end: int) -> int:
    return find_within(text, ZERO, ZERO + 9, at, end)


@inner
def skip_digits(text: Bytes, at: int, end: int) -> int:
    while at < end and is_digit(text[at]):
        at += 1
    return at


@inner
def is_sixtieth(text: Bytes, at: int, end: int) -> bool:
    """Whether text[at:] opens with `:00` to `:59`."""
    return bool(at + 2 < end and text[at] == COLON and ZERO <= text[at + 1] <= ZERO + 5 and is_digit(text[at + 2]))


@inner
def leading_clock(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """The span of the first `H:MM:SS`, with any fraction, near the start of a line; empty if there is none."""
    reach = min(end, start + CLOCK_REACH)
    colon = find(text, COLON, start, reach)
    while colon < reach:
        if colon > start and is_digit(text[colon - 1]) and is_sixtieth(text, colon, end):
            stop = colon + 6
            if is_sixtieth(text, colon + 3, end) and skip_digits(text, stop, end) == stop:
                if stop + 1 < end and text[stop] in (ord("."), ord(",")) and is_digit(text[stop + 1]):
                    stop = skip_digits(text, stop + 1, end)
                while colon > start and is_digit(text[colon - 1]):
                    colon -= 1
                return colon, stop
        colon = find(text, COLON, colon + 1, reach)
    return start, start


@inner
def _next_stamp(text: Bytes, model: int, length: int, colon: int, after: int, end: int) -> int:
    """The next place that follows a space and reads like text[model:][:length], digits aside; or `end`."""
    last = end - length + colon + 1
    at = find(text, COLON, min(after + 1 + colon, last), last)
    while at < last:
        stamp, same = at - colon, 0
        while same < length and (
            text[stamp + same] == text[model + same] or (is_digit(text[stamp + same]) and is_digit(text[model + same]))
        ):
            same += 1
        if same == length and text[stamp - 1] == SPACE:
            return stamp
        at = find(text, COLON, at + 1, last)
    return end


@inner
def _split_run_on(text: Bytes, start: int, end: int, out: Ints) -> int:
    """Note the places where a line runs on into further records, and return how many there are."""
    clock, stop = leading_clock(text, start, end)
    if clock == stop:
        return 0
    length, colon = stop - start, find(text, COLON, clock, stop) - start
    found, latest = 0, start
    stamp = _next_stamp(text, start, length, colon, stop, end)
    while stamp < end and found < len(out):
        following = _next_stamp(text, start, length, colon, stamp + length, end)
        # A time that a record merely mentions lies before the last stamp or beyond the next.
        beyond = following < end and compare(text, latest, following, length) <= 0 < compare(
            text, stamp, following, length
        )
        if compare(text, latest, stamp, length) <= 0 and not beyond:
            out[found] = latest = stamp
            found += 1
        stamp = following
    return found if found >= RUN_ON_STAMPS else 0


@kernel
def _find_record_ends(text: Bytes, log_ends: Ints, spare: int, out: Ints) -> int:
    start = count = 0
    for log in range(len(log_ends)):
        log_end = log_ends[log]
        while start < log_end:
            end = min(find(text, NEWLINE, start, log_end) + 1, log_end)
            if end - start > RUN_ON_STAMPS * SHORTEST_STAMP:
                found = _split_run_on(text, start, end, out[count : count + spare])
                count, spare = count + found, spare - found
            out[count] = start = end
            count += 1
    return count
