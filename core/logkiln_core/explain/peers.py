"""What related logs say about a log's lines: which are routine, and who failed the same way."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logkiln_core.explain.blanks import Blanker, keys_of
from logkiln_core.explain.log import Log
from logkiln_core.explain.variable import FREE_VALUE
from logkiln_core.explain.wording import Cue, cues_of, has, is_alarming
from logkiln_core.kernels.jit import Flags, Longs
from logkiln_core.templates.template import Ids

Scores = NDArray[np.float64]

_ENDING = 100  # records in which a build states its outcome
_LAST_WORDS = 5
_SAME_SHARE = 0.75


class _Outcome(Enum):
    PASSED = auto()
    FAILED = auto()
    UNSTATED = auto()


class Peer(NamedTuple):
    log: Log
    shares: Flags  # for each of our distinct templates
    likeness: float
    passed: bool


class Peers:
    def __init__(self, log: Log, templates: Ids, related: list[Log]) -> None:
        self._log = log
        self._ids, self._of_record = np.unique(templates, return_inverse=True)
        self._outcome = _outcome(log)
        self._peers = [self._compare(other) for other in related]

    def commonness(self, passed: bool) -> Scores:
        """For each record, from 0 to 1, how usual its template is in the logs that passed, or in the others."""
        seen, total = np.zeros(len(self._ids)), 0.02 if passed else 0.3  # one unlike log proves little
        for peer in self._peers:
            if peer.passed == passed:
                seen += peer.likeness**2 * peer.shares
                total += peer.likeness**2
        return (seen / total)[self._of_record]

    def failing_with(self, records: Longs) -> list[str]:
        """The logs that did not pass, and have the first of these lines and most of them all, numbers aside."""
        if not len(records) or self._outcome is _Outcome.PASSED:
            return []
        steady, bare = Blanker.of_volatile(), Blanker.of_values(FREE_VALUE)

        def keys(log: Log, wanted: Longs) -> Ids:
            return log.map(lambda lines: keys_of(bare(steady(lines))), wanted)

        ascending = np.sort(records)
        ours, templates = keys(self._log, ascending), self._ids[self._of_record[records]]
        names = []
        for other, shares, _, passed in self._peers:
            if not passed and shares[self._of_record[records[0]]]:
                found = np.isin(ours, keys(other, np.flatnonzero(np.isin(other.templates(other.all()), templates))))
                if found[ascending == records[0]].all() and found.mean() >= _SAME_SHARE:
                    names.append(other.about.name)
        return sorted(names)

    def _compare(self, other: Log) -> Peer:
        theirs = np.unique(other.templates(other.all()))
        shares = np.isin(self._ids, theirs, assume_unique=True)
        return Peer(other, shares, float(shares.mean()) if len(shares) else 0, self._passed(other))

    def _passed(self, other: Log) -> bool:
        """Not every build states its success. It is enough that it ends quietly, where ours does not."""
        outcome = _outcome(other)
        return outcome is _Outcome.PASSED or (outcome is _Outcome.UNSTATED and self._outcome is _Outcome.FAILED)


def _outcome(log: Log) -> _Outcome:
    cues = log.map(cues_of, np.arange(max(log.size - _ENDING, 0), log.size))
    last = cues[-_LAST_WORDS:]
    verdicts = last[has(last, Cue.PASSED) | is_alarming(last)]
    if len(verdicts) and not is_alarming(verdicts)[-1]:
        return _Outcome.PASSED
    return _Outcome.FAILED if len(verdicts) or has(cues, Cue.FAILED).any() else _Outcome.UNSTATED
