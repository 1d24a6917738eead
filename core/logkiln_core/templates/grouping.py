"""Merges templates that differ only in word-valued parameters.

Templates that agree everywhere but in one place are siblings. Each distinct word in that place is evidence that
it holds a parameter, and a word gives way to `<*>` once there is as much evidence as its role needs. Every step
works on sets, so the order of the templates and their counts do not matter.
"""

from typing import NamedTuple

import numpy as np

from logkiln_core.codec.intern import intern
from logkiln_core.jit import Flags, Longs
from logkiln_core.templates.template import Ids, Texts, ids_of, spell
from logkiln_core.templates.tokens import END, KIND, START, VALUE, Tokens, tokenize
from logkiln_core.templates.words import Role, role_of

_ROUNDS = 3  # a new parameter can make siblings of templates that were not
_NEVER = np.inf
# For each role: the evidence that a word gives, and the evidence that it needs.
_WEIGHTS = {
    Role.PARAMETER: (9, _NEVER),
    Role.NAME: (4, 12),
    Role.PLAIN: (3, 12),
    Role.KEYWORD: (1, 18),
    Role.COMMON: (0, 30),
    Role.INTRODUCER: (0, 30),
}
_GIVES, _NEEDS = np.array([_WEIGHTS.get(role, (0, _NEVER)) for role in Role]).T
_WILDCARD = ids_of([b"<*>"])[0]


class Grouping(NamedTuple):
    groups: Longs  # the group of each template
    leaders: Longs  # the template that lends each group its id
    texts: Texts  # of each group


def group(templates: Texts, ids: Ids) -> Grouping:
    """Group distinct templates."""
    tokens = tokenize(*templates)
    layout = _Layout(tokens.offsets)
    own_words, own_roles = _read(tokens, layout)
    words, roles = own_words.copy(), own_roles.copy()
    for _ in range(_ROUNDS):
        varying = _varying(words, roles, layout)
        if not len(varying):
            break
        words[varying], roles[varying] = _WILDCARD, Role.PARAMETER
    keys = _keys(words, roles, layout)
    _, groups, members = np.unique(keys, return_inverse=True, return_counts=True)

    # The leader has the fewest tokens, and of those the fewest that gave way. A lone template keeps its words.
    replaced = (words != own_words) & (members[groups] > 1)[layout.owner]
    order = np.lexsort((ids, layout.sums(replaced), layout.sizes, groups))
    leaders = order[np.cumsum(members) - members]
    tokens.rows[replaced, KIND] = VALUE
    return Grouping(groups, leaders, spell(tokens).take(leaders))


class _Layout:
    """Which template each token belongs to, and where in it."""

    def __init__(self, offsets: Longs) -> None:
        self.offsets = offsets
        self.sizes = np.diff(offsets)
        self.owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.place = np.arange(offsets[-1]) - offsets[self.owner]

    def sums(self, terms: Ids | Flags) -> Ids:
        """The sum over each template, modulo 2**64."""
        running = np.zeros(len(terms) + 1, np.uint64)
        np.cumsum(terms, dtype=np.uint64, out=running[1:])
        return np.diff(running[self.offsets])

    def follows(self, flags: Flags) -> Flags:
        return np.roll(flags, 1) & (self.place > 0)

    def precedes(self, flags: Flags) -> Flags:
        return np.roll(flags & (self.place > 0), -1)


def _read(tokens: Tokens, layout: _Layout) -> tuple[Ids, Longs]:
    """A hash of each token, and its role where it stands."""
    starts, ends = tokens.rows[:, START].copy(), tokens.rows[:, END].copy()
    numbers, firsts = intern(tokens.text, starts, ends)
    text = tokens.text.tobytes()
    vocabulary = [text[start:end] for start, end in zip(starts[firsts].tolist(), ends[firsts].tolist(), strict=True)]
    roles = np.fromiter(map(role_of, vocabulary), np.int64, len(vocabulary))[numbers]

    quote, equals = np.isin(tokens.text[starts], list(b"'\"`\xe2")), tokens.text[starts] == ord("=")
    quoted = layout.follows(quote) & layout.precedes(quote) & (roles >= Role.COMMON)
    introduced = layout.follows(equals | (roles == Role.INTRODUCER))
    in_failure = (layout.sums(roles == Role.FAILURE) > 0)[layout.owner]
    # The first word and a key say what a line is about, and so does any bare word of an error message.
    telling = (layout.place == 0) | layout.precedes(equals) | (in_failure & ~introduced & (roles == Role.PLAIN))
    roles[telling & (roles >= Role.PLAIN)] = Role.KEYWORD
    roles[quoted] = Role.NAME
    return ids_of(vocabulary)[numbers], roles


def _varying(words: Ids, roles: Longs, layout: _Layout) -> Longs:
    """The tokens that their siblings show to be parameters."""
    # Names count as alike among siblings, so that several of them can vary at once.
    terms = _hash(np.where(roles == Role.NAME, _WILDCARD, words), layout.place)
    # Siblings must have a word in common.
    anchors = (roles > Role.PARAMETER) & (roles != Role.NAME)
    anchored = layout.sums(anchors)[layout.owner] > anchors
    open_ = np.flatnonzero(anchored & ((roles == Role.PARAMETER) | (roles >= Role.COMMON)))

    _, places = np.unique(layout.sums(terms)[layout.owner[open_]] - terms[open_], return_inverse=True)
    _, distinct = np.unique(_hash(words[open_], places), return_index=True)
    evidence = np.bincount(places[distinct], _GIVES[roles[open_[distinct]]])
    varying = np.zeros(len(words), np.bool_)
    varying[open_] = evidence[places] >= _NEEDS[roles[open_]]
    # A template that would lose every word keeps those that anchor it.
    emptied = layout.sums(anchors & ~varying) == 0
    return np.flatnonzero(varying & ~(anchors & emptied[layout.owner]))


def _keys(words: Ids, roles: Longs, layout: _Layout) -> Ids:
    """A hash of each template in which a list of parameters, with its separators, counts as one."""
    solid = (roles != Role.PARAMETER) & (roles != Role.SEPARATOR)
    starts = solid | layout.follows(solid) | (layout.place == 0)
    stretch = np.cumsum(starts)
    listed = (np.bincount(stretch, roles == Role.PARAMETER) > 0)[stretch]
    kept = starts | ~listed
    count = np.cumsum(kept)
    places = count - count[layout.offsets[layout.owner]]
    return layout.sums(_hash(np.where(listed, _WILDCARD, words), places) * kept)


def _hash(words: Ids, places: Longs) -> Ids:
    mixed = words + places.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ mixed >> np.uint64(32)
