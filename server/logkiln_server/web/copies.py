"""What a share link shows. A copy is made from the stored log when it is asked for, and kept only in memory."""

import asyncio
import hmac
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from xxhash import xxh3_64_hexdigest

from logkiln_core.archive.cache import SegmentCache
from logkiln_core.archive.frames import EncodedSegment
from logkiln_core.archive.packing import SegmentWriter
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent
from logkiln_core.errors import KilnError, UnavailableError
from logkiln_core.profiles import Level, Profile
from logkiln_core.query.texts import texts
from logkiln_core.redaction import Redactor, Report
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store import live
from logkiln_server.store.live import Head
from logkiln_server.store.store import Store

NAME = "shared.log"

_segment_numbers = count()


class Copy:
    """A Source that holds one log and knows nothing of the store, so no query can reach beyond it."""

    def __init__(self, log: pb.Log, text: Iterable[bytes], decoded: SegmentCache, report: Report | None) -> None:
        """Reading `text` fills `report` with what the copy hides beyond the stored log."""
        begun, encoded = time.monotonic(), list[EncodedSegment]()
        self.log = pb.Log(name=NAME, encoding=log.encoding, state=log.state, profile=pb.PROFILE_STRICT)
        with SegmentWriter(encoded.append, Level.FAST) as writer:
            writer.add(self.log, text)
        self._segments, self._decoded = {next(_segment_numbers): segment for segment in encoded}, decoded
        self._extents, checksums = [], []
        for number, segment in self._segments.items():
            for place, entry in enumerate(segment.index.entries):
                self._extents.append(Extent(NAME, 0, number, place, self.log.records, entry.log.records))
                self.log.records += entry.log.records
                self.log.size += entry.log.size
                checksums.append(entry.checksum)
        self.hidden = report.counts if report else Counter()
        self.memory = sum(len(frame) for segment in encoded for frame in segment.frames)
        self.version = xxh3_64_hexdigest(repr(checksums).encode())
        self.rested = time.monotonic() + limits.COPY_REST_FACTOR * (time.monotonic() - begun)

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        return iter([self.log] if after < NAME else [])

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        return iter(self._extents)

    def segment(self, number: int) -> Segment:
        return self._decoded.get(number, lambda: Segment(self._segments[number], "the shared copy"))

    def redactor(self, profile: Profile) -> Redactor:
        return Redactor(profile)

    def release(self) -> None:
        for number in self._segments:
            self._decoded.forget(number)


@dataclass
class _Kept:
    head: Head
    making: asyncio.Future[Copy]

    @property
    def copy(self) -> Copy | None:
        return self.making.result() if self.making.done() and not self.making.exception() else None

    @property
    def memory(self) -> int:
        return self.copy.memory if self.copy else 0

    def serves(self, head: Head) -> bool:
        if (head.id, head.rewrites, head.seals) != (self.head.id, self.head.rewrites, self.head.seals):
            return False
        if not self.copy:
            return not self.making.done()
        is_level = (head.log.size, head.log.state) == (self.head.log.size, self.head.log.state)
        return is_level or time.monotonic() < self.copy.rested


class Copies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.secrets.key("links")
        self._threads = ThreadPoolExecutor(limits.COPY_THREADS, "copy")
        self._decoded = SegmentCache(limits.DECODED_COPY_BYTES)
        self._kept: dict[bytes, _Kept] = {}  # the latest used last
        self._is_stopping = False

    async def of(self, head: Head, audience: bytes, report: Report | None = None) -> Copy:
        """One `audience` gets the same pseudonyms every time and from every server, and no other gets them."""
        return await asyncio.shield(self.prepare(head, audience, report))

    def prepare(self, head: Head, audience: bytes, report: Report | None = None) -> asyncio.Future[Copy]:
        if not (audience in self._kept and self._kept[audience].serves(head)):
            self._forget(audience)
            text = self._strict(head.log.name, audience, report)
            making = asyncio.wrap_future(self._threads.submit(Copy, head.log, text, self._decoded, report))
            making.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody may be waiting
            self._kept[audience] = _Kept(head, making)
        kept = self._kept[audience] = self._kept.pop(audience)
        while len(self._kept) > 1 and self._is_full():
            self._forget(next(iter(self._kept)))
        return kept.making

    async def sweep(self) -> None:
        """Forget the copies of logs that have been purged or deleted. They would not be shown again."""
        try:
            while True:
                await asyncio.sleep(limits.COPY_SWEEP_SECONDS)
                if heads := {audience: kept.head for audience, kept in self._kept.items()}:
                    with suppress(KilnError):
                        for audience in await asyncio.to_thread(self._outdated, heads):
                            if audience in self._kept and self._kept[audience].head is heads[audience]:
                                self._forget(audience)
        finally:
            self._is_stopping = True
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _is_full(self) -> bool:
        memory = sum(kept.memory for kept in self._kept.values())
        return len(self._kept) > limits.KEPT_COPIES or memory > limits.KEPT_COPY_BYTES

    def _strict(self, name: str, audience: bytes, report: Report | None) -> Iterator[bytes]:
        redactor = self._store.redactor(Profile.STRICT).rekey(hmac.digest(self._key, audience, "sha256"))
        for _, text in texts(self._store, pb.Filters(names=[name])):
            yield from self._until_stop(redactor.redact(self._until_stop(text), report))

    def _until_stop(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if self._is_stopping:
                raise UnavailableError("the server is stopping")
            yield chunk

    def _outdated(self, heads: dict[bytes, Head]) -> list[bytes]:
        with self._store.database.reading() as connection:
            stamps = live.stamps(connection, {head.id for head in heads.values()})
        return [audience for audience, head in heads.items() if stamps.get(head.id, [None])[0] != head.revision]

    def _forget(self, audience: bytes) -> None:
        if (kept := self._kept.pop(audience, None)) and kept.copy:
            kept.copy.release()
