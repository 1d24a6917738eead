"""Ways to go through many extents with every core busy."""

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import TypeVar

import numpy as np
from google.protobuf.message import Message

from logkiln_core import limits
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent, Source, Spreading
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.arrays import ranges
from logkiln_core.kernels.jit import Flags, Ints

T = TypeVar("T")
R = TypeVar("R")
M = TypeVar("M", bound=Message)

_PART_OVERHEAD = 16


def by_segment(source: Source, extents: Iterable[Extent], work: Callable[[Segment, list[Extent]], R]) -> Iterator[R]:
    """Do `work` once for each segment, in the order of their first extents."""
    return ahead(lambda group: work(source.segment(group[0].segment), group), _groups(extents))


def spread(source: Source, extents: Iterable[Extent], work: Callable[[Segment, list[Extent]], R]) -> Iterator[R]:
    """Like `by_segment`, for work that can be done in another process: it and its result are picklable."""
    return source.spread(work, _groups(extents)) if isinstance(source, Spreading) else by_segment(source, extents, work)


def _groups(extents: Iterable[Extent]) -> list[list[Extent]]:
    groups = defaultdict(list)
    for extent in extents:
        groups[extent.segment].append(extent)
    return list(groups.values())


def runs(extents: Iterable[Extent]) -> Iterator[list[Extent]]:
    """Consecutive extents of one segment."""
    return (list(run) for _, run in groupby(extents, attrgetter("segment")))


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def limited(items: Iterable[T], limit: int) -> Iterator[T]:
    """A request's limit is 0 for none, and may be more than `islice` takes."""
    return islice(items, min(limit, sys.maxsize) or None)


def messages(parts: Iterable[M], first_bytes: int = 1) -> Iterator[list[M]]:
    """Parts in batches that each fit a message. The first goes out early; then they grow, as each has its cost."""
    batch: list[M] = []
    size, enough = 0, first_bytes
    try:
        for part in parts:
            batch.append(part)
            size += part.ByteSize() + _PART_OVERHEAD
            if size >= enough:
                yield batch
                batch, size, enough = [], 0, min(8 * size, limits.CHUNK_BYTES)
    except DamagedError:
        if batch:  # what can be saved
            yield batch
        raise
    if batch:
        yield batch


def ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, but working on the next few items while the caller has this one."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    threads = ThreadPoolExecutor(limits.THREADS, "scan")
    started: deque[Future[R]] = deque()
    try:
        for item in chain(first, items):
            started.append(threads.submit(work, item))
            if len(started) > limits.THREADS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def bounds_of(segment: Segment, extents: Iterable[Extent]) -> tuple[Ints, Ints]:
    """The first record of each extent in its segment, and the one after its last."""
    spans = [segment.records(extent.entry) for extent in extents]
    return np.array([span.start for span in spans], np.int32), np.array([span.stop for span in spans], np.int32)


def selected(segment: Segment, extents: Iterable[Extent]) -> Flags:
    """Which records of the segment are in the extents."""
    flags = np.zeros(segment.record_count, np.bool_)
    for extent in extents:
        records = segment.records(extent.entry)
        flags[records.start : records.stop] = True
    return flags


def records_of(segment: Segment, extents: Iterable[Extent]) -> Ints:
    starts, stops = bounds_of(segment, extents)
    return ranges(starts, stops - starts)
