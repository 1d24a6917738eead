"""Merges templates that differ only in word-valued parameters.

Templates that agree everywhere but in one place are siblings. Each distinct word in that place is evidence that
it holds a parameter, and a word gives way to `<*>` once there is as much evidence as its role needs. Every step
works on sets, so the order of the templates and their counts do not matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logkiln_core.codec.intern import intern_keys
from logkiln_core.kernels.jit import Bytes, Flags, Ints, Longs, kernel
from logkiln_core.kernels.memory import mix
from logkiln_core.templates.roles import loosen_asides, read
from logkiln_core.templates.template import Ids, spell
from logkiln_core.templates.texts import Texts
from logkiln_core.templates.tokens import KIND, VALUE, tokenize
from logkiln_core.templates.words import (
    COMMON,
    KEYWORD,
    NAME,
    NOUN,
    OPTIONAL,
    PARAMETER,
    PLAIN,
    PREPOSITION,
    SEPARATOR,
    TITLE,
)

_ROUNDS = 3  # a new parameter can make siblings of templates that were not
_WILDCARD = -1  # in the place of a word's hash
_NEVER = 1 << 62
_OPENS = np.isin(np.arange(256), list(b"([{"))
_SEED = 0x243F6A8885A308D3
# For each role: the evidence that a word gives, and the evidence that it needs.
_WEIGHTS = {
    PARAMETER: (9, _NEVER),
    NAME: (5, 10),
    PLAIN: (4, 12),
    TITLE: (2, 12),
    KEYWORD: (1, 18),
    NOUN: (0, 30),
    PREPOSITION: (0, 30),
    COMMON: (0, 30),
}
_GIVES, _NEEDS = np.array([_WEIGHTS.get(role, (0, _NEVER)) for role in range(NAME + 1)]).T.copy()


class Grouping(NamedTuple):
    templates: Texts
    ids: Ids  # of each template
    groups: Ints  # the group of each template
    leaders: Longs  # the template that lends each group its id and its layout
    members: Ids  # group by group, each with its leader first
    texts: Texts  # of each group
    # For the tokens of template `n`, from `token_offsets[n]` on: whether each is a parameter of the group, and the
    # cell that holds it. Members of a group have the same cells: a fixed token, or a list of parameters.
    token_offsets: Longs
    varies: Flags
    cells: Bytes


def group(templates: Texts, ids: Ids) -> Grouping:
    """Group distinct templates."""
    groups, layout, offsets, own, generalised, cells = _merge(templates)
    members, sizes = np.bincount(groups), np.diff(offsets)

    # The leader has the most brackets, so that a value in one has a column; then the layout that most members have,
    # else the shortest. A lone template keeps its words.
    brackets = np.diff(np.searchsorted(np.flatnonzero(_OPENS[templates.text]), templates.offsets))
    order = np.lexsort((ids, sizes, -np.bincount(layout)[layout], -brackets, groups))
    leaders = order[np.cumsum(members) - members]
    varies = own | (generalised & np.repeat(members[groups] > 1, sizes))
    marks = Texts(varies.view(np.uint8), offsets).take(leaders).text
    texts = Texts.join(list(_with_parameters(templates.take(leaders), marks.view(np.bool_))))
    return Grouping(templates, ids, groups, leaders, ids[order], texts, offsets, varies, cells)


def _merge(templates: Texts) -> tuple[Ints, Ints, Longs, Flags, Flags, Bytes]:
    """The group, layout and first token of each template; which tokens were and are parameters; and their cells."""
    words, roles, initials, offsets = read(templates)
    own = roles == PARAMETER
    words[own] = _WILDCARD
    loosen_asides(initials, offsets, roles)
    for _ in range(_ROUNDS):
        if not _generalise(words, roles, offsets):
            break
    generalised = roles == PARAMETER
    loosen_asides(initials, offsets, roles)  # those of the new parameters
    keys, layouts = np.empty((2, len(offsets) - 1), np.int64)
    cells = np.empty(len(words), np.uint8)
    _find_cells(words, roles, offsets, cells, keys, layouts)
    return intern_keys(keys)[0], intern_keys(layouts)[0], offsets, own, generalised, cells


def _with_parameters(templates: Texts, varies: Flags) -> Iterator[Texts]:
    for batch in templates.batches():
        tokens = tokenize(*batch)
        here, varies = np.split(varies, [len(tokens.rows)])
        tokens.rows[:, KIND][here] = VALUE
        yield spell(tokens)[0]


def _generalise(words: Longs, roles: Bytes, offsets: Longs) -> bool:
    """Make parameters of the tokens that their siblings show to be so, and say whether there were any."""
    sizes = np.diff(offsets)
    sums, anchors, keys, rows = np.empty((4, len(sizes)), np.int64)
    _survey(words, roles, offsets, sums, anchors)
    varying = np.zeros(len(words), np.bool_)
    active = np.arange(len(sizes))
    for place in range(sizes.max(initial=0)):  # one place at a time, to bound memory
        active = active[sizes[active] > place]
        count = _open_tokens(words, roles, offsets, sums, anchors, active, place, keys, rows)
        families, some = intern_keys(keys[:count])
        if len(some) < count:
            found = rows[:count]
            _, different = intern_keys(keys[:count] ^ words[found])
            evidence = np.bincount(families[different], _GIVES[roles[found[different]]])
            varying[found] = evidence[families] >= _NEEDS[roles[found]]
    return _give_way(words, roles, offsets, varying)


@kernel
def _term(word: int, role: int, place: int) -> int:
    """A token's share of its template's hash. Names count as alike, so that several of them can vary at once."""
    alike = role == PARAMETER or role >= TITLE
    return 0 if role == OPTIONAL else mix(mix(_SEED + place, _WILDCARD if alike else word), _SEED)


@kernel
def _is_anchor(role: int) -> bool:
    """Siblings must have such a word in common."""
    return PARAMETER < role < TITLE


@kernel
def _survey(words: Longs, roles: Bytes, offsets: Longs, sums: Longs, anchors: Longs) -> None:
    for template in range(len(sums)):
        sums[template] = anchors[template] = 0
        for row in range(offsets[template], offsets[template + 1]):
            sums[template] += _term(words[row], roles[row], row - offsets[template])
            anchors[template] += _is_anchor(roles[row])


@kernel
def _open_tokens(
    words: Longs,
    roles: Bytes,
    offsets: Longs,
    sums: Longs,
    anchors: Longs,
    templates: Longs,
    place: int,
    keys: Longs,
    rows: Longs,
) -> int:
    """List the tokens at one place that could be parameters, each with a hash of the rest of its template."""
    count = 0
    for template in templates:
        row = offsets[template] + place
        if (roles[row] == PARAMETER or roles[row] >= COMMON) and anchors[template] > _is_anchor(roles[row]):
            keys[count], rows[count] = sums[template] - _term(words[row], roles[row], place), row
            count += 1
    return count


@kernel
def _give_way(words: Longs, roles: Bytes, offsets: Longs, varying: Flags) -> bool:
    """A template that would lose every anchor keeps them."""
    changed = False
    for template in range(len(offsets) - 1):
        anchored = False
        for row in range(offsets[template], offsets[template + 1]):
            anchored |= _is_anchor(roles[row]) and not varying[row]
        for row in range(offsets[template], offsets[template + 1]):
            if varying[row] and (anchored or not _is_anchor(roles[row])):
                words[row], roles[row], changed = _WILDCARD, PARAMETER, True
    return changed


@kernel
def _find_cells(words: Longs, roles: Bytes, offsets: Longs, cells: Bytes, keys: Longs, layouts: Longs) -> None:
    """Hash each template twice: by cell, where a list of parameters with its separators is one; and by token."""
    for template in range(len(keys)):
        row, end = offsets[template], offsets[template + 1]
        key, layout, cell = _SEED, _SEED, 0
        while row < end:
            stop, listed = row, False
            while stop < end and (roles[stop] == PARAMETER or roles[stop] <= SEPARATOR):
                listed |= roles[stop] == PARAMETER
                stop += 1
            for each in range(row, max(stop, row + 1)):
                cells[each], layout = cell, mix(layout, words[each])
                if not listed or each == stop - 1:
                    key, cell = mix(key, _WILDCARD if listed else words[each]), cell + 1
            row = max(stop, row + 1)
        keys[template], layouts[template] = key, layout
