"""Making a new catalog from the segments and their ledgers."""

import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from logkiln_core.errors import DamagedError, ExistsError, InvalidError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store import indexes, ledgers
from logkiln_server.store.arrival import Written
from logkiln_server.store.blobs import Blobs, FolderBlobs, sync_folder, written_at
from logkiln_server.store.embedded import CATALOG, REPLACED_CATALOG, SEGMENTS
from logkiln_server.store.folder import KEYS, check_format, claim, copied_keys
from logkiln_server.store.postgres import allow_pauses, continue_numbering
from logkiln_server.store.rows import Part, extent_rows, insert_segment, log_row, retire_if_unused
from logkiln_server.store.schema import IS_LIVE, extents, keys, logs, segments, tokens
from logkiln_server.store.shared import connect, is_in_use, mark_of
from logkiln_server.store.sqlite import Sqlite
from logkiln_server.store.store import read_segment

_CATALOG_FILES = "-wal", "-shm", ""
_KEYS_LOST = f"{KEYS} is lost too, so new logs get other pseudonyms, and a repeated push needs --replace"


class Rebuilt(NamedTuple):
    logs: int
    tokens: int
    damage: list[str]


def rebuild(data: Path) -> Rebuilt:
    """A catalog that is there is set aside. Its tokens are kept, if they can be read."""
    check_format(data)
    blobs = FolderBlobs(data / SEGMENTS)
    if not blobs.folder.is_dir():
        raise InvalidError(f"{data} is not a data folder: it has no {SEGMENTS}/")
    with claim(data):
        draft = data / f"{CATALOG}.new"
        for suffix in _CATALOG_FILES:
            Path(f"{draft}{suffix}").unlink(missing_ok=True)
        with closing(Sqlite(draft)) as database, database.writing() as connection:
            kept_tokens = _salvaged(data, tokens)
            kept_keys = _key_rows(data) or _salvaged(data, keys)
            for table, rows in ((tokens, kept_tokens), (keys, kept_keys)):
                if rows:
                    connection.execute(insert(table), rows)
            damage = _Builder(connection, blobs).build() + ([] if kept_keys else [_KEYS_LOST])
            count = connection.execute(select(func.count()).select_from(logs)).scalar_one()
        for suffix in _CATALOG_FILES:
            with suppress(FileNotFoundError):
                (data / f"{CATALOG}{suffix}").replace(data / f"{REPLACED_CATALOG}{suffix}")
        draft.replace(data / CATALOG)
        sync_folder(data)
    return Rebuilt(count, len(kept_tokens), damage)


def rebuild_shared(data: Path, blobs_url: str, catalog: str) -> Rebuilt:
    """Fills a new database. `data` is the folder of any of the store's servers, which has a copy of the keys."""
    check_format(data)
    if not (key_rows := _key_rows(data)):
        raise InvalidError(f"{data} has no {KEYS}; give the data folder of one of the store's servers")
    with claim(data), connect(blobs_url, catalog) as (blobs, database), database.writing() as connection:
        allow_pauses(connection)
        if is_in_use(connection):
            raise ExistsError(f"the catalog {database.name} is in use; rebuild into a new database")
        connection.execute(delete(keys))  # those of a server that was refused
        connection.execute(insert(keys), key_rows)
        if blobs.mark() != mark_of(connection):
            raise InvalidError(f"{blobs.url} does not hold the store whose keys are in {data}")
        damage = _Builder(connection, blobs).build()
        continue_numbering(connection)
        return Rebuilt(connection.execute(select(func.count()).select_from(logs)).scalar_one(), 0, damage)


def _key_rows(data: Path) -> list[dict[str, Any]]:
    return [{"purpose": purpose, "secret": secret} for purpose, secret in copied_keys(data).items()]


def _salvaged(data: Path, table: Table) -> list[dict[str, Any]]:
    if (data / CATALOG).exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(data / CATALOG)) as old:
            old.row_factory = sqlite3.Row
            return list(map(dict, old.execute(f"SELECT * FROM {table.name}")))
    return []


class _Builder:
    """Goes from the latest word on a segment to the earliest, so the first that is heard of a name stands."""

    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection, self._blobs = connection, blobs
        self._damage: list[str] = []
        self._unindexed: list[indexes.Described] = []
        self._last_id = 0  # logs keep their ids, by which the ledgers know them

    def build(self) -> list[str]:
        pending, listed, unlisted = self._blobs.pending(), [], []
        for blob in sorted(self._blobs.keys()):
            try:
                if ledger := ledgers.read(self._blobs, blob):
                    self._last_id = max([self._last_id, *ledger.logs["id"]])
                    listed.append((ledger.written, blob))
                elif blob not in pending:
                    unlisted.append(blob)
            except DamagedError as error:
                self._damage.append(f"{error}; logs that were deleted from it may be back")
                unlisted.append(blob)
        words: list[tuple[int, str | list[Part]]] = [*listed, *self._uploads(unlisted)]
        for _, word in sorted(words, key=lambda pair: -pair[0]):
            if isinstance(word, str):
                self._add_listed(word)
            else:
                self._add_upload(word)
        self._index()
        self._finish()
        return self._damage

    def _add_listed(self, blob: str) -> None:
        if not (ledger := ledgers.read(self._blobs, blob)):
            return
        fresh = {name: value for name, value in ledger.segment.items() if name not in ("id", "changes", "retired")}
        number = self._connection.scalar(insert(segments).values(fresh).returning(segments.c.id))
        for log, extent in ledger.rows():
            revision = self._connection.scalar(select(logs.c.revision).where(logs.c.id == log["id"]))
            same = select(extents.c.log).where(extents.c.log == log["id"], extents.c.part == extent["part"])
            is_further_part = revision == log["revision"] and not self._connection.scalar(same)
            if is_further_part or (revision is None and self._insert(log)):
                self._connection.execute(insert(extents), extent | {"segment": number})

    def _uploads(self, blobs: list[str]) -> list[tuple[int, list[Part]]]:
        """The whole logs of segments that are too new to have a ledger, each with its time of arrival."""
        whole, begun = [], defaultdict[str, list[Part]](list)
        for blob in blobs:
            try:
                index = read_segment(self._blobs, blob).index
            except DamagedError as error:
                self._damage.append(str(error))
                continue
            number = insert_segment(self._connection, Written(blob, len(self._blobs.get(blob)), index))
            for place, entry in enumerate(index.entries):
                parts = begun[entry.log.name] = begun[entry.log.name] if entry.part else []
                if entry.part == len(parts):
                    parts.append(Part(number, place, entry))
                    if not entry.continued and entry.log.state != pb.STATE_LIVE:
                        whole.append((written_at(blob), parts))
        return whole

    def _add_upload(self, parts: list[Part]) -> None:
        self._last_id += 1
        if self._insert(log_row(parts) | {"id": self._last_id, "identity": b""}):
            self._connection.execute(insert(extents), extent_rows(self._last_id, parts))

    def _insert(self, row: dict[str, Any]) -> bool:
        if self._connection.scalar(select(logs.c.id).where(logs.c.name == row["name"])):
            return False
        self._connection.execute(insert(logs), row)
        self._unindexed.append((row["id"], row["name"], row["labels"]))
        if len(self._unindexed) == limits.PAGE_LOGS:
            self._index()
        return True

    def _index(self) -> None:
        indexes.add(self._connection, self._unindexed)
        self._unindexed = []

    def _finish(self) -> None:
        """A log that was live has lost its writer, and one that lacks a part is not shown as complete."""
        run = self._connection.execute
        records = select(func.sum(extents.c.records)).where(extents.c.log == logs.c.id).scalar_subquery()
        for log in run(select(logs).where(logs.c.records != records)).all():
            self._damage.append(f"a part of {log.name} is missing")
            self._close_gaps(log.id)
        run(update(logs).where(IS_LIVE).values(state=pb.STATE_INCOMPLETE))
        for number in self._connection.scalars(select(segments.c.id)).all():
            retire_if_unused(self._connection, [number])

    def _close_gaps(self, log: int) -> None:
        run, own = self._connection.execute, extents.c.log == log
        size = records = 0
        found = select(extents, segments.c.blob).join_from(extents, segments).where(own).order_by(extents.c.part)
        for extent in run(found).all():
            offsets = {"first_byte": size, "first_record": records}
            run(update(extents).where(own, extents.c.part == extent.part).values(offsets))
            records += extent.records
            with suppress(DamagedError):
                size += read_segment(self._blobs, extent.blob).index.entries[extent.entry].log.size
        lacking = {"size": size, "records": records, "state": pb.STATE_INCOMPLETE, "identity": b""}
        run(update(logs).where(logs.c.id == log).values(lacking))
