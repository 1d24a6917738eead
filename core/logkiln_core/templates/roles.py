"""The role of each token of a template where it stands: quoted, introduced, in an error message or in an aside."""

from typing import NamedTuple

import numpy as np

from logkiln_core.codec.intern import intern
from logkiln_core.kernels.jit import Bytes, Flags, Longs, kernel
from logkiln_core.templates.template import ids_of
from logkiln_core.templates.texts import Texts, long_offsets
from logkiln_core.templates.tokens import END, KIND, START, VALUE, Tokens, tokenize
from logkiln_core.templates.words import (
    COMMON,
    FAILURE,
    FIXED,
    KEYWORD,
    NAME,
    NOUN,
    OPTIONAL,
    PARAMETER,
    PLAIN,
    PREPOSITION,
    SEPARATOR,
    TITLE,
    role_of,
)

_EQUALS, _OPEN, _CLOSE = b"=()"
_IS_QUOTE = np.isin(np.arange(256), list(b"'\"`\xe2"))
_IS_CAPITAL = np.isin(np.arange(256), range(ord("A"), ord("Z") + 1))


class Words(NamedTuple):
    """The tokens of many templates: those of template `n` are from `offsets[n]` to `offsets[n + 1]`."""

    hashes: Longs
    roles: Bytes
    initials: Bytes  # the first byte of each, which is 0 for `==`
    offsets: Longs


def read(templates: Texts) -> Words:
    room = len(templates.text)  # pages that stay untouched cost nothing
    hashes, (roles, initials) = np.empty(room, np.int64), np.empty((2, room), np.uint8)
    sizes, end = [], 0
    for batch in templates.batches():
        tokens = tokenize(*batch)
        start, end = end, end + len(tokens.rows)
        hashes[start:end], roles[start:end], initials[start:end] = _read(tokens)
        sizes.append(np.diff(tokens.offsets))
    return Words(hashes[:end], roles[:end], initials[:end], long_offsets(np.concatenate(sizes)))


def _read(tokens: Tokens) -> tuple[Longs, Bytes, Bytes]:
    starts, ends = tokens.rows[:, START].copy(), tokens.rows[:, END].copy()
    words, firsts = intern(tokens.text, starts, ends)
    vocabulary = Texts.cut(tokens.text, starts[firsts], ends[firsts]).strings()
    alone = np.fromiter(map(role_of, vocabulary), np.uint8, len(vocabulary))[words]
    alone[tokens.rows[:, KIND] >= VALUE] = PARAMETER
    roles = alone.copy()
    initials = tokens.text[starts]
    initials[(initials == _EQUALS) & (ends - starts > 1)] = 0  # `==` follows no key
    quotes = _IS_QUOTE[initials]
    quoted = np.zeros(len(words), np.bool_)
    quoted[1:-1] = quotes[:-2] & (ends[:-2] == starts[1:-1]) & quotes[2:] & (ends[1:-1] == starts[2:])
    _place(initials, quoted, alone, tokens.offsets, roles)
    return ids_of(vocabulary).view(np.int64)[words], roles, initials


@kernel
def _tells_of_failure(roles: Bytes, start: int, end: int) -> bool:
    while start < end and roles[start] != FAILURE:
        start += 1
    return start < end


@kernel
def _place(initials: Bytes, quoted: Flags, alone: Bytes, offsets: Longs, roles: Bytes) -> None:
    for template in range(len(offsets) - 1):
        start, end = offsets[template], offsets[template + 1]
        failure, opening = _tells_of_failure(alone, start, end), end
        for row in range(end - 1, start - 1, -1):
            if alone[row] >= COMMON or alone[row] == PARAMETER:
                opening = row
        for row in range(start, end):
            if alone[row] >= COMMON:
                in_quotes = quoted[row] and start < row < end - 1
                roles[row] = NAME if in_quotes else _word_role(initials, alone, row, start, end, opening, failure)


@kernel
def _word_role(initials: Bytes, alone: Bytes, row: int, start: int, end: int, opening: int, failure: bool) -> int:
    """`opening` is where the message begins, after any level such as `[INFO]`."""
    role, before, after = int(alone[row]), max(row - 1, start), min(row + 1, end - 1)
    if row == opening and role < KEYWORD:
        return FIXED
    if row == start or initials[after] == _EQUALS:  # the first word and a key seldom vary
        return min(role, KEYWORD)
    if role == NOUN and alone[before] == NOUN:  # user test
        return PLAIN
    if failure:  # the wording of an error tells it from others, so only names and introduced words vary freely
        if role == NAME or initials[before] == _EQUALS or alone[before] == NOUN or alone[before] == PREPOSITION:
            return role
        verb = alone[before - (before > start and alone[before] == COMMON)] == FAILURE  # cannot X, failed to X
        return KEYWORD if role == PLAIN and not verb else FIXED
    continues = before > opening and _IS_CAPITAL[initials[before]] and alone[before] >= COMMON
    continued = after > row and _IS_CAPITAL[initials[after]] and alone[after] >= COMMON
    return TITLE if role != NAME and _IS_CAPITAL[initials[row]] and (continues or continued) else role


@kernel
def loosen_asides(initials: Bytes, offsets: Longs, roles: Bytes) -> None:
    """A parameter may be followed by `(label <*>)` in one line and not in the next, so that counts as its layout."""
    for template in range(len(offsets) - 1):
        _loosen(initials, roles, offsets[template], offsets[template + 1])


@kernel
def _loosen(initials: Bytes, roles: Bytes, start: int, end: int) -> None:
    opened, words, parameters = -1, 0, 0
    follows = chained = False
    failure = _tells_of_failure(roles, start, end)  # there the first label matters: (signal 9), (status 9)
    for row in range(start, end):
        if initials[row] == _OPEN:
            opened, words, parameters = row if follows else -1, 0, 0
            chained = follows and initials[row - 1] == _CLOSE
        follows = roles[row] == PARAMETER
        parameters += follows
        words += (roles[row] > PARAMETER) + (roles[row] == FAILURE)
        if initials[row] == _CLOSE and opened >= 0:
            follows = parameters > 0 and words <= 1
            for inside in range(opened, row + 1 if follows else opened):
                if chained or not (failure or roles[inside] == PARAMETER):
                    roles[inside] = OPTIONAL if chained else SEPARATOR
            opened = -1
