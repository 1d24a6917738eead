"""Selects records, applies grep's limits and context log by log, and sends them in name order."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent, Source, Spreading
from logkiln_core.errors import InvalidError
from logkiln_core.kernels.arrays import ranges
from logkiln_core.kernels.jit import Bytes, Flags, Longs
from logkiln_core.query.excerpts import Excerpt
from logkiln_core.query.matching import matching
from logkiln_core.query.patterns import Patterns
from logkiln_core.query.scan import batches, bounds_of, messages, selected, spread
from logkiln_proto.v1 import logkiln_pb2 as pb

# A segment is searched once for all its extents among so many, wherever their names put them.
_WINDOW_EXTENTS = 100_000
_BATCH_RECORDS = 65_536
_KEPT_EXCERPTS = 64
_NONE: Longs = np.empty(0, np.int64)


class Searched(NamedTuple):
    """What the search of one segment gives."""

    records: dict[Extent, Longs]
    excerpt: Excerpt | None = None


Select = Callable[[Segment, list[Extent]], Searched]


class Found(NamedTuple):
    """The selected records of a log, counted from 0."""

    extents: list[Extent]
    records: Longs


class Shown(NamedTuple):
    """Records of a log to send, all from one extent, and those of them that are only context."""

    extent: Extent
    records: Longs
    context: Longs


def grep(source: Source, request: pb.GrepRequest) -> Iterator[pb.GrepResponse]:
    excerpts: dict[int, Excerpt] = {}  # of the segments last searched
    found = _by_log(source, request.filters, _selector(source, request), excerpts)
    if request.limit or request.max_count:
        found = _limited(found, request)
    if request.count_only:
        hits: Iterable[pb.Hits] = (pb.Hits(name=log.extents[0].name, count=len(log.records)) for log in found)
    else:
        shown = (
            part
            for log in found
            if len(log.records)
            for part in _shown(log, request.before_context, request.after_context)
        )
        hits = (part for batch in _together(shown) for part in _hits(batch, *_lines(source, excerpts, batch)))
    return (pb.GrepResponse(hits=batch) for batch in messages(hits))


def _selector(source: Source, request: pb.GrepRequest) -> Select:
    if not request.patterns and not request.template:
        raise InvalidError("a search needs a pattern or a template id")
    patterns = Patterns(request) if request.patterns else None
    of_template: Callable[[Segment], Flags] | None = None
    if request.template:
        from logkiln_core.query.templates import select_template  # other searches do without its kernels

        of_template = select_template(source, list(source.extents(request.filters)), request.template)

    wants_excerpts = isinstance(source, Spreading) and not request.count_only
    invert_match, before, after = request.invert_match, request.before_context, request.after_context

    def select(segment: Segment, extents: list[Extent]) -> Searched:
        records = matching(segment, extents, patterns) if patterns else np.flatnonzero(selected(segment, extents))
        if of_template and len(records):
            records = records[of_template(segment)[records]]
        if invert_match:
            others = selected(segment, extents)
            others[records] = False
            records = np.flatnonzero(others)
        if not len(records):
            return Searched(dict.fromkeys(extents, _NONE))
        starts, stops = bounds_of(segment, extents)
        cuts = zip(extents, starts.tolist(), *np.searchsorted(records, [starts, stops]).tolist(), strict=True)
        found = {
            extent: records[first:last] + np.int64(extent.first_record - start) if first < last else _NONE
            for extent, start, first, last in cuts
        }
        return Searched(found, Excerpt.around(segment, extents, records, before, after) if wants_excerpts else None)

    return select


def _by_log(source: Source, filters: pb.Filters, select: Select, excerpts: dict[int, Excerpt]) -> Iterator[Found]:
    def in_order(window: list[Extent]) -> Iterator[tuple[Extent, Longs]]:
        results, ready = spread(source, window, select), {}
        for extent in window:
            if extent not in ready:
                records, excerpt = next(results)
                ready.update(records)
                if excerpt:
                    excerpts[extent.segment] = excerpt
                    if len(excerpts) > _KEPT_EXCERPTS:
                        del excerpts[next(iter(excerpts))]
            yield extent, ready.pop(extent)

    selections = chain.from_iterable(map(in_order, batches(source.extents(filters), _WINDOW_EXTENTS)))
    for _, group in groupby(selections, lambda selection: selection[0].name):
        extents, records = zip(*group, strict=True)
        yield Found(list(extents), np.concatenate(records) if len(records) > 1 else records[0])


def _limited(found: Iterable[Found], request: pb.GrepRequest) -> Iterator[Found]:
    per_log, left = request.max_count or 1 << 62, request.limit or 1 << 62
    for extents, records in found:
        yield Found(extents, records := records[: min(per_log, left)])
        left -= len(records)
        if not left:
            return


def _shown(log: Found, before: int, after: int) -> Iterator[Shown]:
    for extent in log.extents:
        first, stop = extent.first_record, extent.first_record + extent.records
        near = records = log.records
        if len(log.extents) > 1:
            near = records = near[slice(*np.searchsorted(near, [first - after, stop + before]))]
        if (before or after) and len(near):
            ends = np.clip(near + after + 1, first, stop)
            starts = np.clip(near - before, np.concatenate([[first], ends[:-1]]), ends)
            records = ranges((starts - first).astype(np.int32), (ends - starts).astype(np.int32)) + np.int64(first)
        for at in range(0, len(records), _BATCH_RECORDS):
            some = records[at : at + _BATCH_RECORDS]
            yield Shown(extent, some, _NONE if records is near else np.setdiff1d(some, near, assume_unique=True))


def _together(parts: Iterable[Shown]) -> Iterator[list[Shown]]:
    """Parts that can be written out in one step."""
    for _, run in groupby(parts, lambda part: part.extent.segment):
        batch: list[Shown] = []
        count = 0
        for part in run:
            batch.append(part)
            count += len(part.records)
            if count >= _BATCH_RECORDS:
                yield batch
                batch, count = [], 0
        if batch:
            yield batch


def _lines(source: Source, excerpts: dict[int, Excerpt], parts: list[Shown]) -> tuple[Bytes, Longs]:
    number = parts[0].extent.segment
    wanted = [(extent.entry, records - extent.first_record) for extent, records, _ in parts]
    if number in excerpts and (lines := excerpts[number].lines(wanted)):
        return lines
    segment = source.segment(number)
    return segment.render(np.concatenate([within + segment.records(entry).start for entry, within in wanted]), True)


def _hits(parts: list[Shown], text: Bytes, starts: Longs) -> Iterator[pb.Hits]:
    first = 0
    for extent, records, context in parts:
        bounds = starts[first : first + len(records) + 1]
        first += len(records)
        done, end = 0, int(bounds[-1])
        for cut in range(int(bounds[0]), end, limits.CHUNK_BYTES):
            stop = min(cut + limits.CHUNK_BYTES, end)
            ended = len(records) if stop == end else int(bounds.searchsorted(stop, "right")) - 1
            lines, done = records[done:ended] + 1, ended
            hits = pb.Hits(name=extent.name, text=text[cut:stop].tobytes(), lines=lines.tolist())
            if len(context):
                hits.context.extend(np.intersect1d(lines, context + 1, assume_unique=True).tolist())
            yield hits
