"""What a share link shows. A copy is made from the stored log when it is asked for, and kept only in memory."""

import asyncio
import hmac
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from xxhash import xxh3_64_hexdigest

from logkiln_core.cache import SegmentCache
from logkiln_core.errors import KilnError
from logkiln_core.frames import EncodedSegment
from logkiln_core.limits import MIB
from logkiln_core.packing import SegmentWriter
from logkiln_core.profiles import Level, Profile
from logkiln_core.query.texts import texts
from logkiln_core.redaction import Redactor, Report
from logkiln_core.redaction.marks import LONGEST_MARK, Marker
from logkiln_core.segment import Segment
from logkiln_core.source import Extent
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store import live
from logkiln_server.store.live import Head
from logkiln_server.store.store import Store

NAME = "shared.log"
# Strangers start this work, so it has few threads; two, so that one huge log does not hold up the others.
THREADS = 2
KEPT_BYTES = 512 * MIB  # of text; it is held compressed
IDLE_SECONDS = 3600
SWEEP_SECONDS = 2
# The copy of a growing log is kept for so many times as long as it took to make.
REST_FACTOR = 10


class Copy:
    """A Source that holds one log and knows nothing of the store, so no query can reach beyond it."""

    def __init__(self, store: Store, head: Head, key: bytes) -> None:
        begun, report = time.monotonic(), Report()
        self._segments: list[EncodedSegment] = []
        self._cache = SegmentCache(128 * MIB)
        self.log = pb.Log(name=NAME, encoding=head.log.encoding, state=head.log.state, profile=pb.PROFILE_STRICT)
        with SegmentWriter(self._segments.append, Level.FAST) as writer:
            for _, text in texts(store, pb.Filters(names=[head.log.name])):
                writer.add(self.log, _renewed(store.redactor(Profile.STRICT).redact(text, report), key))
        self._extents, checksums = [], []
        for number, segment in enumerate(self._segments):
            for place, entry in enumerate(segment.index.entries):
                self._extents.append(Extent(NAME, 0, number, place, self.log.records, entry.log.records))
                self.log.records += entry.log.records
                self.log.size += entry.log.size
                checksums.append(entry.checksum)
        self.hidden = report.counts  # beyond what the stored log hides
        self.version = xxh3_64_hexdigest(repr(checksums).encode())
        self.rested = time.monotonic() + REST_FACTOR * (time.monotonic() - begun)

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        return iter([self.log] if after < NAME else [])

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        return iter(self._extents)

    def segment(self, number: int) -> Segment:
        return self._cache.get(number, lambda: Segment(self._segments[number], "the shared copy"))

    def redactor(self, profile: Profile) -> Redactor:
        return Redactor(profile)


def _renewed(chunks: Iterable[bytes], key: bytes) -> Iterator[bytes]:
    """With every pseudonym replaced under this key, also one that spans two chunks."""
    marker, rest = Marker(key, renews=True), b""
    for chunk in chunks:
        text = rest + chunk
        opening = text.rfind(b"[", -LONGEST_MARK)
        text, rest = (text, b"") if opening < 0 else (text[:opening], text[opening:])
        yield marker.renewed(text)
    yield marker.renewed(rest)


@dataclass
class _Kept:
    head: Head
    making: asyncio.Future[Copy]
    used: float = field(default_factory=time.monotonic)

    def serves(self, head: Head) -> bool:
        if (head.id, head.rewrites, head.seals) != (self.head.id, self.head.rewrites, self.head.seals):
            return False
        if not self.making.done():
            return True
        if self.making.exception():
            return False
        is_level = (head.log.size, head.log.state) == (self.head.log.size, self.head.log.state)
        return is_level or time.monotonic() < self.making.result().rested


class Copies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.secrets.key("links")
        self._threads = ThreadPoolExecutor(THREADS, "copy")
        self._kept: dict[bytes, _Kept] = {}

    async def of(self, head: Head, audience: bytes) -> Copy:
        """One `audience` gets the same pseudonyms every time and from every server, and no other gets them."""
        kept = self._kept.pop(audience, None)
        if not (kept and kept.serves(head)):
            make = partial(Copy, self._store, head, hmac.digest(self._key, audience, "sha256"))
            kept = _Kept(head, asyncio.wrap_future(self._threads.submit(make)))
            kept.making.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._kept[audience], kept.used = kept, time.monotonic()
        while len(self._kept) > 1 and sum(each.head.log.size + MIB for each in self._kept.values()) > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        return await asyncio.shield(kept.making)

    async def sweep(self) -> None:
        """Forget the copies that are idle, and those of logs that have been purged or deleted."""
        try:
            while True:
                await asyncio.sleep(SWEEP_SECONDS)
                with suppress(KilnError):
                    for audience, kept in list(self._kept.items()):
                        is_stale = await asyncio.to_thread(self._is_stale, kept)
                        if is_stale and self._kept.get(audience) is kept:
                            del self._kept[audience]
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _is_stale(self, kept: _Kept) -> bool:
        with self._store.database.reading() as connection:
            head = live.by_id(connection, kept.head.id)
        return not head or head.rewrites != kept.head.rewrites or time.monotonic() > kept.used + IDLE_SECONDS
