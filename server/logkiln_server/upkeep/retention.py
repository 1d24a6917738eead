"""Which logs a retention rule no longer keeps."""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from logkiln_core.errors import InvalidError
from logkiln_core.query.scan import batches
from logkiln_core.times import span_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.upkeep_pb2 import ExpireRequest
from logkiln_server import limits
from logkiln_server.store.store import Store
from logkiln_server.upkeep.settings import Rule
from logkiln_server.upkeep.stored import LogRow, chosen


def expired(store: Store, request: ExpireRequest, configured: Sequence[Rule]) -> Iterator[list[LogRow]]:
    """Pages of the logs that the request's rule lets go, or else that any configured rule does."""
    given = {field.name for field, _ in request.ListFields()} - {"dry_run", "filters"}
    if given or request.filters.ListFields():
        rules = [_checked(request)]
    elif not (rules := [_as_request(rule) for rule in configured]):
        raise InvalidError("the server has no retention rules: give --older-than or --keep-last")
    rows = heapq.merge(*(_let_go(store, rule) for rule in rules), key=lambda row: row.name)
    yield from batches((next(same) for _, same in groupby(rows, lambda row: row.id)), limits.FIRST_PAGE_LOGS)


def _let_go(store: Store, rule: ExpireRequest) -> Iterator[LogRow]:
    oldest_kept = _oldest_kept(store, rule) if rule.keep_last else {}
    filters, limit = pb.Filters(), int(time.time()) - min(rule.older_than, 1 << 62)
    filters.CopyFrom(rule.filters)
    if rule.older_than and not filters.HasField("until"):
        filters.until = limit  # spares reading the rest
    for row in _finished(store, filters):
        is_old = not rule.older_than or max(row.time, row.arrived) < limit
        if is_old and (not rule.keep_last or _rank(row) < oldest_kept.get(_group(rule, row), _rank(row))):
            yield row


def _oldest_kept(store: Store, rule: ExpireRequest) -> dict[str | None, tuple[int, int]]:
    latest: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
    for row in _finished(store, rule.filters):
        if (group := _group(rule, row)) is not None:
            push = heapq.heappush if len(latest[group]) < rule.keep_last else heapq.heappushpop
            push(latest[group], _rank(row))
    return {group: ranks[0] for group, ranks in latest.items()}


def _finished(store: Store, filters: pb.Filters) -> Iterator[LogRow]:
    return (row for row in chain.from_iterable(chosen(store, filters, True)) if row.state != pb.STATE_LIVE)


def _rank(row: LogRow) -> tuple[int, int]:
    return row.time, row.id


def _group(rule: ExpireRequest, row: LogRow) -> str | None:
    group: str | None = row.labels.get(rule.per_label) if rule.per_label else ""
    return row.name.rpartition("/")[0] if rule.per_folder else group


def _checked(rule: ExpireRequest) -> ExpireRequest:
    conditions = [value for field, value in rule.ListFields() if field.name in ("older_than", "keep_last")]
    if not conditions or not all(conditions):
        raise InvalidError("a retention rule needs --older-than or --keep-last, of more than 0")
    if (rule.per_label or rule.per_folder) and (not rule.keep_last or (rule.per_label and rule.per_folder)):
        raise InvalidError("either --per-label or --per-folder can be given, and only with --keep-last")
    return rule


def _as_request(rule: Rule) -> ExpireRequest:
    return ExpireRequest(
        filters=pb.Filters(name=rule.name or "", labels=rule.labels),
        older_than=int(span_seconds(rule.older_than)) if rule.older_than else None,
        keep_last=rule.keep_last,
        per_label=rule.per_label or "",
        per_folder=rule.per_folder,
    )
