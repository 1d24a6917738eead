"""The templates of the logs of one query, and their groups."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent, Source
from logkiln_core.codec.intern import intern_keys
from logkiln_core.kernels import arrays
from logkiln_core.kernels.jit import Bytes, Ints, Longs, kernel
from logkiln_core.query.scan import by_segment
from logkiln_core.templates.grouping import Grouping, group
from logkiln_core.templates.template import Ids, templates_of
from logkiln_core.templates.texts import Texts

# Groupings kept for the next query.
_KEPT_GROUPINGS = 16
_KEPT_BYTES = 64 * limits.MIB


class SegmentTemplates(NamedTuple):
    """The distinct templates of a segment. A use is the records of one entry that have one template."""

    text: Bytes
    offsets: Longs
    ids: Ids
    of_record: Ints
    first_use: Ints  # of each entry, and after the last
    use_templates: Ints
    use_counts: Ints
    use_records: Ints  # the first of each use


def segment_templates(segment: Segment) -> SegmentTemplates:
    return segment.derived(_find_templates)


class Uses(NamedTuple):
    """The uses of extent `n` are those from `starts[n]` to `ends[n]`."""

    starts: Longs
    ends: Longs
    groups: Ints
    counts: Ints
    records: Ints


def take_census(source: Source, extents: Sequence[Extent]) -> tuple[Grouping, Uses]:
    """Group the templates that the extents use. The grouping lists them in order of id."""
    parts = list(by_segment(source, extents, _part))
    nothing = np.empty(0, np.int32)
    ids = np.concatenate([np.empty(0, np.uint64), *(part.ids for part in parts)])
    numbers, firsts = intern_keys(ids.view(np.int64))
    order = np.argsort(ids[firsts])
    ids, firsts = ids[firsts[order]], firsts[order]
    grouping = _groupings.get(ids)
    if grouping is None:
        grouping = group(Texts.join([part.texts.take(part.used) for part in parts]).take(firsts), ids)
        _groupings.keep(grouping)

    by_number = np.empty_like(grouping.groups)
    by_number[order] = grouping.groups
    groups = np.split(by_number[numbers], np.cumsum([len(part.ids) for part in parts]))
    places = {extent: place for place, extent in enumerate(extent for part in parts for extent in part.extents)}
    order = np.array([places[extent] for extent in extents], np.int64)
    sizes = np.concatenate([nothing, *(part.sizes for part in parts)])
    ends = np.cumsum(sizes, dtype=np.int64)
    return grouping, Uses(
        (ends - sizes)[order],
        ends[order],
        np.concatenate([nothing, *(own.take(part.templates) for own, part in zip(groups, parts, strict=False))]),
        np.concatenate([nothing, *(part.counts for part in parts)]),
        np.concatenate([nothing, *(part.records for part in parts)]),
    )


class _Part(NamedTuple):
    """What some extents use of their segment's templates."""

    extents: Sequence[Extent]
    sizes: Ints  # uses of each extent
    texts: Texts  # all of the segment's
    used: Longs
    ids: Ids  # of those used
    templates: Ints  # of each use, as a place in `used`
    counts: Ints
    records: Ints


def _part(segment: Segment, extents: Sequence[Extent]) -> _Part:
    found = segment_templates(segment)
    entries = np.array([extent.entry for extent in extents], np.int64)
    sizes = np.diff(found.first_use)[entries]
    uses = arrays.ranges(found.first_use[entries], sizes)
    templates = found.use_templates.take(uses)
    is_used = np.bincount(templates, minlength=len(found.ids)) > 0
    used, places = np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int32) - 1
    texts, counts, records = Texts(found.text, found.offsets), found.use_counts.take(uses), found.use_records.take(uses)
    return _Part(extents, sizes, texts, used, found.ids[used], places.take(templates), counts, records)


def _find_templates(segment: Segment) -> SegmentTemplates:
    """One record stands for its shape, since a template ignores what is in a word that holds a digit."""
    shapes, samples = segment.shapes()
    texts, ids, of_shape = templates_of(*segment.render(samples))
    of_record = of_shape[shapes]
    bounds = arrays.offsets(np.array([len(segment.records(entry)) for entry in range(len(segment.index.entries))], int))
    first_use = np.zeros_like(bounds)
    counts, records = np.empty((2, len(of_record)), np.int32)
    _find_uses(of_record, bounds, np.full(len(ids), -1, np.int32), first_use, counts, records)
    counts, records = counts[: first_use[-1]].copy(), records[: first_use[-1]].copy()
    return SegmentTemplates(*texts, ids, of_record, first_use, of_record[records], counts, records)


@kernel
def _find_uses(templates: Ints, bounds: Ints, latest: Ints, first_use: Ints, counts: Ints, records: Ints) -> None:
    uses = 0
    for entry in range(len(bounds) - 1):
        for record in range(bounds[entry], bounds[entry + 1]):
            template = templates[record]
            if latest[template] < first_use[entry]:
                latest[template], counts[uses], records[uses] = uses, 0, record
                uses += 1
            counts[latest[template]] += 1
        first_use[entry + 1] = uses


class _Groupings:
    """The latest groupings. One depends only on its set of templates, whichever logs they came from."""

    def __init__(self) -> None:
        self._kept: list[Grouping] = []
        self._lock = threading.Lock()

    def get(self, ids: Ids) -> Grouping | None:
        with self._lock:
            for place, grouping in enumerate(self._kept):
                if np.array_equal(grouping.ids, ids):
                    self._kept.append(self._kept.pop(place))
                    return grouping
        return None

    def keep(self, grouping: Grouping) -> None:
        if self._size(grouping) <= _KEPT_BYTES:
            with self._lock:
                self._kept.append(grouping)
                while len(self._kept) > _KEPT_GROUPINGS or sum(map(self._size, self._kept)) > _KEPT_BYTES:
                    del self._kept[0]

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()

    @staticmethod
    def _size(grouping: Grouping) -> int:
        parts = (*grouping, *grouping.templates, *grouping.texts)
        return sum(part.nbytes for part in parts if isinstance(part, np.ndarray))


_groupings = _Groupings()
forget_groupings = _groupings.clear
