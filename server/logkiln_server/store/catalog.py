"""Changes to the catalog. Each is one transaction."""

import hmac
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, exists, insert, select, update

from logkiln_core.errors import ExistsError, KilnError
from logkiln_core.profiles import Level
from logkiln_proto.v1.archive_pb2 import SegmentIndex
from logkiln_server.store.arrival import Arrival, Outcome, Written
from logkiln_server.store.database import Database
from logkiln_server.store.schema import extents, labels, logs, segments


class _Part(NamedTuple):
    segment: int
    place: int
    entry: SegmentIndex.Entry


class Catalog:
    def __init__(self, database: Database, identity_key: bytes) -> None:
        self._database = database
        self._identity_key = identity_key

    def turned_down(self, arrivals: Sequence[Arrival]) -> dict[str, Outcome]:
        """By name, the outcomes of those that need not or may not be stored."""
        with self._database.reading() as connection:
            return self._turned_down(arrivals, _holders(connection, arrivals))

    def publish(self, arrivals: Sequence[Arrival], written: Sequence[Written]) -> dict[str, Outcome]:
        """Make logs visible, in place of those they replace. Names must be distinct."""
        with self._database.writing() as connection:
            numbers = [_insert_segment(connection, segment) for segment in written]
            parts: dict[str, list[_Part]] = defaultdict(list)
            for number, segment in zip(numbers, written, strict=True):
                for place, entry in enumerate(segment.contents.entries):
                    parts[entry.log.name].append(_Part(number, place, entry))

            holders = _holders(connection, arrivals)
            outcomes = self._turned_down(arrivals, holders)
            for name in (arrival.log.name for arrival in arrivals):
                outcomes.setdefault(name, _is_whole(parts[name]) or KilnError("the server failed to encode the log"))
            stored = [arrival for arrival in arrivals if outcomes[arrival.log.name] is True]
            replaced = [holders[arrival.log.name] for arrival in stored if arrival.log.name in holders]
            vacated = _delete_logs(connection, replaced) if replaced else []
            if stored:
                self._insert_logs(connection, stored, parts)
            _retire_if_unused(connection, [*numbers, *vacated])
            return outcomes

    def blob_of(self, segment: int) -> str | None:
        with self._database.reading() as connection:
            blob: str | None = connection.scalar(select(segments.c.blob).where(segments.c.id == segment))
            return blob

    def blobs(self, among: Collection[str] | None = None) -> set[str]:
        query = select(segments.c.blob)
        with self._database.reading() as connection:
            return set(connection.scalars(query if among is None else query.where(segments.c.blob.in_(among))))

    def retired(self, before: float) -> list[str]:
        """The blobs that have held no log since then."""
        with self._database.reading() as connection:
            return list(connection.scalars(select(segments.c.blob).where(segments.c.retired <= int(before))))

    def forget(self, blob: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(segments).where(segments.c.blob == blob))

    def _identity(self, arrival: Arrival) -> bytes:
        """Keyed, since a plain hash of the unredacted log would let its holder test guesses of a masked password."""
        return hmac.digest(self._identity_key, arrival.digest, "sha256")[:16]

    def _turned_down(self, arrivals: Sequence[Arrival], holders: dict[str, Row[Any]]) -> dict[str, Outcome]:
        """A replacement is stored even if its content is the same: the rules may be newer, or the blob damaged."""
        return {
            arrival.log.name: self._repeat(arrival, holders[arrival.log.name])
            for arrival in arrivals
            if arrival.log.name in holders and not arrival.replace
        }

    def _repeat(self, arrival: Arrival, holder: Row[Any]) -> Outcome:
        if holder.identity != self._identity(arrival):
            return ExistsError("the name is taken by other content; give --replace to overwrite it")
        if holder.profile < arrival.log.profile:
            return ExistsError("this log is already stored with less redaction; give --replace to redact it anew")
        return False

    def _insert_logs(self, connection: Connection, arrivals: Sequence[Arrival], parts: dict[str, list[_Part]]) -> None:
        rows = [_log_row(parts[arrival.log.name]) | {"identity": self._identity(arrival)} for arrival in arrivals]
        inserted = connection.execute(insert(logs).returning(logs.c.id, logs.c.name), rows).all()
        connection.execute(insert(extents), [row for log, name in inserted for row in _extent_rows(log, parts[name])])
        if label_rows := _label_rows([arrival.log for arrival in arrivals]):
            connection.execute(insert(labels), label_rows)


def _holders(connection: Connection, arrivals: Sequence[Arrival]) -> dict[str, Row[Any]]:
    """The logs that have these names now."""
    query = select(logs).where(logs.c.name.in_([arrival.log.name for arrival in arrivals]))
    return {row.name: row for row in connection.execute(query)}


def _is_whole(parts: list[_Part]) -> bool:
    return bool(parts) and not parts[-1].entry.continued and parts[-1].entry.part == len(parts) - 1


def _insert_segment(connection: Connection, segment: Written) -> int:
    row = insert(segments).values(blob=segment.blob, size=segment.size, level=Level.FAST.value)
    number: int = connection.execute(row.returning(segments.c.id)).scalar_one()
    return number


def _log_row(parts: list[_Part]) -> dict[str, Any]:
    log = parts[-1].entry.log
    return {field: getattr(log, field) for field in ("name", "time", "profile", "rules_version", "encoding")} | {
        "labels": dict(log.labels),
        "size": sum(part.entry.log.size for part in parts),
        "records": sum(part.entry.log.records for part in parts),
        "arrived": int(time.time()),
    }


def _extent_rows(log: int, parts: list[_Part]) -> list[dict[str, int]]:
    rows = []
    first_byte = first_record = 0
    for segment, place, entry in parts:
        offsets = {"first_byte": first_byte, "first_record": first_record, "records": entry.log.records}
        rows.append({"log": log, "part": entry.part, "segment": segment, "entry": place, **offsets})
        first_byte += entry.log.size
        first_record += entry.log.records
    return rows


def _label_rows(labelled: Sequence[Any]) -> list[dict[str, str]]:
    return [{"key": key, "value": value, "name": log.name} for log in labelled for key, value in log.labels.items()]


def _delete_logs(connection: Connection, rows: Sequence[Row[Any]]) -> list[int]:
    """Return the segments that held them."""
    ids = [row.id for row in rows]
    vacated = list(connection.scalars(select(extents.c.segment).where(extents.c.log.in_(ids)).distinct()))
    connection.execute(delete(logs).where(logs.c.id.in_(ids)))
    if label_rows := _label_rows(rows):
        connection.execute(delete(labels).where(*(column == bindparam(column.name) for column in labels.c)), label_rows)
    return vacated


def _retire_if_unused(connection: Connection, numbers: list[int]) -> None:
    unused = segments.c.id.in_(numbers), ~exists().where(extents.c.segment == segments.c.id)
    connection.execute(update(segments).where(*unused).values(retired=int(time.time())))
