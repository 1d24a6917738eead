"""Live logs in the catalog. Each change is a compare-and-set, and tells whether it was made."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    Row,
    Select,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store import indexes, rows
from logkiln_server.store.rows import Part
from logkiln_server.store.schema import IS_LIVE, extents, logs, segments, writers

_LOG_FIELDS = "name", "labels", "time", "size", "records", "profile", "rules_version", "encoding", "state"
_own = extents.alias().c
_last_part = select(func.max(_own.part)).where(_own.log == logs.c.id).correlate(logs).scalar_subquery()
_HEADS: Select[Any] = select(
    *logs.c["id", "revision", *_LOG_FIELDS],
    *writers.c["writer", "revisions", "seals", "breaks", "line_bytes"],
    _last_part.label("last_part"),
).outerjoin_from(logs, writers)
_BY_WRITERS = _HEADS.where(writers.c.writer.in_(bindparam("writers", expanding=True)))
_BY_ID = _HEADS.where(logs.c.id == bindparam("id"))
_BY_NAME = _HEADS.where(logs.c.name == bindparam("name"))
_earlier = extents.alias().c
_first_byte = select(func.max(_earlier.first_byte)).where(
    _earlier.log == bindparam("id"), _earlier.first_byte <= bindparam("start")
)
_SNAPSHOT = (
    _BY_ID.add_columns(
        *extents.c["part", "segment", "entry", "first_byte", "first_record"], extents.c.records.label("n")
    )
    .join_from(logs, extents)
    .where(extents.c.first_byte >= _first_byte.scalar_subquery())
    .order_by(extents.c.part)
)
_UNCHANGED = update(logs).where(*(logs.c[name] == bindparam(f"old_{name}") for name in ("id", "revision", "size")))
_WRITER = update(writers).where(writers.c.log == bindparam("old_id"))


class Head(NamedTuple):
    """A log as it was at one moment."""

    id: int
    revision: int
    log: pb.Log
    writer: bytes | None
    rewrites: int  # by others, such as a purge
    seals: int
    end: tuple[int, int]
    parts: int

    @classmethod
    def of(cls, row: Row[Any]) -> "Head":
        log = pb.Log(**dict(zip(_LOG_FIELDS, row[2:], strict=False)))
        rewrites, end = row.revision - (row.revisions or 0), (row.breaks or 0, row.line_bytes or 0)
        return cls(row.id, row.revision, log, row.writer, rewrites, row.seals or 0, end, row.last_part + 1)


class Span(NamedTuple):
    """A row of `extents`."""

    part: int
    segment: int
    entry: int
    first_byte: int
    first_record: int
    records: int


def by_writer(connection: Connection, hashes: Collection[bytes]) -> dict[bytes, Head]:
    return {row.writer: Head.of(row) for row in connection.execute(_BY_WRITERS, {"writers": list(hashes)})}


def by_name(connection: Connection, name: str) -> Head | None:
    return Head.of(row) if (row := connection.execute(_BY_NAME, {"name": name}).first()) else None


def by_id(connection: Connection, log: int) -> Head | None:
    return Head.of(row) if (row := connection.execute(_BY_ID, {"id": log}).first()) else None


def snapshot(connection: Connection, log: int, start: int = 0) -> tuple[Head, list[Span]] | None:
    """A log, and its extents from the one that holds that byte."""
    found = connection.execute(_SNAPSHOT, {"id": log, "start": start}).all()
    return (Head.of(found[0]), [Span(*row[-len(Span._fields) :]) for row in found]) if found else None


def stamps(connection: Connection, ids: Collection[int]) -> dict[int, tuple[int, int]]:
    """The revision and size of each log."""
    query = select(*logs.c["id", "revision", "size"]).where(logs.c.id.in_(ids))
    return {log: (revision, size) for log, revision, size in connection.execute(query)}


def create(connection: Connection, writer: bytes, log: pb.Log, empty: Part) -> bool:
    """False if the name is taken."""
    if connection.scalar(select(logs.c.id).where(logs.c.name == log.name)):
        return False
    now = int(time.time())
    fields = {name: getattr(log, name) for name in _LOG_FIELDS} | {"labels": dict(log.labels)}
    number = connection.execute(
        insert(logs).returning(logs.c.id), fields | {"arrived": now, "identity": b""}
    ).scalar_one()
    connection.execute(insert(extents), rows.extent_rows(number, [empty]))
    zeros = dict.fromkeys(["revisions", "seals", "breaks", "line_bytes"], 0)
    connection.execute(insert(writers), {"log": number, "writer": writer, "heard": now, **zeros})
    indexes.add(connection, [(number, log.name, log.labels)])
    return True


def append(connection: Connection, head: Head, piece: Part, end: tuple[int, int]) -> bool:
    """A piece that is part 0 takes the place of the extent that an empty log has."""
    log, added = head.log, piece.entry.log
    size = log.size if piece.entry.part else 0
    if not _change(
        connection, head, size=size + added.size, records=log.records + added.records, encoding=added.encoding
    ):
        return False
    vacated = [] if piece.entry.part else _drop_extents(connection, head.id, 0)
    span = Span(piece.entry.part, piece.segment, piece.place, size, log.records, added.records)
    _add_extents(connection, head.id, [span])
    connection.execute(_WRITER, {"old_id": head.id, "breaks": end[0], "line_bytes": end[1]})
    if vacated:
        rows.retire_if_unused(connection, vacated)
    return True


def reopen(connection: Connection, head: Head, end: tuple[int, int]) -> bool:
    """Make an incomplete log live again."""
    if not _revise(connection, head, state=pb.STATE_LIVE):
        return False
    now = int(time.time())
    connection.execute(_WRITER, {"old_id": head.id, "breaks": end[0], "line_bytes": end[1], "heard": now})
    rows.note_change(connection, [head.id])
    return True


def join(connection: Connection, head: Head, spans: Sequence[Span], count: int, piece: Part) -> bool:
    """Put one piece in place of the first `count` of a log's last `spans`."""
    lost = sum(span.records for span in spans[:count]) - piece.entry.log.records  # pieces of one line become one
    if not _revise(connection, head, records=head.log.records - lost):
        return False
    vacated = _drop_extents(connection, head.id, spans[0].part)
    joined = spans[0]._replace(segment=piece.segment, entry=piece.place, records=piece.entry.log.records)
    rest = [span._replace(part=span.part - count + 1, first_record=span.first_record - lost) for span in spans[count:]]
    _add_extents(connection, head.id, [joined, *rest])
    rows.note_change(connection, [head.id])
    rows.retire_if_unused(connection, vacated)
    return True


def seal(
    connection: Connection,
    head: Head,
    parts: list[Part],
    more_labels: Mapping[str, str],
    end: tuple[int, int],
    **fields: object,
) -> list[int] | None:
    """Give a log a whole new text, with the state that its parts have, and return the segments that held it."""
    log = parts[-1].entry.log
    fields |= {name: getattr(log, name) for name in ("profile", "rules_version", "encoding", "state")}
    fields |= {name: sum(getattr(part.entry.log, name) for part in parts) for name in ("size", "records")}
    if not _revise(connection, head, **fields, arrived=int(time.time())):
        return None
    vacated = _drop_extents(connection, head.id, 0)
    connection.execute(insert(extents), rows.extent_rows(head.id, parts))
    news = {"seals": head.seals + 1, "breaks": end[0], "line_bytes": end[1], "heard": int(time.time())}
    connection.execute(_WRITER, {"old_id": head.id, **news})
    if more_labels:
        row = connection.execute(select(logs).where(logs.c.id == head.id)).one()
        rows.relabel(connection, row, row.name, {**row.labels, **more_labels})
    return vacated


def withdraw(connection: Connection, head: Head) -> bool:
    """Delete a log."""
    if unchanged := _revise(connection, head):
        row = connection.execute(select(logs).where(logs.c.id == head.id)).one()
        rows.retire_if_unused(connection, rows.delete_logs(connection, [row]))
    return unchanged


def note_heard(connection: Connection, hashes: Collection[bytes]) -> None:
    connection.execute(update(writers).where(writers.c.writer.in_(hashes)).values(heard=int(time.time())))


def silent(connection: Connection, since: float) -> list[Head]:
    """The live logs whose writers no server has heard since then."""
    query = _HEADS.where(IS_LIVE, func.coalesce(writers.c.heard, 0) < int(since))
    return list(map(Head.of, connection.execute(query)))


def heard(connection: Connection, hashes: Collection[bytes], since: float) -> set[bytes]:
    """Those of these writers that some server has heard since then."""
    query = select(writers.c.writer).where(writers.c.writer.in_(hashes), writers.c.heard >= int(since))
    return set(connection.scalars(query))


def forget_writers(connection: Connection, before: float) -> None:
    complete = exists().where(logs.c.id == writers.c.log, logs.c.state == pb.STATE_COMPLETE)
    connection.execute(delete(writers).where(writers.c.heard < int(before), complete))


def scattered(connection: Connection, vacated_by: float, pieces: int, within: int) -> dict[int, int]:
    """The live logs whose pieces should be joined, each with the byte to start from.

    They keep a segment on disk that another log has left, or have so many pieces `within` their last bytes.
    """
    first = select(extents.c.log, func.min(extents.c.first_byte)).group_by(extents.c.log)
    first = first.where(extents.c.log.in_(select(logs.c.id).where(IS_LIVE)))
    crowded = first.join(logs).where(extents.c.first_byte > logs.c.size - within).having(func.count() >= pieces)
    found: dict[int, int] = dict(connection.execute(crowded).tuples().all())
    for log, start in connection.execute(first.join(segments).where(segments.c.vacated <= int(vacated_by))):
        found[log] = min(start, found.get(log, start))
    return found


def _change(connection: Connection, head: Head, **fields: object) -> bool:
    old = {"old_id": head.id, "old_revision": head.revision, "old_size": head.log.size}
    return bool(connection.execute(_UNCHANGED, old | fields).rowcount)


def _revise(connection: Connection, head: Head, **fields: object) -> bool:
    if changed := _change(connection, head, **fields, revision=head.revision + 1):
        connection.execute(_WRITER, {"old_id": head.id, "revisions": head.revision + 1 - head.rewrites})
    return changed


def _drop_extents(connection: Connection, log: int, first_part: int) -> list[int]:
    dropped = delete(extents).where(extents.c.log == log, extents.c.part >= first_part)
    return list(set(connection.scalars(dropped.returning(extents.c.segment))))


def _add_extents(connection: Connection, log: int, spans: list[Span]) -> None:
    connection.execute(insert(extents), [{"log": log, **span._asdict()} for span in spans])
