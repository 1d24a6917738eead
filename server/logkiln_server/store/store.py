"""The store as a whole. A blob is written before any log refers to it, and deleted after the last one has gone."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import Self

from logkiln_core import archive
from logkiln_core.cache import SegmentCache
from logkiln_core.errors import DamagedError, KilnError, UnavailableError
from logkiln_core.profiles import Profile
from logkiln_core.redaction import Redactor, Settings
from logkiln_core.segment import Segment
from logkiln_core.source import Extent
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store import selection
from logkiln_server.store.arrival import Arrival, Outcome, Written
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.catalog import Catalog
from logkiln_server.store.database import Database
from logkiln_server.store.secrets import Secrets


class Store:
    """A Source for queries, and safe to use from several threads."""

    def __init__(self, database: Database, blobs: Blobs, settings: Settings) -> None:
        self.blobs = blobs
        self.secrets = Secrets(database)
        self.catalog = Catalog(database, self.secrets.key("identity"))
        self.database = database
        self._pseudonym_key = self.secrets.key("pseudonym")
        self._settings = settings
        self._cache = SegmentCache()

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        return selection.logs(self.database, filters, after)

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        return selection.extents(self.database, filters)

    def segment(self, number: int) -> Segment:
        return self._cache.get(number, lambda: self._load(number))

    def redactor(self, profile: Profile) -> Redactor:
        return Redactor(profile, self._pseudonym_key, settings=self._settings)

    def afresh(self) -> Self:
        """The same store, reading its blobs again: a cached segment would hide damage to its file."""
        store = copy(self)
        store._cache = SegmentCache()
        return store

    def publish(self, arrivals: Sequence[Arrival], written: Sequence[Written]) -> dict[str, Outcome]:
        try:
            return self.catalog.publish(arrivals, written)
        finally:
            with suppress(KilnError, OSError):  # the next start settles them
                self.settle([segment.blob for segment in written])

    def settle(self, pending: Collection[str]) -> None:
        """Keep the blobs that the catalog names, and delete the rest. None may be about to be published."""
        named = self.catalog.blobs(among=pending)
        for blob in pending:
            (self.blobs.confirm if blob in named else self.blobs.delete)(blob)

    def delete_retired(self, before: float) -> None:
        for blob in self.catalog.retired(before):
            self.blobs.delete(blob)
            self.catalog.forget(blob)

    def _load(self, number: int) -> Segment:
        if (blob := self.catalog.blob_of(number)) is None:
            raise UnavailableError("a log was replaced while it was being read; try again")
        origin = f"segment {blob}"
        try:
            segments = archive.read_segments(self.blobs.get(blob), origin)
        except FileNotFoundError:
            raise DamagedError(f"{origin} is missing") from None
        if len(segments) != 1:
            raise DamagedError(f"{origin} is not the file that was stored")
        return segments[0]
