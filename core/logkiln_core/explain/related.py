"""Finds the logs most like a given one from labels and names, with a few short listings however large the store."""

import re
from collections import Counter
from itertools import islice, takewhile
from os.path import commonprefix
from posixpath import dirname

from logkiln_core import limits
from logkiln_core.archive.source import Source
from logkiln_core.explain.log import Log
from logkiln_core.query.texts import stored_logs
from logkiln_proto.v1 import logkiln_pb2 as pb

_LISTED = 200  # logs in one listing
_LABELS_TRIED = 8
_OPENED_BYTES = 4 * limits.SEGMENT_BYTES  # of other segments, since each is decoded whole
_NUMBERED = re.compile(r"[0-9a-f]{7,}|\d+")


def related_logs(source: Source, log: Log, filters: pb.Filters) -> list[Log]:
    """The most closely related first."""
    ranked = _ranked(log.about, _candidates(source, log.about, filters))[: limits.RELATED_LOGS]
    if not ranked:
        return []
    stored = {each.log.name: each for each in stored_logs(source, pb.Filters(names=ranked))}
    opened, room = {extent.segment for extent in log.extents}, _OPENED_BYTES
    related: list[Log] = []
    for other in (stored[name] for name in ranked if name in stored):
        further = {extent.segment for extent in other.extents} - opened
        if not further or (room > 0 and (not related or len(further) * limits.SEGMENT_BYTES <= _OPENED_BYTES)):
            opened |= further
            room -= sum(source.segment(number).text_size for number in further)
            related.append(Log(source, other))
    return related


def _candidates(source: Source, log: pb.Log, filters: pb.Filters) -> list[pb.Log]:
    found = _near(source, log.name, filters)
    for key, value in sorted(log.labels.items())[:_LABELS_TRIED]:
        if key not in filters.labels and len(filters.labels) < limits.LABELS:
            narrower = pb.Filters(labels={key: value})
            narrower.MergeFrom(filters)
            found |= _near(source, log.name, narrower)
    found.pop(log.name, None)
    return list(found.values())


def _near(source: Source, name: str, filters: pb.Filters) -> dict[str, pb.Log]:
    """Logs whose names start most like this one. A listing only runs forward, so this tries ever shorter starts."""

    def listed(start: str) -> dict[str, pb.Log]:
        logs = takewhile(lambda log: log.name.startswith(start), source.logs(filters, after=start))
        return {log.name: log for log in islice(logs, _LISTED)}

    found = listed("")
    if len(found) < _LISTED:
        return found
    short, long = 0, len(name)  # bisect for the shortest start whose logs fit one listing
    while long - short > 1:
        middle = (short + long) // 2
        logs = listed(name[:middle])
        found |= logs
        short, long = (short, middle) if len(logs) < _LISTED else (middle, long)
    return found


def _ranked(log: pb.Log, candidates: list[pb.Log]) -> list[str]:
    shared = {other.name: set(log.labels.items()) & set(other.labels.items()) for other in candidates}
    holders = Counter(label for labels in shared.values() for label in labels)
    series, folder = _NUMBERED.sub("", log.name), dirname(log.name)

    def distance(other: pb.Log) -> tuple[float, int, int, str]:
        ties = sum(2 - holders[label] / len(shared) for label in shared[other.name])  # a rare label says more
        ties += (dirname(other.name) == folder) + 2 * (_NUMBERED.sub("", other.name) == series)
        start = commonprefix([log.name, other.name])  # noqa: RUF071 - by character, as build numbers run
        return -ties, -len(start), abs(other.time - log.time), other.name

    return [other.name for other in sorted(candidates, key=distance)]
