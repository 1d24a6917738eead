"""Steps that changes to the catalog have in common."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, case, delete, exists, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from xxhash import xxh32_intdigest

from logkiln_core.archive.index import text_size
from logkiln_core.errors import UnavailableError
from logkiln_core.profiles import Level
from logkiln_proto.v1.archive_pb2 import SegmentIndex
from logkiln_server.store import indexes
from logkiln_server.store.arrival import Written
from logkiln_server.store.schema import extents, logs, segments

# A segment in which no more than this share of the entries is in use gets no grace.
_KEPT_SHARE = 0.9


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


def insert_segments(
    connection: Connection, written: Sequence[Written], level: Level = Level.FAST, run: int | None = None
) -> tuple[list[int], dict[str, list[Part]]]:
    """Their numbers, and by name the parts that they hold."""
    numbers = [insert_segment(connection, segment, level, run) for segment in written]
    parts: dict[str, list[Part]] = defaultdict(list)
    for number, segment in zip(numbers, written, strict=True):
        for place, entry in enumerate(segment.contents.entries):
            parts[entry.log.name].append(Part(number, place, entry))
    return numbers, parts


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


def log_row(parts: list[Part]) -> dict[str, Any]:
    """What its segments say of a log that has just arrived."""
    log = parts[-1].entry.log
    fields = "name", "time", "profile", "rules_version", "encoding", "state"
    return {field: getattr(log, field) for field in fields} | {
        "labels": dict(log.labels),
        "size": sum(part.entry.log.size for part in parts),
        "records": sum(part.entry.log.records for part in parts),
        "arrived": int(time.time()),
    }


def delete_logs(connection: Connection, rows: Sequence[Row[Any]]) -> list[int]:
    """The one way in which logs leave the catalog. Return the segments that held them, for `retire_if_unused`."""
    ids = [row.id for row in rows]
    vacated = _segments_of(connection, ids)
    connection.execute(delete(logs).where(logs.c.id.in_(ids)))
    indexes.remove(connection, [(row.id, row.name, row.labels) for row in rows])
    return vacated


def relabel(connection: Connection, row: Row[Any], name: str, pairs: Mapping[str, str]) -> bool:
    """Give a log this name and these labels, unless it has changed since `row` was read."""
    same = logs.c.id == row.id, logs.c.revision == row.revision
    if connection.scalar(select(logs.c.labels).where(*same).with_for_update()) != row.labels:
        return False
    revision = row.revision + (name != row.name)
    connection.execute(update(logs).where(*same).values(name=name, labels=dict(pairs), revision=revision))
    indexes.change(connection, (row.id, row.name, row.labels), (row.id, name, pairs))
    return True


def note_change(connection: Connection, ids: Collection[int]) -> None:
    """The rows of these logs have changed, so their ledgers must be written again."""
    _outdate(connection, _segments_of(connection, ids))


def retire_if_unused(connection: Connection, numbers: list[int], grace: int = 0) -> None:
    """Call this for every segment that may have lost an extent. One that has lost few may keep them `grace` seconds."""
    among, own, now = segments.c.id.in_(numbers), extents.c.segment == segments.c.id, int(time.time())
    in_use = select(func.count()).where(own).scalar_subquery()
    _outdate(connection, numbers)
    due = case((in_use > segments.c.entries * _KEPT_SHARE, now + grace), else_=now) if grace else now
    is_sooner = segments.c.vacated.is_(None) | (segments.c.vacated > due)
    connection.execute(update(segments).where(among, is_sooner, in_use < segments.c.entries).values(vacated=due))
    connection.execute(update(segments).where(among, ~exists().where(own)).values(retired=now))


def _outdate(connection: Connection, numbers: list[int]) -> None:
    connection.execute(update(segments).where(segments.c.id.in_(numbers)).values(changes=segments.c.changes + 1))


def _segments_of(connection: Connection, ids: Collection[int]) -> list[int]:
    return list(connection.scalars(select(extents.c.segment).where(extents.c.log.in_(ids)).distinct()))
