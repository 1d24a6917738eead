"""Compares two logs as sets of lines, pairs those that differ only in values, and folds what repeats."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logkiln_core.explain.blanks import Blanker, keys_of
from logkiln_core.explain.log import Log
from logkiln_core.explain.turns import turns_of
from logkiln_core.explain.values import differing
from logkiln_core.explain.variable import ANY_VALUE, FREE_VALUE
from logkiln_core.explain.wording import cues_of, is_alarming
from logkiln_core.kernels.jit import Flags, Longs
from logkiln_core.templates.template import Ids
from logkiln_core.templates.texts import Texts

NONE = -1

# So many similar lines are listed, and more are folded.
_FEW = 5
_MANY = 20
_SAMPLES = 3  # listed of those that are folded


class Changes(NamedTuple):
    """Columns. `good` and `bad` are records, or NONE; `count` is how many lines each stands for."""

    good: Longs
    bad: Longs
    counts: Longs

    def take(self, rows: Longs | Flags) -> "Changes":
        return Changes(*(column[rows] for column in self))


class _Surplus(NamedTuple):
    """The distinct lines that one log has more often than the other, in order."""

    records: Longs
    counts: Longs
    only_here: Flags


def changes_between(good: Log, bad: Log, steady: Blanker) -> Changes:
    """In order of interest: errors, then what changed, what is new and what is gone."""
    good_keys, bad_keys = (log.map(lambda lines: keys_of(steady(lines)), log.all()) for log in (good, bad))
    gone, new = _surplus(good_keys, bad_keys), _surplus(bad_keys, good_keys)
    partners, families = _pair(good, gone, bad, new, steady)
    alarming = is_alarming(bad.map(cues_of, new.records))
    paired = partners != NONE
    arrived = Changes(np.append(gone.records, NONE)[partners], new.records, new.counts)
    kinds = np.where(paired, families, bad.templates(new.records))
    errors, changed, others = alarming, ~alarming & paired, ~alarming & ~paired & new.only_here
    parts = [
        _fold(arrived.take(errors), kinds[errors], _MANY, _MANY),  # more of a known error is news too
        _fold_alike(good, bad, _fold(arrived.take(changed), kinds[changed], _MANY, _SAMPLES), steady),
        _fold(arrived.take(others), kinds[others], _FEW, _SAMPLES),
    ]
    left = gone.only_here.copy()
    left[partners[paired]] = False
    shared = np.isin(good_keys, bad_keys) & (good_keys != 0)
    parts.append(_fold_gone(good, gone.records[left], gone.counts[left], shared))
    return Changes(*map(np.concatenate, zip(*parts, strict=True)))


def _surplus(own: Ids, other: Ids) -> _Surplus:
    keys, firsts, counts = np.unique(own, return_index=True, return_counts=True)
    other = np.sort(other)
    theirs = np.searchsorted(other, keys, "right") - np.searchsorted(other, keys)
    rows = np.flatnonzero((counts > theirs) & (keys != 0))
    rows = rows[np.argsort(firsts[rows])]
    return _Surplus(firsts[rows], (counts - theirs)[rows], theirs[rows] == 0)


def _pair(good: Log, gone: _Surplus, bad: Log, new: _Surplus, steady: Blanker) -> tuple[Longs, Ids]:
    """For each new line, the row of the gone line that it replaces, and a key of what the two have in common.

    Digits in names count at first, so that `lib2 1.0` finds `lib2 1.1` wherever `lib3 1.1` stands.
    """
    partners, families = np.full(len(new.records), NONE), np.zeros(len(new.records), np.uint64)
    free = np.ones(len(gone.records), bool)
    blankers = [Blanker.of_values(pattern) for pattern in (FREE_VALUE, ANY_VALUE)]

    def bare_keys(lines: Texts) -> Ids:
        lines = steady(lines)
        return np.stack([keys_of(bare(lines)) for bare in blankers], axis=1)

    for gone_keys, keys in zip(good.map(bare_keys, gone.records).T, bad.map(bare_keys, new.records).T, strict=True):
        olds, news = np.flatnonzero(free), np.flatnonzero(partners == NONE)
        old_keys, new_keys = gone_keys[olds], keys[news]
        # The nth line with a key goes with the nth. Lines that the other log lacks altogether come first.
        old_turns, new_turns = turns_of(old_keys, ~gone.only_here[olds]), turns_of(new_keys, ~new.only_here[news])
        _, old, now = np.intersect1d(
            old_keys + old_turns.astype(np.uint64), new_keys + new_turns.astype(np.uint64), return_indices=True
        )
        differs = gone.only_here[olds[old]] | new.only_here[news[now]]
        old, now = old[differs], now[differs]
        partners[news[now]], families[news[now]], free[olds[old]] = olds[old], new_keys[now], False
    return partners, families


def _fold(changes: Changes, kinds: NDArray[np.integer], few: int, shown: int) -> Changes:
    """Of a kind with more than `few` rows, keep the first `shown`. The last of these stands for the rest."""
    _, kind, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    turns = turns_of(kind)
    kept = (sizes[kind] <= few) | (turns < shown)
    rest = np.bincount(kind[~kept], changes.counts[~kept], len(sizes)).astype(np.int64)
    return changes._replace(counts=changes.counts + rest[kind] * (turns == shown - 1)).take(kept)


def _fold_alike(good: Log, bad: Log, changed: Changes, steady: Blanker) -> Changes:
    """One new version shows in the lines of every module that uses it."""
    values = differing(good, changed.good, bad, changed.bad, steady)
    kinds = map(hash, zip(bad.templates(changed.bad).tolist(), values, strict=True))
    return _fold(changed, np.fromiter(kinds, np.int64), _FEW, _SAMPLES)


def _fold_gone(good: Log, records: Longs, counts: Longs, shared: Flags) -> Changes:
    """A failed build stops early. The start of each stretch that it skipped says enough."""
    gone = _fold(Changes(records, np.full(len(records), NONE), counts), good.templates(records), _SAMPLES, 1)
    return _fold(gone, np.cumsum(shared, dtype=np.int64)[gone.good], _MANY, _SAMPLES)
