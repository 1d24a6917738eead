"""The text of logs, one after another, decoded ahead of the reader."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.source import Extent, Source
from logkiln_core.kernels.jit import Bytes
from logkiln_core.query.scan import ahead, batches
from logkiln_proto.v1 import logkiln_pb2 as pb

_PAGE_LOGS = 4096


class Stored(NamedTuple):
    log: pb.Log
    extents: list[Extent]


class Slice(NamedTuple):
    """Some records of an extent, counted from its first."""

    log: pb.Log
    extent: Extent
    records: range


def stored_logs(source: Source, filters: pb.Filters) -> Iterator[Stored]:
    for page in batches(source.logs(filters), _PAGE_LOGS):
        found = source.extents(pb.Filters(names=[log.name for log in page]))
        extents = {name: list(group) for name, group in groupby(found, lambda extent: extent.name)}
        yield from (Stored(log, extents[log.name]) for log in page if log.name in extents)


def slices(stored: Stored, wanted: range) -> list[Slice]:
    """The slices that hold those records of the log. There is always one."""
    every = [
        Slice(stored.log, extent, range(extent.records)[max(wanted.start - first, 0) : max(wanted.stop - first, 0)])
        for extent in stored.extents
        for first in [extent.first_record]
    ]
    return [part for part in every if part.records] or every[:1]


def texts(
    source: Source, filters: pb.Filters, wanted: Callable[[int], range] = range
) -> Iterator[tuple[pb.Log, Iterator[bytes]]]:
    """Each log with its text in chunks. `wanted` picks records, given how many a log has."""
    parts = (
        part
        for stored in stored_logs(source, filters)
        for part in slices(stored, wanted(sum(extent.records for extent in stored.extents)))
    )
    runs = (list(run) for _, run in groupby(parts, lambda part: part.extent.segment))
    rendered = chain.from_iterable(ahead(partial(_render, source), runs))
    for log, group in groupby(rendered, lambda pair: pair[0]):
        yield log, (chunk for _, text in group for chunk in chunks_of(text.data))


def _render(source: Source, run: list[Slice]) -> list[tuple[pb.Log, Bytes]]:
    segment = source.segment(run[0].extent.segment)

    def text(extent: Extent, records: range) -> Bytes:
        if len(records) == extent.records:
            return segment.text(extent.entry)
        first = segment.records(extent.entry).start
        return segment.render(np.arange(first + records.start, first + records.stop))[0].copy()

    return [(log, text(extent, records)) for log, extent, records in run]


def chunks_of(data: bytes | memoryview) -> Iterator[bytes]:
    return (bytes(data[at : at + limits.CHUNK_BYTES]) for at in range(0, len(data), limits.CHUNK_BYTES))
