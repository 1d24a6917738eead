"""What is reported about each group: its counts and times, an example, and a breakdown."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent, Source
from logkiln_core.kernels.jit import Ints, Longs, kernel
from logkiln_core.query.scan import by_segment
from logkiln_core.templates.census import Uses
from logkiln_core.templates.texts import Texts

OTHER = "(other)"


class Totals(NamedTuple):
    """A column for each fact, and a row for each group."""

    records: Longs
    logs: Longs
    first_seen: Longs
    last_seen: Longs
    example_extents: Longs
    example_records: Longs  # numbered within the segment


def add_up(uses: Uses, extents: Sequence[Extent], groups: int) -> Totals:
    """The extents of one log must be adjacent."""
    logs = np.cumsum([False, *(one.name != other.name for one, other in pairwise(extents))], dtype=np.int64)
    times = np.array([extent.time for extent in extents], np.int64)
    table = np.zeros((groups, len(Totals._fields)), np.int64)
    _add_up(*uses, logs, times, np.full(groups, -1, np.int64), table)
    return Totals(*table.T)


@kernel
def _add_up(
    starts: Longs,
    ends: Longs,
    groups: Ints,
    counts: Ints,
    records: Ints,
    logs: Longs,
    times: Longs,
    latest_log: Longs,
    table: Longs,
) -> None:
    total, log_count, first_seen, last_seen, example_extent, example_record = 0, 1, 2, 3, 4, 5
    for extent in range(len(starts)):
        time = times[extent]
        for use in range(starts[extent], ends[extent]):
            group = groups[use]
            if latest_log[group] < 0 or time < table[group, first_seen]:
                table[group, first_seen] = time
                table[group, example_extent], table[group, example_record] = extent, records[use]
            if latest_log[group] < 0 or time > table[group, last_seen]:
                table[group, last_seen] = time
            table[group, total] += counts[use]
            table[group, log_count] += latest_log[group] != logs[extent]
            latest_log[group] = logs[extent]


def examples(source: Source, extents: Sequence[Extent], totals: Totals, chosen: Longs) -> Texts:
    """For each chosen group, the start of its first record in its oldest log."""
    homes, records = totals.example_extents[chosen], totals.example_records[chosen].astype(np.int32)
    segments = np.array([extent.segment for extent in extents], np.int64)[homes]

    def fetch(segment: Segment, some: Sequence[Extent]) -> tuple[Longs, Texts]:
        places = np.flatnonzero(segments == some[0].segment)
        places = places[np.argsort(records[places])]
        text, offsets = segment.render(records[places])
        starts, ends = offsets[:-1], offsets[1:].copy()
        for ending in b"\n\r":
            ends -= (ends > starts) & (text[ends - 1] == ending)
        return places, Texts.cut(text, starts, np.minimum(ends, starts + limits.EXAMPLE_BYTES))

    found = list(by_segment(source, [extents[home] for home in np.flatnonzero(np.bincount(homes)).tolist()], fetch))
    places = np.concatenate([np.empty(0, np.int64), *(places for places, _ in found)])
    return Texts.join([texts for _, texts in found]).take(np.argsort(places))


def break_down(uses: Uses, keys: Sequence[str], chosen: Longs, groups: int) -> list[dict[str, int]]:
    """For each chosen group, its records by the key of their extent."""
    by_key = defaultdict(list)
    for key, start, end in zip(keys, uses.starts.tolist(), uses.ends.tolist(), strict=True):
        by_key[key].append(slice(start, end))
    places = np.full(groups, -1)
    places[chosen] = np.arange(len(chosen))
    breakdowns: list[dict[str, int]] = [{} for _ in chosen]
    for key, spans in by_key.items():
        used, numbers = np.unique(places[np.concatenate([uses.groups[span] for span in spans])], return_inverse=True)
        counts = np.bincount(numbers, np.concatenate([uses.counts[span] for span in spans])).astype(np.int64)
        for place, count in zip(used[used >= 0].tolist(), counts[used >= 0].tolist(), strict=True):
            breakdowns[place][key] = count
    return breakdowns if sum(map(entry_bytes, by_key)) <= limits.BREAKDOWN_BYTES else list(map(_bounded, breakdowns))


def entry_bytes(key: str) -> int:
    """At most what one count of a breakdown takes in a message."""
    return len(key.encode()) + 20


def _bounded(counts: dict[str, int]) -> dict[str, int]:
    kept: Counter[str] = Counter()
    room = limits.BREAKDOWN_BYTES
    for key, count in Counter(counts).most_common():
        room -= entry_bytes(key)
        kept[key if room >= 0 else OTHER] += count
    return kept
