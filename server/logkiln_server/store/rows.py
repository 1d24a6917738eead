"""Steps that changes to the catalog have in common."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, exists, insert, select, update

from logkiln_core.profiles import Level
from logkiln_proto.v1.archive_pb2 import SegmentIndex
from logkiln_server.store.arrival import Written
from logkiln_server.store.schema import extents, labels, logs, segments


class Part(NamedTuple):
    segment: int
    place: int
    entry: SegmentIndex.Entry


def insert_segment(connection: Connection, segment: Written, level: Level = Level.FAST) -> int:
    row = insert(segments).values(blob=segment.blob, size=segment.size, level=level.value)
    number: int = connection.execute(row.returning(segments.c.id)).scalar_one()
    return number


def extent_rows(log: int, parts: list[Part]) -> list[dict[str, int]]:
    rows = []
    first_byte = first_record = 0
    for segment, place, entry in parts:
        offsets = {"first_byte": first_byte, "first_record": first_record, "records": entry.log.records}
        rows.append({"log": log, "part": entry.part, "segment": segment, "entry": place, **offsets})
        first_byte += entry.log.size
        first_record += entry.log.records
    return rows


def label_rows(labelled: Sequence[Any]) -> list[dict[str, str]]:
    return [{"key": key, "value": value, "name": log.name} for log in labelled for key, value in log.labels.items()]


def delete_logs(connection: Connection, rows: Sequence[Row[Any]]) -> list[int]:
    """Return the segments that held them."""
    ids = [row.id for row in rows]
    vacated = list(connection.scalars(select(extents.c.segment).where(extents.c.log.in_(ids)).distinct()))
    connection.execute(delete(logs).where(logs.c.id.in_(ids)))
    if pairs := label_rows(rows):
        connection.execute(delete(labels).where(*(column == bindparam(column.name) for column in labels.c)), pairs)
    return vacated


def retire_if_unused(connection: Connection, numbers: list[int]) -> None:
    unused = segments.c.id.in_(numbers), ~exists().where(extents.c.segment == segments.c.id)
    connection.execute(update(segments).where(*unused).values(retired=int(time.time())))
