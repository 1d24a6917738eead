"""Compaction, on demand and in the background, and freeing the space of deleted logs."""

import time
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select

from logkiln_core.profiles import Level
from logkiln_core.times import span_seconds
from logkiln_proto.v1 import upkeep_pb2 as upkeep
from logkiln_server import limits
from logkiln_server.store.blobs import written_at
from logkiln_server.store.schema import IS_LIVE, extents, logs, segments
from logkiln_server.store.store import Store
from logkiln_server.upkeep import plan
from logkiln_server.upkeep.rewriter import Rewriter, Steps
from logkiln_server.upkeep.settings import UpkeepSettings

# How much may stay outside a run before it is rewritten to take that in: little on demand, much when nobody asked.
_SLACK, _IDLE_SLACK = 0.05, 0.5
# A segment that is due waits this long, since replacements tend to come together.
_VACATED_SECONDS = 5


def compact(rewriter: Rewriter) -> Iterator[upkeep.CompactResponse | None]:
    store, rewritten = rewriter.store, rewriter.rewritten
    size_before, _ = _totals(store)
    rewriter.damaged.clear()
    rewriter.unreadable.clear()
    for numbers in plan.to_best(plan.runs_of(_movable(store)), _SLACK):
        yield from rewriter.merge(numbers, Level.BEST)
    yield from reclaim(rewriter)
    size, count = _totals(store)
    logs, damaged = rewriter.rewritten - rewritten, len(rewriter.damaged)
    yield upkeep.CompactResponse(logs=logs, size_before=size_before, size_after=size, segments=count, damaged=damaged)


def reclaim(rewriter: Rewriter, among: Collection[int] | None = None) -> Steps:
    """Free the space of every deleted log in these segments, or in all."""
    yield from rewriter.release()
    vacated = {segment.id for segment in _movable(rewriter.store, segments.c.vacated.is_not(None))}
    yield from rewriter.empty(vacated if among is None else vacated.intersection(among))
    yield from rewriter.release()


def reclaim_what_is_due(rewriter: Rewriter) -> Steps:
    due = _movable(rewriter.store, segments.c.vacated <= int(time.time()) - _VACATED_SECONDS)
    if numbers := {segment.id for segment in due if _has_rested(segment)} - rewriter.unreadable:
        yield from reclaim(rewriter, numbers)


def compact_a_little(rewriter: Rewriter, settings: UpkeepSettings) -> Steps:
    """Do the most pressing merge, if there is one."""
    store, settled = rewriter.store, time.time_ns() - span_seconds(settings.compact_after) * 1e9
    runs = plan.runs_of(
        segment
        for segment in _movable(store)
        if segment.id not in rewriter.unreadable and (segment.run or written_at(segment.blob) <= settled)
    )
    if not _is_idle(store, span_seconds(settings.idle_after)):
        if numbers := plan.crowded_tier(runs):
            yield from rewriter.merge(numbers, Level.DEFAULT)
            return
        runs = [run for run in runs if run.is_full]  # a farm that never pauses gets the best level too
    for numbers in plan.to_best(runs, _IDLE_SLACK)[:1]:
        yield from rewriter.merge(numbers, Level.BEST)


def _movable(store: Store, *conditions: ColumnElement[bool]) -> list[Row[Any]]:
    """Segments in use, but for those that hold a live log."""
    live = select(extents.c.segment).where(extents.c.log.in_(select(logs.c.id).where(IS_LIVE)))
    query = select(segments).where(segments.c.retired.is_(None), segments.c.id.not_in(live), *conditions)
    with store.database.reading() as connection:
        return list(connection.execute(query.order_by(segments.c.id)))


def _has_rested(segment: Row[Any]) -> bool:
    rest: float = segment.text_size / limits.RECLAIMED_BYTES_A_SECOND
    return time.time() >= written_at(segment.blob) / 1e9 + rest


def _is_idle(store: Store, seconds: float) -> bool:
    with store.database.reading() as connection:
        latest = connection.scalar(select(logs.c.arrived).order_by(logs.c.id.desc()).limit(1))
    return time.time() - (latest or 0) >= seconds


def _totals(store: Store) -> tuple[int, int]:
    query = select(func.sum(segments.c.size), func.count()).where(segments.c.retired.is_(None))
    with store.database.reading() as connection:
        size, count = connection.execute(query).one()
    return int(size or 0), count
