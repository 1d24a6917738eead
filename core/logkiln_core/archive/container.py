"""How segments make up a file: one after another, and then a footer that locates their frames.

The footer and small segments lie in skippable frames, so that the file is a zstd stream. A file of one small segment
does without the footer, whose bytes would show. Either way the version has a fixed place, and is checked first.
"""

import struct
from collections.abc import Callable
from itertools import accumulate, pairwise

from google.protobuf.message import DecodeError

from logkiln_core import limits
from logkiln_core.archive import frames
from logkiln_core.archive.frames import EncodedSegment
from logkiln_core.archive.segment import Segment, damaged, reading
from logkiln_core.errors import DamagedError, NewerFormatError
from logkiln_proto.v1.archive_pb2 import Footer, SegmentIndex

VERSION = 1

_SMALL, _FOOTER, _LONE = range(0x184D2A5A, 0x184D2A5D)  # magic numbers of skippable frames
_HEAD, _TAIL = struct.Struct("<II"), struct.Struct("<I")


class ContainerWriter:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._footer = Footer()
        self._lone: EncodedSegment | None = None  # a first, small segment waits to see whether others follow

    def add(self, segment: EncodedSegment) -> None:
        if self._lone:
            self._append(self._lone)
        self._lone = segment if segment.is_small and not self._footer.segments else None
        if not self._lone:
            self._append(segment)

    def close(self) -> None:
        if self._lone:
            self._write(_skippable(_LONE, bytes([VERSION]) + self._lone.frames[0]))
        else:
            body = bytes([VERSION]) + self._footer.SerializeToString()
            self._write(_skippable(_FOOTER, body + _TAIL.pack(len(body))))

    def _append(self, segment: EncodedSegment) -> None:
        stored = [_skippable(_SMALL, segment.frames[0])] if segment.is_small else segment.frames
        self._footer.segments.add(frame_sizes=map(len, stored))
        for frame in stored:
            self._write(frame)


class Container:
    """Finds the segments in the bytes of a file. `read` takes a start and an end; `origin` names it in errors."""

    def __init__(self, read: Callable[[int, int], bytes], size: int, origin: str) -> None:
        self._read = read
        self._origin = origin
        self._is_lone = self._is_skippable(_LONE, 0, size)
        self._bounds = self._lone_bounds(size) if self._is_lone else self._listed_bounds(size)
        self._closing_bytes = size - self._bounds[-1][-1] if self._bounds else size
        if any(len(bounds) < 2 or bounds[-1] - bounds[0] > limits.STREAM_BYTES for bounds in self._bounds):
            raise damaged(origin, "it holds an impossible segment")

    def __len__(self) -> int:
        return len(self._bounds)

    def index(self, number: int) -> SegmentIndex:
        bounds = self._bounds[number]
        is_small = len(bounds) == 2
        with reading(self._origin):
            return frames.read_index(self._small_frame(*bounds) if is_small else self._read(*bounds[:2]), is_small)

    def segment(self, number: int) -> Segment:
        index, bounds = self.index(number), self._bounds[number]
        stored = [self._small_frame(*bounds)] if len(bounds) == 2 else [self._read(*span) for span in pairwise(bounds)]
        segment = EncodedSegment(index, stored)
        overhead = bounds[-1] - bounds[0] - segment.size + (0 if number else self._closing_bytes)
        return Segment(segment, self._origin, overhead)

    def _small_frame(self, start: int, end: int) -> bytes:
        if self._is_lone:
            return self._read(start + _HEAD.size + 1, end)
        if not self._is_skippable(_SMALL, start, end):
            raise DamagedError("a frame has a wrong header")
        return self._read(start + _HEAD.size, end)

    def _lone_bounds(self, size: int) -> list[list[int]]:
        self._check_version(_HEAD.size)
        return [[0, size]]

    def _listed_bounds(self, size: int) -> list[list[int]]:
        """For each segment, where its frames start and where the last ends."""
        tail = max(size - _TAIL.size, 0)
        body = tail - int.from_bytes(self._read(tail, size), "little")
        if not self._is_skippable(_FOOTER, body - _HEAD.size, size):
            raise DamagedError(f"{self._origin} is truncated, damaged or not a .kiln archive: it has no footer")
        self._check_version(body)
        if not 0 < tail - body <= limits.INDEX_BYTES:
            raise damaged(self._origin, "its footer has an impossible size")
        try:
            footer = Footer.FromString(self._read(body + 1, tail))
        except DecodeError:
            raise damaged(self._origin, "its footer cannot be read") from None
        bounds, end = [], 0
        for segment in footer.segments:
            bounds.append(list(accumulate(segment.frame_sizes, initial=end)))
            end = bounds[-1][-1]
        if end != body - _HEAD.size:
            raise damaged(self._origin, "its footer does not describe it")
        return bounds

    def _check_version(self, at: int) -> None:
        version = self._read(at, at + 1)[0]
        if version > VERSION:
            raise NewerFormatError(f"{self._origin} has format {version}; this release reads format {VERSION}")
        if version != VERSION:
            raise damaged(self._origin, "it has no format version")

    def _is_skippable(self, magic: int, start: int, end: int) -> bool:
        """Whether these bytes are one such frame, with something in it."""
        size = end - start - _HEAD.size
        return start >= 0 and 0 < size < 1 << 32 and self._read(start, start + _HEAD.size) == _HEAD.pack(magic, size)


def _skippable(magic: int, content: bytes) -> bytes:
    return _HEAD.pack(magic, len(content)) + content
