"""Purge: search all that the store holds, mask what is found, and search again until nothing is.

It keeps no state of its own, so after a crash the same search finds exactly what is left to do.
"""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

from sqlalchemy import select

from logkiln_core.errors import DamagedError, InvalidError, LimitError
from logkiln_core.limits import KIB
from logkiln_core.profiles import Profile
from logkiln_core.redaction import Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1 import upkeep_pb2 as upkeep
from logkiln_server import limits
from logkiln_server.store.blobs import FolderBlobs
from logkiln_server.store.embedded import CATALOG, REPLACED_CATALOG, SEGMENTS
from logkiln_server.store.schema import extents, logs, segments
from logkiln_server.upkeep import texts
from logkiln_server.upkeep.masking import mask_descriptions, masked
from logkiln_server.upkeep.rewriter import Rewriter, Steps
from logkiln_server.upkeep.stored import LogRow, chosen

# Searches in one call. More than two are needed only while the value keeps arriving.
_ROUNDS = 4


@dataclass
class _Found:
    """What holds a value."""

    places: list[str] = field(default_factory=list)  # all of it, in words
    segments: set[int] = field(default_factory=set)
    texts: set[int] = field(default_factory=set)  # ids of logs
    described: list[LogRow] = field(default_factory=list)
    pending: set[str] = field(default_factory=set)
    covered: upkeep.PurgeResponse = field(default_factory=upkeep.PurgeResponse)


def purge(rewriter: Rewriter, request: upkeep.PurgeRequest) -> Iterator[upkeep.PurgeResponse | None]:
    if not request.secrets or min(len(value.strip()) for value in request.secrets) < limits.SHORTEST_PURGED_BYTES:
        raise InvalidError(f"purge needs values of at least {limits.SHORTEST_PURGED_BYTES} bytes each")
    if sum(map(len, request.secrets)) > limits.PURGED_BYTES:
        raise LimitError(f"the values to purge can be at most {limits.PURGED_BYTES // KIB} KiB in all")
    work = _Purge(rewriter, Redactor(Profile.NONE, known=request.secrets))
    affected: set[int] = set()
    try:
        found = yield from work.search()
        for attempt in range(1, _ROUNDS + 1):
            affected |= found.texts | {row.id for row in found.described}
            if request.dry_run or attempt == _ROUNDS or (attempt > 1 and not found.places):
                break
            yield from work.remove(found, insist=attempt > 1)
            found = yield from work.search()
    finally:
        rewriter.worker.rest()
    report = upkeep.PurgeResponse(
        logs=len(affected), names=work.names(affected), remaining=found.places[: limits.PURGE_FINDINGS]
    )
    report.MergeFrom(found.covered)
    yield report


class _Purge:
    def __init__(self, rewriter: Rewriter, redactor: Redactor) -> None:
        self._rewriter, self._store, self._worker = rewriter, rewriter.store, rewriter.worker
        self._redactor = redactor
        self._searched: dict[str, tuple[bool, list[int], int]] = {}  # a blob never changes, so once is enough
        self._clean: set[tuple[texts.Place, ...]] = set()

    def search(self) -> Generator[None, None, _Found]:
        """A new place where the store keeps users' text needs a search here, and a step in `remove`."""
        found = _Found()
        yield from self._search_blobs(found)
        yield from self._search_across_parts(found)
        yield from self._search_rows(found)
        yield from self._search_files(found)
        return found

    def remove(self, found: _Found, insist: bool) -> Steps:
        """Rows come first, since new segments and ledgers are written from them."""
        store = self._store
        for path in store.folder.glob(f"{REPLACED_CATALOG}*"):  # it cannot be masked, and its segments are about to go
            path.unlink()
        mask_descriptions(store, found.described, self._redactor)
        yield from self._rewriter.empty(found.segments, dict.fromkeys(found.texts, self._redactor))
        yield from self._rewriter.release()
        store.write_ledgers()
        if found.segments:
            store.delete_retired(patience=0)
        yield from store.peers.forget_everywhere()
        if insist:
            store.settle_for_others(found.pending)
        elif found.pending:
            time.sleep(1)  # most are about to be published
        # A shared catalog's files cannot be searched, and may keep the names of deleted logs too.
        if store.database.is_shared or (insist and any(CATALOG in place for place in found.places)):
            store.database.scrub()

    def names(self, ids: set[int]) -> list[str]:
        query = select(logs.c.name).where(logs.c.id.in_(sorted(ids)[: limits.PURGE_FINDINGS])).order_by(logs.c.name)
        with self._store.database.reading() as connection:
            return [masked(self._redactor, name) for name in connection.scalars(query)]

    def _search_blobs(self, found: _Found) -> Steps:
        blobs = self._store.blobs
        keys, pending = blobs.keys(), blobs.pending()  # before the catalog, which names a blob before it is confirmed
        with self._store.database.reading() as connection:
            known = {segment.blob: segment for segment in connection.execute(select(segments))}
        for blob in sorted(keys | {blob for blob, segment in known.items() if segment.retired is None}):
            yield
            try:
                if blob not in self._searched:
                    self._searched[blob] = self._worker(texts.search_segment, blobs, blob, self._redactor)
                holds, entries, size = self._searched[blob]
                holds = holds or self._worker(texts.search_ledger, blobs, blob, self._redactor)
                found.covered.segments += 1
                found.covered.size += size
                place = f"segment {blob}"
            except DamagedError as error:
                holds, entries, place = blob in blobs.keys(), [], str(error)  # noqa: SIM118 - not a dict
            if not holds:
                continue
            if segment := known.get(blob):
                found.segments.add(segment.id)
                found.texts |= self._logs_at(segment.id, entries)
            elif blob in pending:
                found.pending.add(blob)
            else:
                place += ", which the catalog does not know"
            found.places.append(place)

    def _logs_at(self, segment: int, entries: list[int]) -> set[int]:
        query = select(extents.c.log).where(extents.c.segment == segment, extents.c.entry.in_(entries))
        with self._store.database.reading() as connection:
            return set(connection.scalars(query))

    def _search_across_parts(self, found: _Found) -> Steps:
        """A value can begin in one extent of a long or live log, and end in the next."""
        divided = select(logs).where(logs.c.id.in_(select(extents.c.log).where(extents.c.part == 1)))
        with self._store.database.reading() as connection:
            rows = [row for row in connection.execute(divided) if row.id not in found.texts]
        for read in self._rewriter.portions(rows):
            jobs = [job for log in read if tuple((job := log.job(self._redactor)).places) not in self._clean]
            changes = self._worker(texts.rehearse, self._store.blobs, jobs)
            for log in read:
                if (change := changes.get(log.row.name)) and change.altered:
                    found.texts.add(log.row.id)
                    found.segments.update(extent.segment for extent in log.extents)
                    found.places.append(f"the log {masked(self._redactor, log.row.name)}")
                elif change:
                    self._clean.add(tuple(log.job(None).places))
            yield

    def _search_rows(self, found: _Found) -> Steps:
        for rows in chosen(self._store, pb.Filters(), everything=True):
            if texts.mentions(
                self._redactor, (text for row in rows for text in texts.description(row.name, row.labels))
            ):
                for row in rows:
                    if texts.mentions(self._redactor, texts.description(row.name, row.labels)):
                        found.described.append(row)
                        found.places.append(f"the name or labels of {masked(self._redactor, row.name)}")
            yield

    def _search_files(self, found: _Found) -> Steps:
        """Every other file, byte for byte."""
        folder = self._store.folder
        if self._store.database.is_shared and FolderBlobs(folder / SEGMENTS).keys():
            found.places.append(f"perhaps {SEGMENTS}/ in the data folder, where the store was before its move")
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not self._searched.keys() & {path.name, f"{path.name}.kiln"}:
                found.covered.files += 1
                if self._worker(texts.search_file, path, self._redactor):
                    found.places.append(f"the file {masked(self._redactor, str(path.relative_to(folder)))}")
                yield
