"""Selects records, applies grep's limits and context log by log, and sends them in name order."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.arrays import ranges
from logkiln_core.errors import InvalidError
from logkiln_core.jit import Flags, Longs
from logkiln_core.query.matching import matching
from logkiln_core.query.patterns import Patterns
from logkiln_core.query.scan import batches, bounds_of, by_segment, records_of
from logkiln_core.segment import Segment
from logkiln_core.source import Extent, Source
from logkiln_proto.v1 import logkiln_pb2 as pb

# A segment is searched once for all its extents among so many, wherever their names put them.
_WINDOW_EXTENTS = 100_000
_BATCH_RECORDS = 65_536
_HITS_OVERHEAD = 16


class Found(NamedTuple):
    """The selected records of a log, counted from 0."""

    extents: list[Extent]
    records: Longs


def grep(source: Source, request: pb.GrepRequest) -> Iterator[pb.GrepResponse]:
    found = _limited(_by_log(source, request.filters, _selector(source, request)), request)
    if request.count_only:
        hits: Iterable[pb.Hits] = (pb.Hits(name=log.extents[0].name, count=len(log.records)) for log in found)
    else:
        hits = (part for log in found if len(log.records) for part in _hits(source, log, request))
    return _messages(hits)


def _selector(source: Source, request: pb.GrepRequest) -> Callable[[Segment, list[Extent]], dict[Extent, Longs]]:
    if not request.patterns and not request.template:
        raise InvalidError("a search needs a pattern or a template id")
    patterns = Patterns(request) if request.patterns else None
    of_template: Callable[[Segment], Flags] | None = None
    if request.template:
        from logkiln_core.query.templates import select_template  # other searches do without its kernels

        of_template = select_template(source, list(source.extents(request.filters)), request.template)

    def select(segment: Segment, extents: list[Extent]) -> dict[Extent, Longs]:
        records = matching(segment, extents, patterns) if patterns else np.sort(records_of(segment, extents))
        if of_template and len(records):
            records = records[of_template(segment)[records]]
        if request.invert:
            records = np.setdiff1d(np.sort(records_of(segment, extents)), records, assume_unique=True)
        starts, stops = bounds_of(segment, extents)
        cuts = zip(extents, starts.tolist(), *np.searchsorted(records, [starts, stops]).tolist(), strict=True)
        return {
            extent: records[first:last] + np.int64(extent.first_record - start) if first < last else _NONE
            for extent, start, first, last in cuts
        }

    return select


_NONE: Longs = np.empty(0, np.int64)


def _by_log(
    source: Source, filters: pb.Filters, select: Callable[[Segment, list[Extent]], dict[Extent, Longs]]
) -> Iterator[Found]:
    def in_order(window: list[Extent]) -> Iterator[tuple[Extent, Longs]]:
        results, ready = by_segment(source, window, select), {}
        for extent in window:
            if extent not in ready:
                ready.update(next(results))
            yield extent, ready.pop(extent)

    selections = chain.from_iterable(map(in_order, batches(source.extents(filters), _WINDOW_EXTENTS)))
    for _, group in groupby(selections, lambda selection: selection[0].name):
        extents, records = zip(*group, strict=True)
        yield Found(list(extents), np.concatenate(records) if len(records) > 1 else records[0])


def _limited(found: Iterable[Found], request: pb.GrepRequest) -> Iterator[Found]:
    per_log, left = request.max_per_log or 1 << 62, request.limit or 1 << 62
    for extents, records in found:
        yield Found(extents, records := records[: min(per_log, left)])
        left -= len(records)
        if not left:
            return


def _hits(source: Source, log: Found, request: pb.GrepRequest) -> Iterator[pb.Hits]:
    for extent in log.extents:
        shown, is_context = _shown(log.records, extent, request.before, request.after)
        if not len(shown):
            continue
        segment = source.segment(extent.segment)
        shift = segment.records(extent.entry).start - extent.first_record
        for at in range(0, len(shown), _BATCH_RECORDS):
            batch = slice(at, at + _BATCH_RECORDS)
            text, starts = segment.render(shown[batch] + shift, as_lines=True)
            for cut in range(0, len(text), limits.CHUNK_BYTES):
                ending = slice(*np.searchsorted(starts[1:], [cut, cut + limits.CHUNK_BYTES], "right"))
                lines = shown[batch][ending] + 1
                yield pb.Hits(
                    name=extent.name,
                    text=text[cut : cut + limits.CHUNK_BYTES].tobytes(),
                    lines=lines.tolist(),
                    context=lines[is_context[batch][ending]].tolist(),
                )


def _shown(selected: Longs, extent: Extent, before: int, after: int) -> tuple[Longs, Flags]:
    """The records of the extent that are selected or near one that is, and which of them are only near."""
    first, stop = extent.first_record, extent.first_record + extent.records
    near = selected[slice(*np.searchsorted(selected, [first - after, stop + before]))]
    if not (before or after) or not len(near):
        return near, np.zeros(len(near), np.bool_)
    ends = np.clip(near + after + 1, first, stop)
    starts = np.clip(near - before, np.concatenate([[first], ends[:-1]]), ends)
    shown = ranges((starts - first).astype(np.int32), (ends - starts).astype(np.int32)) + np.int64(first)
    return shown, np.isin(shown, near, invert=True)


def _messages(hits: Iterable[pb.Hits]) -> Iterator[pb.GrepResponse]:
    """The first findings go out at once, and messages then grow, since each has its cost."""
    batch: list[pb.Hits] = []
    size, enough = 0, 1
    for part in hits:
        batch.append(part)
        size += part.ByteSize() + _HITS_OVERHEAD
        if size >= enough:
            yield pb.GrepResponse(hits=batch)
            batch, size, enough = [], 0, min(4 * size, limits.CHUNK_BYTES)
    yield pb.GrepResponse(hits=batch)
