"""Cuts visible text into words, marks and values.

A run of letters and digits that holds a digit is opaque here: nothing depends on its length or its content.
"""

from functools import reduce
from itertools import count
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np

from logkiln_core.kernels.jit import Bytes, Ints, Longs, inner, kernel

# Kinds of token. From VALUE on they are parameters; the finer kinds serve to find times.
MARK, WORD, UNIT, ZONE, CALENDAR, VALUE, NUMBER, MINUTE, DATE, CLOCK = range(10)
# Columns of a token's row.
START, END, KIND = range(3)

_MOST_TOKENS = 256  # of one record; the rest of it is one value
_LONGEST_WORD = 120  # anything longer is data
_LONGEST_LINK = 64

# What a byte can be. A name is a chain of runs of letters and digits, joined by links of punctuation.
_LETTER, _DIGIT, _NOT_HEX, _LINK, _SLASH, _DOT, _DASH, _COLON, _COMMA, _AT, _QUERY, _TAIL = (1 << n for n in range(12))
_RUN = _LETTER | _DIGIT
_SPACE, _PERCENT, _STAR, _LESS, _MORE, _OPEN, _CLOSE, _CAPITAL_A, _CAPITAL_Z = b" %*<>[]AZ"
_SYMBOL_LEAD = 0xE2  # in UTF-8, starts quotation marks, arrows and box drawing


def _byte_classes() -> Longs:
    classes = np.zeros(256, np.int64)
    classes[0x80:] = _LETTER | _NOT_HEX
    classes[_SYMBOL_LEAD] = 0
    for characters, flags in (
        (ascii_lowercase + ascii_uppercase, _LETTER | _NOT_HEX),
        ("abcdefABCDEF", _LETTER),
        (digits, _DIGIT),
        ("~%$#", _LINK),
        ("_+", _LINK | _TAIL),  # these can also end a name: __init__, g++
        ("/\\", _LINK | _SLASH),
        (".", _LINK | _DOT),
        ("-", _LINK | _DASH),
        (":", _LINK | _COLON),
        (",", _LINK | _COMMA),
        ("@", _LINK | _AT),
        ("?=&*", _LINK | _QUERY),
    ):
        classes[list(characters.encode())] = flags
    return classes


def _short_words() -> tuple[Longs, Longs]:
    """The words that belong to a number beside them, each packed in an integer, as a hash table; and their kinds."""
    words = {
        CALENDAR: "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun",
        ZONE: "AM PM UTC GMT CET CEST EET EEST BST IST JST EST EDT CST CDT MST MDT PST PDT",
        UNIT: "B kB KB MB GB TB KiB MiB GiB TiB kb mb gb byte bytes Bytes k K M G "
        "ns us ms s sec secs second seconds min mins minute minutes h hour hours",
    }
    kinds = {int.from_bytes(word.encode()): kind for kind, some in words.items() for word in some.split()}
    size = next(size for size in count(len(kinds)) if len({word % size for word in kinds}) == len(kinds))
    table = np.zeros((2, size), np.int64)
    for word, kind in kinds.items():
        table[:, word % size] = word, kind
    return table[0], table[1]


_CLASSES = _byte_classes()
_SHORT_WORDS, _SHORT_KINDS = _short_words()
_SHORT_SLOTS = len(_SHORT_WORDS)
# Spelled out, and not taken from the redactor, since one more word here would change ids.
_REDACTION_KINDS = b"redacted", b"dir", b"email", b"host", b"ip", b"mac", b"name", b"tmp", b"user"
_REDACTION_WORDS = np.array([reduce(lambda packed, byte: packed << 7 | byte, word, 0) for word in _REDACTION_KINDS])


class Tokens(NamedTuple):
    """The tokens of many records: those of record `n` are `rows[offsets[n] : offsets[n + 1]]`."""

    text: Bytes
    rows: Ints
    offsets: Longs


def tokenize(text: Bytes, offsets: Longs) -> Tokens:
    room = np.minimum(np.diff(offsets), _MOST_TOKENS).sum()
    rows, row_offsets = np.empty((room, 3), np.int32), np.zeros(len(offsets), np.int64)
    _tokenize(text, offsets, rows, row_offsets)
    return Tokens(text, rows[: row_offsets[-1]], row_offsets)


@kernel
def _tokenize(text: Bytes, offsets: Longs, rows: Ints, row_offsets: Longs) -> None:
    for record in range(len(offsets) - 1):
        at, end = offsets[record], offsets[record + 1]
        row = row_offsets[record]
        last_row = row + _MOST_TOKENS - 1
        while at < end:
            if text[at] <= _SPACE:
                at += 1
                continue
            stop, kind = _name(text, at, end) if row < last_row else (end, VALUE)
            if stop == at:
                stop, kind = _mark_end(text, at, end), MARK
            rows[row, START], rows[row, END], rows[row, KIND] = at, stop, kind
            at, row = stop, row + 1
        row_offsets[record + 1] = row


@inner
def _class(text: Bytes, at: int) -> int:
    return int(_CLASSES[text[np.uint64(at)]])


@inner
def _name(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """The end and the kind of the name at `start`. It is empty if a mark is there."""
    stop = last_run = start
    seen = before = known = runs = colons = dashes = 0
    while True:
        at, link = stop, 0
        while at < min(end, stop + _LONGEST_LINK) and _class(text, at) & _LINK:
            link |= _class(text, at)
            at += 1
        run_start, run = at, 0
        while at < end and _class(text, at) & _RUN:
            run |= _class(text, at)
            at += 1
        if not run and at < end and text[at] in (_LESS, _OPEN):
            at, run = _placeholder_end(text, at, end), _DIGIT
        if at == run_start or not _joins(seen, before, link, run_start - stop, run):
            break
        if run & _DIGIT or (not run & _NOT_HEX and at - run_start > 6):
            run = _DIGIT
        else:
            kind = _short_kind(text, run_start, at)
            known = known if runs else kind
            run = 0 if kind == CALENDAR else run
        if runs and not (run | before) & _LETTER:
            colons += link == _LINK | _COLON
            dashes += link == _LINK | _DASH or link == _LINK | _SLASH
        seen |= run | (link if runs else link & _SLASH)
        stop, last_run, before, runs = at, run_start, run, runs + 1
    if not runs:
        return start, MARK
    while stop < end and (_class(text, stop) & (_SLASH | _TAIL) or (text[stop] == _PERCENT and before == _DIGIT)):
        seen |= _class(text, stop) & _SLASH
        stop += 1
    if seen & _DIGIT and not seen & _LETTER:
        return stop, _numeric_kind(runs, colons, dashes)
    if known and (runs == 1 or (known == UNIT and runs == 2 and seen & _SLASH and not seen & _DIGIT)):
        return stop, known
    # A dotted name is a file, a host or a module, unless it ends as a class or a constant does.
    capital = _CAPITAL_A <= text[last_run] <= _CAPITAL_Z
    initials = capital and stop - start == 3  # I/O, N/A
    if seen & (_DIGIT | _AT) or (seen & _SLASH and not initials) or (seen & _DOT and not capital):
        return stop, VALUE
    return stop, WORD if stop - start <= _LONGEST_WORD else VALUE


@inner
def _joins(seen: int, before: int, link: int, width: int, run: int) -> bool:
    """Whether a name goes on over a link. `seen` is all that it holds so far, and `before` its last run."""
    if link & _COMMA:  # 1,024
        return width == 1 and before == _DIGIT and run & _DIGIT != 0
    if link & _QUERY:
        return seen & _SLASH != 0
    if link & _SLASH:
        return seen != 0 or not link & _COLON
    if link & _COLON:  # host.example:80 and fe:80:1a, but not port:80
        return width <= 2 and seen != 0 and (seen & (_DIGIT | _SLASH | _DOT) != 0 or not seen & _NOT_HEX)
    if seen & _SLASH:  # a path can hold nearly anything, but a row of dots after it is padding
        return width <= 3 or link != _LINK | _DOT
    return width <= 2 or (seen != 0 and (link & _TAIL != 0 or (width == 3 and link == _LINK | _DASH)))


@inner
def _numeric_kind(runs: int, colons: int, dashes: int) -> int:
    if colons >= 2 or (colons == 1 and dashes == 2):
        return CLOCK
    if runs == 3 and dashes == 2:
        return DATE
    if runs == 2 and colons:
        return MINUTE
    return VALUE if dashes else NUMBER


@inner
def _short_kind(text: Bytes, start: int, end: int) -> int:
    """The kind of a run of letters that is one of the short words, else 0."""
    if end - start > 7:
        return 0
    packed = 0
    for at in range(start, end):
        packed = packed << 8 | text[np.uint64(at)]
    slot = np.uint64(packed) % np.uint64(_SHORT_SLOTS)
    return _SHORT_KINDS[slot] if _SHORT_WORDS[slot] == packed else 0


@inner
def _placeholder_end(text: Bytes, start: int, end: int) -> int:
    """The end of the `<*>`, the `[user-3fa9c1d2e4b7]` or the `[redacted-token]` at `start`, else `start`."""
    if text[start] == _LESS:
        return start + 3 if start + 2 < end and text[start + 1] == _STAR and text[start + 2] == _MORE else start
    at, word = start + 1, 0
    while at < min(end, start + 9) and _class(text, at) & _LETTER:
        at, word = at + 1, word << 7 | text[at] & 127
    is_known = False
    for known in _REDACTION_WORDS:
        is_known |= word == known
    if not (is_known and at < end and _class(text, at) & _DASH):
        return start
    while at < end and _class(text, at) & (_RUN | _DASH):
        at += 1
    return at + 1 if at < end and text[at] == _CLOSE else start


@inner
def _mark_end(text: Bytes, start: int, end: int) -> int:
    """A mark is one character, however often it is repeated, or any run of drawing symbols."""
    at = start + 1
    if text[start] == _SYMBOL_LEAD:
        while at < end and (text[at] == _SYMBOL_LEAD or text[at] >> 6 == 2):
            at += 1
    elif text[start] != _LESS:
        while at < end and text[at] == text[start]:
            at += 1
    return at
