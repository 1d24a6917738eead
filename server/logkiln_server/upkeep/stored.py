"""Finding logs in the catalog, and swapping their rewritten text in."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, insert, select, update

from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Level
from logkiln_core.query import require
from logkiln_core.query.scan import batches
from logkiln_core.redaction import Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store.arrival import Written
from logkiln_server.store.database import Database
from logkiln_server.store.rows import Part, extent_rows, insert_segments, retire_if_unused
from logkiln_server.store.schema import extents, logs, segments
from logkiln_server.store.store import Store
from logkiln_server.upkeep.texts import Change, Job, Place

LogRow = Row[Any]


class Stored(NamedTuple):
    """A log as one statement saw it. Each of `extents` has the columns of the log, the extent and its blob."""

    row: LogRow
    extents: list[Row[Any]]

    def job(self, redactor: Redactor | None) -> Job:
        places = [Place(extent.blob, extent.fingerprint, extent.entry) for extent in self.extents]
        return Job(message(self.row), places, redactor)


def message(row: LogRow) -> pb.Log:
    fields = row._mapping
    return pb.Log(**{field.name: fields[field.name] for field in pb.Log.DESCRIPTOR.fields if field.name in fields})


def chosen(store: Store, filters: pb.Filters, everything: bool) -> Iterator[list[LogRow]]:
    """The rows of the selected logs in name order, a few at a time, since uploads wait while a page is changed."""
    if not (everything or filters.ListFields()):
        raise InvalidError("no logs are chosen: give names or filters, or --all")
    require(store, filters.names)
    for page in batches(store.logs(filters), limits.FIRST_PAGE_LOGS):
        listed = {log.name: log for log in page}
        with store.database.reading() as connection:
            rows = connection.execute(select(logs).where(logs.c.name.in_(listed)).order_by(logs.c.name)).all()
        # A log that has been replaced or relabelled since it was listed may no longer meet the filters.
        yield [row for row in rows if (row.time, row.labels) == (listed[row.name].time, dict(listed[row.name].labels))]


def rows_in(database: Database, numbers: Collection[int]) -> list[LogRow]:
    """The logs that have an extent in these segments."""
    found: dict[int, LogRow] = {}
    with database.reading() as connection:
        for some in batches(numbers, limits.PAGE_LOGS):
            held = select(extents.c.log).where(extents.c.segment.in_(some))
            found |= {row.id: row for row in connection.execute(select(logs).where(logs.c.id.in_(held)))}
    return list(found.values())


def look_up(connection: Connection, ids: Sequence[int]) -> dict[int, Stored]:
    """Those that still exist, in the order given."""
    where = extents.c["part", "segment", "entry", "first_byte", "first_record"]
    query = (
        select(logs, *where, extents.c.records.label("extent_records"), segments.c.blob, segments.c.fingerprint)
        .select_from(logs.join(extents).join(segments))
        .where(logs.c.id.in_(ids))
        .order_by(logs.c.id, extents.c.part)
    )
    found = {log: list(rows) for log, rows in groupby(connection.execute(query), lambda row: row.id)}
    return {log: Stored(found[log][0], found[log]) for log in ids if log in found}


def swap(
    connection: Connection,
    read: Sequence[Stored],
    written: Sequence[Written],
    changes: dict[str, Change],
    level: Level,
    run: int | None,
) -> None:
    """Compare and set: a log that was deleted, replaced or rewritten since it was read keeps what it has now."""
    numbers, parts = insert_segments(connection, written, level, run)
    ids = [old.row.id for old in read if old.row.name in changes]
    connection.execute(select(logs.c.id).where(logs.c.id.in_(ids)).with_for_update()).all()
    present = look_up(connection, ids)
    unchanged = [old for old in read if old.row.id in present and _continues(present[old.row.id], old)]
    rows = [
        row
        for old in unchanged
        for row in _replace(connection, old, present[old.row.id], parts[old.row.name], changes[old.row.name])
    ]
    if rows:
        connection.execute(delete(extents).where(extents.c.log.in_([old.row.id for old in unchanged])))
        connection.execute(insert(extents), rows)
    touched = {extent.segment for old in unchanged for extent in present[old.row.id].extents}
    for some in batches([*numbers, *touched], limits.PAGE_LOGS):
        retire_if_unused(connection, some)


def _continues(now: Stored, old: Stored) -> bool:
    """Whether the log is as it was read, but for what has been appended."""
    places = [[(extent.segment, extent.entry) for extent in log.extents[: len(old.extents)]] for log in (now, old)]
    return now.row.revision == old.row.revision and places[0] == places[1]


def _replace(
    connection: Connection, old: Stored, now: Stored, parts: list[Part], change: Change
) -> list[dict[str, int]]:
    """Bring the log's row up to date, and return its extents."""
    more_bytes = sum(part.entry.log.size for part in parts) - old.row.size
    more_records = sum(part.entry.log.records for part in parts) - old.row.records
    is_recut = len(parts) != len(old.extents) or now.row.state == pb.STATE_LIVE  # its writer goes by its extents
    if change.altered or more_bytes or more_records or is_recut:
        values = {
            "size": now.row.size + more_bytes,
            "records": now.row.records + more_records,
            "revision": now.row.revision + 1,
            "redactions": dict(Counter(now.row.redactions) + change.removed) or None,
        }
        connection.execute(update(logs).where(logs.c.id == old.row.id).values(values))
    return extent_rows(old.row.id, parts) + [
        {
            "log": old.row.id,
            "part": part,
            "segment": appended.segment,
            "entry": appended.entry,
            "first_byte": appended.first_byte + more_bytes,
            "first_record": appended.first_record + more_records,
            "records": appended.extent_records,
        }
        for part, appended in enumerate(now.extents[len(old.extents) :], len(parts))
    ]
