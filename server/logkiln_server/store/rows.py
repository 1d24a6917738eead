"""Steps that changes to the catalog have in common."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, exists, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from xxhash import xxh32_intdigest

from logkiln_core.archive.segment import text_size
from logkiln_core.errors import UnavailableError
from logkiln_core.profiles import Level
from logkiln_proto.v1.archive_pb2 import SegmentIndex
from logkiln_server.store.arrival import Written
from logkiln_server.store.schema import START_CHARACTERS, extents, labels, logs, segments

Labelled = tuple[int, str, Mapping[str, str]]  # a log's id, name and labels


class Part(NamedTuple):
    segment: int
    place: int
    entry: SegmentIndex.Entry


def insert_segment(connection: Connection, segment: Written, level: Level = Level.FAST, run: int | None = None) -> int:
    entries = segment.contents.entries
    row = insert(segments).values(
        blob=segment.blob,
        size=segment.size,
        level=level.value,
        run=run,
        entries=len(entries),
        text_size=sum(map(text_size, entries)),
        fingerprint=fingerprint(segment.contents),
    )
    try:
        number: int = connection.execute(row.returning(segments.c.id)).scalar_one()
    except IntegrityError:
        raise UnavailableError("a new segment was purged, or taken for an orphan; try again") from None
    return number


def fingerprint(index: SegmentIndex) -> int:
    """Tells a segment from another sound one that has been put in its place."""
    return xxh32_intdigest(b"".join(entry.checksum.to_bytes(8) for entry in index.entries))


def extent_rows(log: int, parts: list[Part]) -> list[dict[str, int]]:
    rows = []
    first_byte = first_record = 0
    for segment, place, entry in parts:
        offsets = {"first_byte": first_byte, "first_record": first_record, "records": entry.log.records}
        rows.append({"log": log, "part": entry.part, "segment": segment, "entry": place, **offsets})
        first_byte += entry.log.size
        first_record += entry.log.records
    return rows


def label_hash(key: str, value: str) -> int:
    """Nobody can make a label that has the hash of a given one."""
    return int.from_bytes(blake2b(f"{key}={value}".encode(), digest_size=8).digest(), signed=True)


def index_labels(connection: Connection, labelled: Iterable[Labelled]) -> None:
    if rows := _label_rows(labelled):
        connection.execute(insert(labels), rows)


def delete_logs(connection: Connection, rows: Sequence[Row[Any]]) -> list[int]:
    """The one way in which logs leave the catalog. Return the segments that held them, for `retire_if_unused`."""
    ids = [row.id for row in rows]
    vacated = _segments_of(connection, ids)
    connection.execute(delete(logs).where(logs.c.id.in_(ids)))
    _unindex(connection, rows)
    return vacated


def relabel(connection: Connection, row: Row[Any], name: str, pairs: Mapping[str, str]) -> bool:
    """Give a log this name and these labels, unless it has changed since `row` was read."""
    same = logs.c.id == row.id, logs.c.revision == row.revision
    if connection.scalar(select(logs.c.labels).where(*same).with_for_update()) != row.labels:
        return False
    revision = row.revision + (name != row.name)
    connection.execute(update(logs).where(*same).values(name=name, labels=dict(pairs), revision=revision))
    _unindex(connection, [row])
    index_labels(connection, [(row.id, name, pairs)])
    return True


def note_change(connection: Connection, ids: Collection[int]) -> None:
    """The rows of these logs have changed, so their ledgers must be written again."""
    _outdate(connection, _segments_of(connection, ids))


def retire_if_unused(connection: Connection, numbers: list[int]) -> None:
    """Call this for every segment that may have lost an extent."""
    among, own, now = segments.c.id.in_(numbers), extents.c.segment == segments.c.id, int(time.time())
    in_use = select(func.count()).where(own).scalar_subquery()
    _outdate(connection, numbers)
    first_loss = among, segments.c.vacated.is_(None), in_use < segments.c.entries
    connection.execute(update(segments).where(*first_loss).values(vacated=now))
    connection.execute(update(segments).where(among, ~exists().where(own)).values(retired=now))


def _outdate(connection: Connection, numbers: list[int]) -> None:
    connection.execute(update(segments).where(segments.c.id.in_(numbers)).values(changes=segments.c.changes + 1))


def _segments_of(connection: Connection, ids: Collection[int]) -> list[int]:
    return list(connection.scalars(select(extents.c.segment).where(extents.c.log.in_(ids)).distinct()))


def _label_rows(labelled: Iterable[Labelled]) -> list[dict[str, Any]]:
    return [
        {"label": label, "start": name[:START_CHARACTERS], "log": log}
        for log, name, pairs in labelled
        for label in set(starmap(label_hash, pairs.items()))
    ]


def _unindex(connection: Connection, rows: Sequence[Row[Any]]) -> None:
    if pairs := _label_rows((row.id, row.name, row.labels) for row in rows):
        connection.execute(delete(labels).where(*(column == bindparam(column.name) for column in labels.c)), pairs)
