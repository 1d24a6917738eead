"""How likely each line is to state the cause of a failure, from its wording, rarity and position."""

import numpy as np

from logkiln_core.explain.peers import Peers, Scores
from logkiln_core.explain.turns import turns_of
from logkiln_core.explain.wording import Cue, has
from logkiln_core.kernels.jit import Flags, Ints, Longs
from logkiln_core.templates.template import Ids

_WEIGHTS = {Cue.DIAGNOSIS: 1.0, Cue.ERROR: 0.5, Cue.TROUBLE: 0.35, Cue.LOCATION: 0.5}
_DISCOUNTS = {
    Cue.WARNING: 0.3,
    Cue.HARMLESS: 0.05,
    Cue.ADVICE: 0.05,
    Cue.FRAME: 0.1,
    Cue.STEP: 0.1,
    Cue.PASSED: 0.1,
    Cue.CLOSING: 0.0,
    Cue.CHORE: 0.1,
}
_ANY_LINE = 0.02
_LAST_WORDS, _LAST_LINES = 0.5, 6  # what a command said just before it failed counts, however it is worded
_NEAR_LINES = 150
_OTHER_STEP = 0.1
_LATER_FAILURE = 0.6
_FIRST_ERROR = 1.6
_IN_FAILED, _IN_PASSED = 0.6, 0.95  # the most that a line loses for being usual in such logs


def evidence(cues: Ints, templates: Ids, peers: Peers) -> Scores:
    readable = is_readable(cues)
    wording = np.full(len(cues), _ANY_LINE)
    for cue, weight in _WEIGHTS.items():
        wording += weight * has(cues, cue)
    wording = np.minimum(wording, 1.3)
    ends = failures(cues)
    step, distance = _position(cues, ends, readable)
    scores = (wording + _LAST_WORDS * np.exp(-distance / _LAST_LINES)) * readable
    for cue, factor in _DISCOUNTS.items():
        scores[has(cues, cue)] *= factor
    scores[has(cues, Cue.FAILED)] *= 0.4  # it says that something failed, and seldom why
    scores *= step * (0.4 + 0.6 / (1 + distance / _NEAR_LINES))
    scores *= (1 - _IN_FAILED * peers.commonness(passed=False)) * (1 - _IN_PASSED * peers.commonness(passed=True))
    return _favour_first(scores, templates)


def is_readable(cues: Ints) -> Flags:
    return ~has(cues, Cue.BLANK) & ~(has(cues, Cue.CHORE) & ~has(cues, Cue.ERROR | Cue.DIAGNOSIS))


def failures(cues: Ints) -> Longs:
    """The records that report a failed command."""
    return np.flatnonzero(has(cues, Cue.FAILED) & ~has(cues, Cue.CLOSING | Cue.HARMLESS | Cue.STEP | Cue.WARNING))


def _position(cues: Ints, ends: Longs, readable: Flags) -> tuple[Scores, Longs]:
    """The weight of each line's step, and how many readable lines lie between it and that step's failure."""
    lines, said = np.arange(len(cues)), np.cumsum(readable)
    if not len(ends):
        return np.ones(len(cues)), said[-1] - said
    steps = np.cumsum(has(cues, Cue.STEP))
    following = ends[np.minimum(np.searchsorted(ends, lines), len(ends) - 1)]
    failed = np.unique(steps[ends])
    weight = np.where(np.isin(steps, failed), np.where(steps == failed[0], 1, _LATER_FAILURE), _OTHER_STEP)
    distance = np.abs(said[following] - said)
    after = (lines > following) | (steps != steps[following])
    return weight, np.where(after, 4 * distance + _LAST_LINES, distance)


def _favour_first(scores: Scores, templates: Ids) -> Scores:
    """Errors cascade and repeat, and the first one is the cause."""
    notable = np.flatnonzero(scores > 0.1 * scores.max())
    scores[notable] /= 1 + 0.5 * np.log1p(turns_of(templates[notable]))
    strong = np.flatnonzero(scores > 0.35 * scores.max())
    scores[strong[:1]] *= _FIRST_ERROR
    return scores
