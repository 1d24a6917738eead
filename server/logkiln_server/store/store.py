"""The store as a whole. A blob is written before the catalog names it, and deleted after the catalog forgets it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from logkiln_core import archive
from logkiln_core.cache import SegmentCache
from logkiln_core.errors import DamagedError, KilnError, UnavailableError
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

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self.blobs = blobs
        self.secrets = Secrets(database)
        self.catalog = Catalog(database, self.secrets.key("identity"))
        self._database = database
        self._pseudonym_key = self.secrets.key("pseudonym")
        self._cache = SegmentCache()

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        return selection.logs(self._database, filters, after)

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        return selection.extents(self._database, filters)

    def segment(self, number: int) -> Segment:
        return self._cache.get(number, lambda: self._load(number))

    def pseudonym_key(self) -> bytes:
        return self._pseudonym_key

    def publish(self, arrivals: Sequence[Arrival], written: Sequence[Written]) -> dict[str, Outcome]:
        try:
            return self.catalog.publish(arrivals, written)
        except UnavailableError:
            with suppress(KilnError):  # on a full disk, give the space back now
                self.delete_orphans(segment.blob for segment in written)
            raise

    def delete_retired(self, before: float) -> None:
        for blob in self.catalog.forget_retired(before):
            self.blobs.delete(blob)

    def delete_orphans(self, blobs: Iterable[str]) -> None:
        """Delete those that the catalog does not name. None of them may be about to be published."""
        for blob in set(blobs) - self.catalog.blobs():
            self.blobs.delete(blob)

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
