"""Reads the logs that filters select, in name order. Each page is one statement, and holds its logs whole."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select

from logkiln_core.archive.source import Extent
from logkiln_core.limits import NAME_BYTES
from logkiln_core.names import check_labels
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store import schema
from logkiln_server.store.database import Database
from logkiln_server.store.indexes import label_hash
from logkiln_server.store.schema import BLOCK_LOGS, START_CHARACTERS

_logs, _labels, _blocks, _extents = schema.logs.c, schema.labels.c, schema.blocks.c, schema.extents.c
_LOG_FIELDS = "name", "labels", "time", "size", "records", "profile", "rules_version", "encoding", "state"
_LAST_CHARACTERS = "\U0010ffff" * (NAME_BYTES // 4)
_LOOKED_INTO = 4


Query = Select[Any]


def logs(database: Database, filters: pb.Filters, after: str) -> Iterator[pb.Log]:
    for row in _rows(database, filters, after, lambda page: page.with_only_columns(*_logs[_LOG_FIELDS])):
        yield pb.Log(**dict(zip(_LOG_FIELDS, row, strict=True)))


def extents(database: Database, filters: pb.Filters) -> Iterator[Extent]:
    return map(Extent._make, _rows(database, filters, "", _with_extents))


def redactions(database: Database, filters: pb.Filters) -> Counter[str]:
    """How many values of each kind were removed from the logs."""
    total = Counter[str]()
    for _, counts in _rows(database, filters, "", lambda page: page.with_only_columns(_logs.name, _logs.redactions)):
        total.update(counts)
    return total


def _with_extents(page: Query) -> Query:
    log = page.with_only_columns(_logs.id, _logs.name, _logs.time).subquery().c
    columns = log.name, log.time, _extents.segment, _extents.entry, _extents.first_record, _extents.records
    query: Query = select(*columns).where(_extents.log == log.id).order_by(log.name, _extents.part)
    return query


def _rows(database: Database, filters: pb.Filters, after: str, shape: Callable[[Query], Query]) -> Iterator[Any]:
    """`shape` turns a page of logs into rows that begin with the log's name, at least one for each."""
    glob = filters.name
    for page in _pages(database, filters, after, shape):
        yield from (row for row in page if fnmatchcase(row[0], glob)) if glob else page


def _pages(database: Database, filters: pb.Filters, after: str, shape: Callable[[Query], Query]) -> Iterator[Any]:
    def fetch(page: Query) -> Any:
        with database.reading() as connection:
            return connection.execute(shape(page)).all()

    check_labels(filters.labels)
    if (least := _least_name(database, filters)) is None:
        return
    query, name, start = _selection(database, filters, max(least, after))
    if filters.names:
        names = sorted({wanted for wanted in filters.names if wanted > after})
        for first in range(0, len(names), limits.PAGE_LOGS):
            yield fetch(query.where(name.in_(names[first : first + limits.PAGE_LOGS])))
        return
    size = limits.FIRST_PAGE_LOGS
    while True:
        # One lower bound only: given two, SQLite may seek to the lesser and scan from there for every page.
        bounds = [name >= least if least > after else name > after]
        if start is not None:
            bounds.append(start >= max(least, after)[:START_CHARACTERS])
        yield (page := fetch(query.where(*bounds).limit(size)))
        if len(page) < size:
            return
        after, size = page[-1][0], limits.PAGE_LOGS


def _least_name(database: Database, filters: pb.Filters) -> str | None:
    """No selected log comes before it. None if no log is in the period."""
    prefix = _prefix(filters.name)
    if filters.names or not (overlaps := _period(filters, _blocks.earliest, _blocks.latest)):
        return prefix
    candidates = select(_blocks.number, _blocks.first_name).where(*overlaps).order_by(_blocks.first_name)
    in_period = select(func.min(_logs.name + "")).where(*_period(filters, _logs.time + 0, _logs.time + 0))
    bounds: list[str] = []
    with database.reading() as connection:
        # A block's first name may be that of a log outside the period, so the first few are looked into.
        for looked, (number, first_name) in enumerate(connection.execute(candidates.limit(_LOOKED_INTO + 1)).all()):
            if looked == _LOOKED_INTO or (bounds and first_name >= min(bounds)):
                bounds.append(first_name)
                break
            within = _logs.id >= number * BLOCK_LOGS, _logs.id < (number + 1) * BLOCK_LOGS
            bounds += filter(None, [connection.scalar(in_period.where(*within))])
    return max(min(bounds), prefix) if bounds else None


def _selection(
    database: Database, filters: pb.Filters, least: str
) -> tuple[Query, ColumnElement[str], ColumnElement[str] | None]:
    """A query for the logs that may be selected, the name that orders it, and its start if a label's logs are walked.

    It starts from the narrowest index. An empty addition to a column keeps the database from using that column's.
    """
    query: Query = select(schema.logs)
    name: ColumnElement[str] = _logs.name
    start: ColumnElement[str] | None = None
    labels, most = sorted(filters.labels.items()), _prefix(filters.name) + _LAST_CHARACTERS
    if len(labels) > 1:
        labels.sort(key=lambda label: _how_many(database, _labelled(label, least, most)))
    if _sorting_is_quicker(database, filters, _labelled(labels[0], least, most) if labels else _named(least, most)):
        query, name = query.where(*_period(filters, _logs.time, _logs.time)), name + ""
    else:
        query = query.where(*_period(filters, _logs.time + 0, _logs.time + 0))
        if labels and not filters.names:
            name, start = name + "", _labels.start  # walk the rarest label's logs
            query = query.join(schema.labels, _labels.log == _logs.id).order_by(start)
            query = query.where(_labels.label == label_hash(*labels.pop(0)), start <= most[:START_CHARACTERS])
    own = (func.substr(_logs.name, 1, START_CHARACTERS), _logs.id) if start is None else (start, _labels.log)
    for label in labels:
        other = schema.labels.alias().c
        query = query.where(
            exists().where(other.label == label_hash(*label), other.start == own[0], other.log == own[1])
        )
    if filters.name:
        query = query.where(name <= most, name.like(_like(filters.name), "\\"))
    return query.order_by(name), name, start


def _sorting_is_quicker(database: Database, filters: pb.Filters, walk: Query) -> bool:
    """Whether the period has so few logs that as many steps of the walk neither end it nor fill a page."""
    if filters.names or not (in_period := _period(filters, _logs.time, _logs.time)):
        return False
    most = limits.SORTED_LOGS // 2 if filters.labels else limits.SORTED_LOGS
    count = _how_many(database, select(_logs.time).where(*in_period), most)
    if count == most:
        return False
    step = walk.limit(count).subquery().c[0]
    time = select(_logs.time).where(_logs.id == step).scalar_subquery()  # a join would take all steps first
    met = _how_many(database, select(step).where(*_period(filters, time, time)), limits.FIRST_PAGE_LOGS)
    return met < limits.FIRST_PAGE_LOGS and _how_many(database, walk, count) == count


def _named(least: str, most: str) -> Query:
    """PostgreSQL cannot parse a BETWEEN whose bounds have a collation."""
    return select(_logs.id).where(_logs.name >= least, _logs.name <= most).order_by(_logs.name)


def _labelled(label: tuple[str, str], least: str, most: str) -> Query:
    between = _labels.start >= least[:START_CHARACTERS], _labels.start <= most[:START_CHARACTERS]
    return select(_labels.log).where(_labels.label == label_hash(*label), *between).order_by(_labels.start)


def _period(filters: pb.Filters, earliest: ColumnElement[int], latest: ColumnElement[int]) -> list[ColumnElement[bool]]:
    """That the times from `earliest` to `latest` reach into the filters' period."""
    bounds = {"since": latest >= filters.since, "until": earliest < filters.until}
    return [bounds[field.name] for field, _ in filters.ListFields() if field.name in bounds]


def _how_many(database: Database, query: Query, most: int = limits.PAGE_LOGS) -> int:
    """Counts no further than `most`."""
    with database.reading() as connection:
        count = select(func.count()).select_from(query.limit(most).subquery())
        return connection.execute(count).scalar_one()


def _prefix(glob: str) -> str:
    return re.split(r"[*?[]", glob, maxsplit=1)[0]


def _like(glob: str) -> str:
    """A LIKE pattern that matches all that the glob does. It spares Python most of the names that do not."""
    before_sets = glob[:NAME_BYTES].partition("[")[0]
    like = before_sets.translate(str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": r"\\"}))
    return like if before_sets == glob else like + "%"
