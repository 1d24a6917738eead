"""Which segments to rewrite. A run is the segments whose logs were sorted together; an upload's is a run of one.

Runs are merged only with others of a like size, so a log is rewritten a few times in its life, however large the store.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import Row

from logkiln_core.limits import KIB, MIB
from logkiln_core.profiles import Level

# Runs of one tier that are merged at once, which is also the ratio of one tier's size to the next's.
FAN_IN = 8
# The most that is sorted at once. A run of half this is merged no more.
RUN_BYTES = 1024 * MIB
# A log weighs this much besides its text, since its row is in memory while it is sorted.
_LOG_BYTES = 8 * KIB


class Run(NamedTuple):
    segments: list[int]
    size: int  # on disk
    weight: int
    is_best: bool

    @property
    def is_full(self) -> bool:
        return self.weight >= RUN_BYTES // 2


def runs_of(segments: Iterable[Row[Any]]) -> list[Run]:
    grouped = defaultdict(list)
    for segment in segments:
        grouped[segment.run or -segment.id].append(segment)
    return [
        Run(
            [segment.id for segment in run],
            sum(segment.size for segment in run),
            sum(segment.text_size + _LOG_BYTES * segment.entries for segment in run),
            all(segment.level == Level.BEST for segment in run),
        )
        for run in grouped.values()
    ]


def crowded_tier(runs: list[Run]) -> list[int]:
    """The segments of the smallest tier that is due to be merged, if one is."""
    tiers = defaultdict(list)
    for run in runs:
        if not run.is_full:
            tiers[run.weight.bit_length() // (FAN_IN.bit_length() - 1)].append(run)
    crowded = [tier for _, tier in sorted(tiers.items()) if len(tier) >= FAN_IN]
    return _segments(next(_groups(crowded[0]))) if crowded else []


def to_best(runs: list[Run], slack: float) -> list[list[int]]:
    """Merges that leave all at the best level. A run stays apart while all smaller ones are within `slack` of it."""
    growing = sorted((run for run in runs if not run.is_full), key=lambda run: run.size)
    merged = smaller = 0
    for place, run in enumerate(growing):
        if smaller > slack * run.size:
            merged = place + 1
        smaller += run.size
    joined = sorted(growing[:merged], key=lambda run: run.segments[0])  # uploads near in time are often related
    apart = ([run] for run in (*growing[merged:], *(run for run in runs if run.is_full)))
    return [_segments(group) for group in (*_groups(joined), *apart) if len(group) > 1 or not group[0].is_best]


def _groups(runs: list[Run]) -> Iterator[list[Run]]:
    group: list[Run] = []
    weight = 0
    for run in runs:
        if group and weight + run.weight > RUN_BYTES:
            yield group
            group, weight = [], 0
        group.append(run)
        weight += run.weight
    if group:
        yield group


def _segments(runs: list[Run]) -> list[int]:
    return [number for run in runs for number in run.segments]
