"""What `diff` and `why` return."""

from typing import Literal, NamedTuple

from logkiln_proto.v1 import logkiln_pb2 as pb

Kind = Literal["new", "gone", "changed"]

_KINDS: dict[int, Kind] = {pb.Change.KIND_NEW: "new", pb.Change.KIND_GONE: "gone", pb.Change.KIND_CHANGED: "changed"}


class Line(NamedTuple):
    """A record without its line ending, cut at 16 KiB."""

    line: int
    text: bytes

    @classmethod
    def of(cls, line: pb.Line) -> "Line":
        return cls(line.line, line.text)


class ChangedValue(NamedTuple):
    good: str
    bad: str


class Change(NamedTuple):
    """The first of `count` lines that differ alike. A new line has no `good`, and one that is gone no `bad`."""

    kind: Kind
    good: Line | None
    bad: Line | None
    count: int  # type: ignore[assignment]  # hides tuple.count
    values: list[ChangedValue]

    @classmethod
    def of(cls, change: pb.Change) -> "Change":
        good = Line.of(change.good) if change.HasField("good") else None
        bad = Line.of(change.bad) if change.HasField("bad") else None
        values = [ChangedValue(value.good, value.bad) for value in change.values]
        return cls(_KINDS[change.kind], good, bad, change.count, values)


class Why(NamedTuple):
    """The lines that explain a failure, how many logs they were compared with, and those that failed the same way."""

    lines: list[Line]
    related: int
    same_failure: list[str]

    @classmethod
    def of(cls, why: pb.WhyResponse) -> "Why":
        return cls([Line.of(line) for line in why.lines], why.related, list(why.same_failure))
