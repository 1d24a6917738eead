"""Searching segments on the cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

import re2
from sqlalchemy import select

from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent
from logkiln_core.query.scan import ahead, batches
from logkiln_server import limits
from logkiln_server.bulk.blobs import for_workers
from logkiln_server.bulk.cluster import Cluster, Kind
from logkiln_server.rpc.queries import Cancellable
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.schema import segments
from logkiln_server.store.store import Store, read_segment

R = TypeVar("R")
Work = Callable[[Segment, list[Extent]], R]

# Tasks under way for each thread: enough that none waits for the next, and few for a search that ends early.
_AHEAD = 3


class Spread(Cancellable):
    """The store, for one search."""

    def __init__(self, cluster: Cluster, store: Store) -> None:
        super().__init__(store)
        self._cluster, self._store = cluster, store
        self._tasks: set[Future[Any]] = set()

    def spread(self, work: Work[R], groups: Sequence[list[Extent]]) -> Iterator[R]:
        def finish(started: tuple[list[Extent], Future[R | None] | None]) -> R:
            group, task = started
            if task and (result := task.result()) is not None:
                return result
            return work(self.segment(group[0].segment), group)

        is_worthwhile = len(groups) > 1 and self._cluster.room
        return ahead(finish, self._started(work, groups) if is_worthwhile else ((group, None) for group in groups))

    def cancel(self) -> None:
        super().cancel()
        for task in list(self._tasks):
            task.cancel()

    def _started(
        self, work: Work[R], groups: Sequence[list[Extent]]
    ) -> Iterator[tuple[list[Extent], Future[R | None] | None]]:
        started: deque[tuple[list[Extent], Future[R | None] | None]] = deque()
        for some in batches(groups, limits.FIRST_PAGE_LOGS):
            places = self._places([int(group[0].segment) for group in some])
            for group in some:
                started.append((group, self._start(work, group, places.get(group[0].segment))))
                while len(started) > _AHEAD * self._cluster.room:
                    yield started.popleft()
        yield from started

    def _start(self, work: Work[R], group: list[Extent], place: tuple[str, int] | None) -> Future[R | None] | None:
        if place is None or not self._cluster.room:
            return None
        extents = [extent._replace(segment=int(extent.segment)) for extent in group]  # without their hold
        task = self._cluster.submit(Kind.SEARCH, _search, for_workers(self._store.blobs), *place, work, extents)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if self.cancelled:
            task.cancel()
            raise CancelledError
        return task

    def _places(self, numbers: list[int]) -> dict[int, tuple[str, int]]:
        query = select(segments.c.id, segments.c.blob, segments.c.fingerprint).where(segments.c.id.in_(numbers))
        with self._store.database.reading() as connection:
            return {row.id: (row.blob, row.fingerprint) for row in connection.execute(query)}


def _search(blobs: Blobs, blob: str, fingerprint: int, work: Work[R], extents: list[Extent]) -> R:
    """Runs on a worker. It keeps neither the segment nor the pattern, so a purge has nothing to clear there."""
    try:
        return work(read_segment(blobs, blob, fingerprint), extents)
    finally:
        re2.purge()
