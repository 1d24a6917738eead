"""A .kiln file as a whole: written from logs, and read as logs."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from logkiln_core.archive.cache import SegmentCache
from logkiln_core.archive.container import Container, ContainerWriter
from logkiln_core.archive.frames import EncodedSegment
from logkiln_core.archive.packing import SegmentWriter
from logkiln_core.archive.segment import Segment, damaged
from logkiln_core.archive.source import Extent
from logkiln_core.errors import DamagedError, InvalidError
from logkiln_core.profiles import Level, Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

if TYPE_CHECKING:
    from logkiln_core.redaction import Redactor


class ArchiveWriter(SegmentWriter):
    def __init__(self, write: Callable[[bytes], object], level: Level) -> None:
        self._container = ContainerWriter(write)
        super().__init__(self._container.add, level)

    def close(self) -> None:
        super().close()
        self._container.close()


def standalone(segment: EncodedSegment) -> bytes:
    """An archive of this one segment."""
    parts: list[bytes] = []
    container = ContainerWriter(parts.append)
    container.add(segment)
    container.close()
    return b"".join(parts)


def read_segments(data: bytes, origin: str) -> list[Segment]:
    container = Container(lambda start, end: data[start:end], len(data), origin)
    return [container.segment(number) for number in range(len(container))]


class _Member(NamedTuple):
    log: pb.Log
    extents: list[Extent]


class Archive:
    """An archive file as a Source."""

    def __init__(self, path: Path, rules: Path | None = None) -> None:
        try:
            self._file = path.open("rb")
        except OSError as error:
            raise InvalidError(f"cannot read {path}: {error.strerror}") from None
        try:
            self._container = Container(self._read, os.fstat(self._file.fileno()).st_size, str(path))
            self._members, self._damage = _members(self._container, str(path))
        except BaseException:
            self.close()
            raise
        self._names = sorted(self._members)
        self._cache = SegmentCache()
        self._rules = rules

    def close(self) -> None:
        self._file.close()

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        return (member.log for member in self._selected(filters, after))

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        return (extent for member in self._selected(filters, "") for extent in member.extents)

    def segment(self, number: int) -> Segment:
        return self._cache.get(number, lambda: self._container.segment(number))

    def redactor(self, profile: Profile) -> "Redactor":
        """Its key is new, since an archive holds none."""
        from logkiln_core.redaction import Redactor, Settings, load_settings  # plain reading needs no rules

        return Redactor(profile, settings=load_settings(self._rules) if self._rules else Settings())

    def _read(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start)

    def _selected(self, filters: pb.Filters, after: str) -> Iterator[_Member]:
        names = sorted(self._members.keys() & filters.names) if filters.names else self._names
        glob, labels = filters.name, dict(filters.labels).items()
        since = filters.since if filters.HasField("since") else -(1 << 63)
        until = filters.until if filters.HasField("until") else 1 << 63
        for name in names[bisect_right(names, after) :]:
            log = (member := self._members[name]).log
            if not since <= log.time < until or (glob and not fnmatchcase(name, glob)):
                continue
            if all(log.labels.get(key) == value for key, value in labels):
                yield member
        if self._damage and (not filters.names or len(names) < len(set(filters.names))):
            raise self._damage


def _members(container: Container, origin: str) -> tuple[dict[str, _Member], DamagedError | None]:
    """The whole logs, and why others may be missing. The first parts of a log whose input failed are passed over."""
    members: dict[str, _Member] = {}
    member, damage = _Member(pb.Log(), []), None
    for number in range(len(container)):
        try:
            entries = container.index(number).entries
        except DamagedError as error:  # the logs of other segments can still be listed, and read by name
            member, damage = _Member(pb.Log(), []), error
            continue
        for place, entry in enumerate(entries):
            log, first_record = entry.log, 0
            name = log.name
            if not entry.part:
                member = _Member(log, [])
            elif entry.part == len(member.extents) and name == member.log.name:
                first_record = member.log.records
                member.log.size += log.size
                member.log.records += log.records
            else:
                damage = damage or damaged(origin, "a part of a log is missing")
                continue
            member.extents.append(Extent(name, log.time, number, place, first_record, log.records))
            if not entry.continued and members.setdefault(name, member) is not member:
                raise damaged(origin, "two logs have one name")
    return members, damage
