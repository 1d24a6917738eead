"""The store as a whole. A blob is written before any log refers to it, and deleted after the last one has gone."""

import math
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Self

from sqlalchemy import bindparam, delete, func, select

from logkiln_core.archive import file as archive
from logkiln_core.archive.cache import SegmentCache
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent
from logkiln_core.errors import DamagedError, KilnError, UnavailableError
from logkiln_core.limits import MIB
from logkiln_core.profiles import Profile
from logkiln_core.redaction import Redactor, Settings
from logkiln_core.templates.census import forget_groupings
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store import indexes, ledgers, schema, selection
from logkiln_server.store.arrival import Arrival, Outcome, Written
from logkiln_server.store.blobs import Blobs, written_at
from logkiln_server.store.catalog import Catalog
from logkiln_server.store.database import Database
from logkiln_server.store.holds import Holds, renew
from logkiln_server.store.peers import Peers
from logkiln_server.store.rows import fingerprint
from logkiln_server.store.secrets import Secrets

# Less than an archive's reader takes, to leave room for a long read and a rewrite at once.
_CACHE_BYTES = 544 * MIB

_segments = schema.segments.c


class Store:
    """A Source for queries, and safe to use from several threads."""

    def __init__(self, database: Database, blobs: Blobs, settings: Settings, folder: Path) -> None:
        self.folder = folder  # what this server keeps on its own disk
        self.holds = Holds()
        self.blobs = blobs
        self.secrets = Secrets(database)
        self.catalog = Catalog(database, self.secrets.key("identity"))
        self.database = database
        self._pseudonym_key = self.secrets.key("pseudonym")
        self._settings = settings
        self._cache = SegmentCache(_CACHE_BYTES)
        self._doubting = False
        self._tidier = threading.Lock()  # so that threads do not each wait on a connection
        self.peers = Peers(database, self.holds, self._forget_cached)

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        return selection.logs(self.database, filters, after)

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        if self._doubting and not filters.ListFields():
            self._check_catalog()
        return self.holds.new().on(selection.extents(self.database, filters))

    def segment(self, number: int) -> Segment:
        renew(number)
        number = int(number)  # without its hold, which the cache must not keep
        return self._cache.get(number, lambda: self._load(number))

    def redactor(self, profile: Profile) -> Redactor:
        return Redactor(profile, self._pseudonym_key, settings=self._settings)

    def afresh(self) -> Self:
        """The same store, for `verify`: it reads its blobs again, and checks the catalog if all logs are selected."""
        store = copy(self)
        store._cache, store._doubting = SegmentCache(budget=0), True
        return store

    def publish(self, arrivals: Sequence[Arrival], written: Sequence[Written]) -> dict[str, Outcome]:
        try:
            return self.catalog.publish(arrivals, written)
        finally:
            with suppress(KilnError, OSError):  # they are settled as orphans
                self.settle([segment.blob for segment in written])

    def settle(self, pending: Collection[str]) -> None:
        """Keep the blobs that the catalog names, and delete the rest. None may be about to be published."""
        abandoned = self.catalog.abandoned(pending)
        for blob in pending:
            (self.blobs.delete if blob in abandoned else self.blobs.confirm)(blob)

    def settle_for_others(self, pending: Collection[str]) -> None:
        """Likewise, for blobs whose writers may still be at work. Those writers fail, and lose nothing."""
        for blob in pending:
            self.catalog.bar(blob)
            self.settle([blob])

    def collect_orphans(self, age: float = limits.ORPHAN_SECONDS) -> None:
        """Settle the blobs that a dead server left."""
        before = time.time_ns() - age * 1e9
        self.settle_for_others([blob for blob in self.blobs.pending() if written_at(blob) < before])

    def write_ledgers(self) -> None:
        with self._tidying():
            ledgers.write_outdated(self.database, self.blobs)

    def delete_retired(self, patience: float = limits.STALLED_SECONDS) -> int:
        """Return how many segments queries are keeping. With no `patience`, they keep none."""
        with self._tidying():
            with self.database.reading() as connection:
                query = select(_segments.id, _segments.blob).where(_segments.retired >= 0)
                retired = {row.id: row.blob for row in connection.execute(query)}
            elsewhere = self.peers.oldest_hold() if retired and patience else math.inf
            free = self.holds.free(retired, patience, elsewhere)
            for number in free:
                self.blobs.delete(retired[number])
                self._cache.forget(number)
            if free:
                with self.database.writing() as connection:
                    forget = delete(schema.segments).where(_segments.id == bindparam("number"))
                    connection.execute(forget, [{"number": number} for number in free])
            return len(retired) - len(free)

    def _forget_cached(self) -> None:
        self._cache = SegmentCache(_CACHE_BYTES)
        forget_groupings()

    @contextmanager
    def _tidying(self) -> Iterator[None]:
        """One at a time, or a ledger could be written over a newer one, or after its blob has gone."""
        with self._tidier, self.database.claim("tidying", wait=True):
            yield

    def _load(self, number: int) -> Segment:
        with self.database.reading() as connection:
            row = connection.execute(select(schema.segments).where(_segments.id == number)).first()
        if row:
            try:
                return read_segment(self.blobs, row.blob, row.fingerprint)
            except DamagedError:
                in_use = select(_segments.id).where(_segments.id == row.id, _segments.retired.is_(None))
                with self.database.reading() as connection:
                    if connection.scalar(in_use):
                        raise
        raise UnavailableError("a log was rewritten or deleted while it was being read; try again")

    def _check_catalog(self) -> None:
        self.database.check()
        log, extent = schema.logs.c, schema.extents.c
        records = select(func.coalesce(func.sum(extent.records), -1)).where(extent.log == log.id).scalar_subquery()
        with self.database.reading() as connection:
            if name := connection.scalar(select(log.name).where(log.records != records).limit(1)):
                raise DamagedError(f"the catalog is damaged: it has lost a part of {name!r}")
            if name := connection.scalar(indexes.OUT_OF_BOUNDS.limit(1)):
                raise DamagedError(f"the catalog is damaged: a search by time can miss {name!r}")


def read_segment(blobs: Blobs, blob: str, expected: int | None = None) -> Segment:
    """`expected` is the fingerprint that the catalog has for it."""
    origin = f"segment {blob}"
    try:
        segments = archive.read_segments(blobs.get(blob), origin)
    except FileNotFoundError:
        raise DamagedError(f"{origin} is missing") from None
    except OSError as error:
        raise DamagedError(f"{origin} cannot be read: {error.strerror}") from None
    if len(segments) != 1 or expected not in (None, fingerprint(segments[0].index)):
        raise DamagedError(f"{origin} is not the file that was stored")
    return segments[0]
