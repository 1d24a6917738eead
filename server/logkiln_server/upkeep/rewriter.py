"""The one way in which stored logs are written anew. Compaction, freeing space and purge all go through it."""

import time
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from prometheus_client import Counter
from sqlalchemy import select

from logkiln_core import limits
from logkiln_core.errors import KilnError
from logkiln_core.profiles import Level
from logkiln_core.query.scan import batches
from logkiln_core.redaction import Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.child import Child
from logkiln_server.store.schema import segments
from logkiln_server.store.store import Store
from logkiln_server.upkeep import texts
from logkiln_server.upkeep.stored import LogRow, Stored, look_up, rows_in, swap

if TYPE_CHECKING:
    from logkiln_server.bulk.rewriting import Rewrites

# How long a command waits for queries that hold segments before it reports, and leaves those to the background.
_WAIT_SECONDS = 2
# So many logs with so little text fill a segment. More hardly compress better, and a reader opens its whole index.
_TINY_LOGS, _TINY_BYTES = 5000, limits.MIB

_REWRITTEN = Counter("logkiln_rewritten_bytes", "Bytes of logs that upkeep wrote anew.", ["level"])


# Long work is a generator that yields between durable steps, where it can be given up.
Steps = Generator[None, None, None]


class Rewriter:
    def __init__(self, store: Store, group_by: str | None, cluster: "Rewrites | None" = None) -> None:
        self._cluster = cluster
        self.store = store
        self.worker = Child(texts.keep_in_background)
        self.rewritten = 0  # logs, ever
        self.damaged: set[int] = set()  # ids of logs
        self.unreadable: set[int] = set()  # segments, which the background does not try again
        self._group_by = group_by

    def merge(self, numbers: Collection[int], level: Level) -> Steps:
        """Sort the logs of these segments into one new run."""
        yield from self.rewrite(rows_in(self.store.database, numbers), level, time.time_ns())

    def empty(self, numbers: Collection[int], redactors: dict[int, Redactor] | None = None) -> Steps:
        """Move the logs out of these segments, which keep their level and run. `redactors` are by log id."""
        kinds = defaultdict(list)
        with self.store.database.reading() as connection:
            for segment in connection.execute(select(*segments.c["id", "level", "run"])):
                if segment.id in numbers:
                    kinds[segment.level == Level.BEST, segment.run].append(segment.id)
        for (is_best, run), alike in kinds.items():
            rows = rows_in(self.store.database, alike)
            live = [row for row in rows if row.state == pb.STATE_LIVE]  # kept apart, or they would pin a segment
            yield from self.rewrite(live, Level.FAST, None, redactors)
            finished = [row for row in rows if row.state != pb.STATE_LIVE]
            yield from self.rewrite(
                finished, Level.BEST if is_best else Level.DEFAULT, run or time.time_ns(), redactors
            )

    def rewrite(
        self, rows: Iterable[LogRow], level: Level, run: int | None, redactors: dict[int, Redactor] | None = None
    ) -> Steps:
        cluster = self._cluster if redactors is None else None  # a purge's values stay on this machine
        for some in batches(self.portions(sorted(rows, key=self._order)), cluster.at_once if cluster else 1):
            work = [[log.job(redactors.get(log.row.id) if redactors else None) for log in read] for read in some]
            for read, jobs, done in zip(some, work, cluster.rewrite(work, level) if cluster else [None], strict=True):
                written, changes = done or self.worker(texts.rewrite, self.store.blobs, jobs, level)
                try:
                    with self.store.database.writing() as connection:
                        swap(connection, read, written, changes, level, run)
                    self.store.write_ledgers()
                finally:
                    self.store.settle([segment.blob for segment in written])
                self.store.delete_retired()
                self._count(read, changes, level)
            yield

    def portions(self, rows: Iterable[LogRow]) -> Iterator[list[Stored]]:
        """What fills a segment, looked up when its turn comes. A larger log is alone, and so shares no segment."""
        for ids in _cut(rows):
            with self.store.database.reading() as connection:
                found = look_up(connection, ids)
            if found:
                yield list(found.values())

    def release(self) -> Steps:
        """Give the space of retired segments and deleted rows back to the disk."""
        with suppress(KilnError, OSError):  # on a full disk, deleting must come first
            self.store.write_ledgers()
        deadline = time.monotonic() + _WAIT_SECONDS
        while self.store.delete_retired() and time.monotonic() < deadline:
            time.sleep(0.05)
            yield
        self.store.database.shrink()

    def _order(self, row: LogRow) -> tuple[str, str]:
        return row.labels.get(self._group_by, ""), row.name

    def _count(self, read: list[Stored], done: Collection[str], level: Level) -> None:
        _REWRITTEN.labels(level.value).inc(sum(log.row.size for log in read if log.row.name in done))
        for log in read:
            if log.row.name in done:
                self.rewritten += 1
            elif self._is_unmoved(log):  # or else it was deleted or replaced first, and its segment has gone
                self.damaged.add(log.row.id)
                self.unreadable.update(extent.segment for extent in log.extents)

    def _is_unmoved(self, log: Stored) -> bool:
        with self.store.database.reading() as connection:
            now = look_up(connection, [log.row.id]).get(log.row.id)
        return now is not None and {old.segment for old in log.extents} <= {new.segment for new in now.extents}


def _cut(rows: Iterable[LogRow]) -> Iterator[list[int]]:
    ids: list[int] = []
    size = records = 0
    for row in rows:
        size, records = size + row.size, records + row.records
        most_logs = _TINY_LOGS if size < _TINY_BYTES else limits.SEGMENT_LOGS
        if ids and (size > limits.SEGMENT_BYTES or records >= limits.SEGMENT_LINES or len(ids) >= most_logs):
            yield ids
            ids, size, records = [], row.size, row.records
        ids.append(row.id)
    if ids:
        yield ids
