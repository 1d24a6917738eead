"""The .kiln file: segments, then a footer that locates their frames. docs/format.md specifies it."""

import os
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from google.protobuf.message import DecodeError

from logkiln_core import limits
from logkiln_core.archive import frames
from logkiln_core.archive.cache import SegmentCache
from logkiln_core.archive.frames import VERSION, EncodedSegment
from logkiln_core.archive.packing import SegmentWriter
from logkiln_core.archive.segment import Segment, damaged, reading
from logkiln_core.archive.source import Extent
from logkiln_core.errors import DamagedError, InvalidError, NewerFormatError
from logkiln_core.profiles import Level, Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.archive_pb2 import Footer, SegmentIndex

if TYPE_CHECKING:
    from logkiln_core.redaction import Redactor

_SKIPPABLE = 0x184D2A5B
_HEAD, _TAIL = struct.Struct("<II"), struct.Struct("<I")


class ArchiveWriter(SegmentWriter):
    def __init__(self, write: Callable[[bytes], object], level: Level) -> None:
        super().__init__(self._write_segment, level)
        self._write = write
        self._frame_sizes: list[list[int]] = []

    def close(self) -> None:
        super().close()
        self._write(_footer(self._frame_sizes))

    def _write_segment(self, segment: EncodedSegment) -> None:
        self._frame_sizes.append(list(map(len, segment.frames)))
        for frame in segment.frames:
            self._write(frame)


def standalone(segment: EncodedSegment) -> bytes:
    """An archive of this one segment."""
    return b"".join([*segment.frames, _footer([list(map(len, segment.frames))])])


def read_segments(data: bytes, origin: str) -> list[Segment]:
    container = _Container(lambda start, end: data[start:end], len(data), origin)
    return [container.segment(number) for number in range(len(container))]


def _footer(frame_sizes: list[list[int]]) -> bytes:
    footer = Footer(version=VERSION, segments=[Footer.Segment(frame_sizes=sizes) for sizes in frame_sizes])
    body = footer.SerializeToString()
    return _HEAD.pack(_SKIPPABLE, len(body) + _TAIL.size) + body + _TAIL.pack(len(body))


class _Container:
    """Finds the segments in the bytes of an archive."""

    def __init__(self, read: Callable[[int, int], bytes], size: int, origin: str) -> None:
        self._read = read
        self._origin = origin
        footer, end = self._read_footer(size)
        if footer.version > VERSION:
            raise NewerFormatError(f"{origin} has format {footer.version}; this release reads format {VERSION}")
        self._bounds: list[list[int]] = []
        start = 0
        for segment in footer.segments:
            self._bounds.append(list(accumulate(segment.frame_sizes, initial=start)))
            if not segment.frame_sizes or self._bounds[-1][-1] - start > limits.FRAME_BYTES:
                raise damaged(origin, "its footer lists an impossible segment")
            start = self._bounds[-1][-1]
        if start != end or footer.version != VERSION:
            raise damaged(origin, "its footer does not describe it")
        self._footer_size = size - end

    def __len__(self) -> int:
        return len(self._bounds)

    def index(self, number: int) -> SegmentIndex:
        with reading(self._origin):
            return frames.read_index(self._read(*self._bounds[number][:2]))

    def segment(self, number: int) -> Segment:
        stored = [self._read(start, end) for start, end in pairwise(self._bounds[number])]
        overhead = 0 if number else self._footer_size
        return Segment(EncodedSegment(self.index(number), stored), self._origin, overhead)

    def _read_footer(self, size: int) -> tuple[Footer, int]:
        length = int.from_bytes(self._read(max(size - _TAIL.size, 0), size), "little")
        start = size - _TAIL.size - length - _HEAD.size
        if start < 0 or length > limits.INDEX_BYTES or not self._opens_footer(start, length):
            raise DamagedError(f"{self._origin} is truncated, damaged or not a .kiln archive: it has no footer")
        try:
            return Footer.FromString(self._read(start + _HEAD.size, size - _TAIL.size)), start
        except DecodeError:
            raise damaged(self._origin, "its footer cannot be read") from None

    def _opens_footer(self, start: int, length: int) -> bool:
        return self._read(start, start + _HEAD.size) == _HEAD.pack(_SKIPPABLE, length + _TAIL.size)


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
            self._container = _Container(self._read, os.fstat(self._file.fileno()).st_size, str(path))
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


def _members(container: _Container, origin: str) -> tuple[dict[str, _Member], DamagedError | None]:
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
