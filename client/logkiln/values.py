"""What the API returns. Log text is bytes, since a log need not be valid UTF-8."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from logkiln_core.errors import KilnError
from logkiln_core.profiles import Profile
from logkiln_core.times import to_datetime
from logkiln_proto.v1 import logkiln_pb2 as pb

OnProgress = Callable[[int, int], object]
"""Told the bytes done so far, and the bytes in all (0 when that is not known)."""

OnError = Callable[[KilnError], object]
"""Told of each log that fails. If it returns, the work goes on with the next log."""

_PROFILES = {profile.rank: profile for profile in Profile}
_ENCODINGS = {pb.ENCODING_UTF16_LE: "utf-16-le", pb.ENCODING_UTF16_BE: "utf-16-be"}
_STATES = {pb.STATE_LIVE: "live", pb.STATE_INCOMPLETE: "incomplete"}


def stop(error: KilnError) -> None:
    raise error


class Log(NamedTuple):
    name: str
    time: datetime
    size: int
    records: int
    labels: dict[str, str]
    profile: Profile
    rules_version: int
    encoding: str
    state: str = "complete"  # or "live", or "incomplete" if its writer went away

    @classmethod
    def of(cls, log: pb.Log) -> "Log":
        labels = dict(sorted(log.labels.items())) if log.labels else {}
        profile, encoding = _PROFILES.get(log.profile, Profile.NONE), _ENCODINGS.get(log.encoding, "bytes")
        when, state = to_datetime(log.time), _STATES.get(log.state, "complete")
        return cls(log.name, when, log.size, log.records, labels, profile, log.rules_version, encoding, state)


class Record(NamedTuple):
    """A line without its ending, with the ids of its template and of that template's group."""

    line: int
    text: bytes
    template: str
    group: str


class Hit(NamedTuple):
    """A selected record without its final newline, or one that is only `context` around it."""

    name: str
    line: int
    text: bytes
    context: bool


class Hits(NamedTuple):
    """Hits of one log as columns. `context` holds those of `lines` that are only context."""

    name: str
    lines: list[int]
    texts: list[bytes]
    context: frozenset[int]


class TemplateGroup(NamedTuple):
    """A group of templates that differ only in a word-valued parameter."""

    id: str
    template: str
    count: int  # type: ignore[assignment]  # hides tuple.count
    logs: int
    first_seen: datetime
    last_seen: datetime
    example: bytes
    members: list[str]
    counts_by: dict[str, int]

    @classmethod
    def of(cls, group: pb.TemplateGroup) -> "TemplateGroup":
        seen = to_datetime(group.first_seen), to_datetime(group.last_seen)
        counts_by = dict(sorted(group.counts_by.items()))
        return cls(
            group.id, group.template, group.count, group.logs, *seen, group.example, list(group.members), counts_by
        )


class Stats(NamedTuple):
    """`parts` splits `stored_size` by what it holds, the largest first. Only a server knows `redactions`, by kind."""

    logs: int
    records: int
    size: int
    stored_size: int
    segments: int
    parts: dict[str, int]
    redactions: dict[str, int]

    @classmethod
    def of(cls, stats: pb.StatsResponse) -> "Stats":
        parts = dict(sorted(stats.parts.items(), key=lambda part: (-part[1], part[0])))
        redactions = dict(sorted(stats.redactions.items()))
        return cls(stats.logs, stats.records, stats.size, stats.stored_size, stats.segments, parts, redactions)

    @property
    def ratio(self) -> float:
        return self.size / self.stored_size if self.stored_size else 0.0


class Verification(NamedTuple):
    """The sound logs and their bytes, and what is wrong with each of the others."""

    logs: int
    size: int
    damaged: dict[str, str]


class Summary(NamedTuple):
    """The logs that were written and their bytes, the size of the archive made, and the logs a server had already."""

    logs: int
    size: int
    stored_size: int = 0
    unchanged: int = 0
