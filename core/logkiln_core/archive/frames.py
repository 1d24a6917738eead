"""A segment as zstd frames: its index, then its streams by kind. A small segment is a single frame."""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import zstandard
from google.protobuf.message import DecodeError

from logkiln_core import limits
from logkiln_core.errors import DamagedError
from logkiln_core.profiles import Level
from logkiln_proto.v1.archive_pb2 import SegmentIndex

VERSION = 1

# The frames after the index, and how many streams each holds.
PARTS = {"templates": 1, "digests": 3, "line order": 4, "parameters": 4, "timestamps": 3}
ROW_PARTS, STRUCTURE_PARTS = range(2), range(2, len(PARTS))
_STREAMS = [slice(*bounds) for bounds in pairwise(accumulate(PARTS.values(), initial=0))]

_INDEX_SIZE = struct.Struct("<I")
_SMALL_MAGIC = (0x184D2A5A).to_bytes(4, "little")
_SMALL_BYTES = 32 * limits.KIB  # below this, the headers of further frames would show
_OWN_BLOCK_BYTES = 256  # a stream this long repays its own entropy tables
_ZSTD_LEVELS = {Level.FAST: 3, Level.DEFAULT: 9, Level.BEST: 19}


class EncodedSegment(NamedTuple):
    index: SegmentIndex  # type: ignore[assignment]
    frames: list[bytes]


def compress(index: SegmentIndex, streams: Sequence[memoryview], level: Level) -> EncodedSegment:
    index = SegmentIndex(version=VERSION, entries=index.entries, stream_sizes=map(len, streams))
    described = index.SerializeToString()
    head = memoryview(_INDEX_SIZE.pack(len(described)) + described)
    if sum(index.stream_sizes) + len(head) < _SMALL_BYTES:
        return EncodedSegment(index, [_small_frame(head, streams)])
    return EncodedSegment(index, [_frame(part, level) for part in [[head], *(streams[part] for part in _STREAMS)]])


def read_index(frame: bytes) -> SegmentIndex:
    """Parse a segment's first frame, and check that what it describes is within the limits."""
    try:
        index = SegmentIndex.FromString(_split_head(_content(frame))[0])
    except DecodeError:
        raise DamagedError("its index cannot be read") from None
    if index.version != VERSION or len(index.stream_sizes) != sum(PARTS.values()):
        raise DamagedError("its index is not of this format")
    if len(index.entries) > limits.SEGMENT_LOGS or sum(index.stream_sizes) > 2 * limits.FRAME_BYTES:
        raise DamagedError("it is larger than a segment can be")
    return index


def read_streams(segment: EncodedSegment, parts: range) -> list[memoryview]:
    sizes = segment.index.stream_sizes
    bounds = list(accumulate(sizes, initial=0))
    if len(segment.frames) == 1:
        streams = _cut(_split_head(_content(segment.frames[0]))[1], bounds)
        return streams[_STREAMS[parts[0]].start : _STREAMS[parts[-1]].stop]
    if len(segment.frames) != 1 + len(PARTS):
        raise DamagedError("it lacks frames")
    return [
        stream
        for part in parts
        for stream in _cut(_content(segment.frames[1 + part]), list(accumulate(sizes[_STREAMS[part]], initial=0)))
    ]


@cache
def _vocabulary() -> zstandard.ZstdCompressionDict:
    """Words that build logs have in common. It is part of the format, and must never change."""
    return zstandard.ZstdCompressionDict(Path(__file__).with_name("vocabulary.txt").read_bytes())


def _small_frame(head: memoryview, streams: Sequence[memoryview]) -> bytes:
    """A few kB say too little to compress well, so they lean on the vocabulary. Other zstd readers skip the frame."""
    compressor = zstandard.ZstdCompressor(_ZSTD_LEVELS[Level.BEST], _vocabulary(), write_checksum=True)
    frame = compressor.compress(b"".join([head, *streams]))
    return _SMALL_MAGIC + len(frame).to_bytes(4, "little") + frame


def _frame(streams: Sequence[memoryview], level: Level) -> bytes:
    size = sum(map(len, streams))
    settings = zstandard.ZstdCompressionParameters.from_level(
        _ZSTD_LEVELS[level],
        source_size=size,
        window_log=min(max(size.bit_length(), zstandard.WINDOWLOG_MIN), 27),
        write_checksum=True,
    )
    compressor = zstandard.ZstdCompressor(compression_params=settings).compressobj(size)
    out = []
    for stream, following in pairwise([*streams, memoryview(b"")]):
        out.append(compressor.compress(stream))
        if len(stream) >= _OWN_BLOCK_BYTES and following:
            out.append(compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
    return b"".join([*out, compressor.flush()])


def _content(frame: bytes) -> memoryview:
    vocabulary = None
    if frame.startswith(_SMALL_MAGIC):
        frame, vocabulary = frame[len(_SMALL_MAGIC) + 4 :], _vocabulary()
    try:
        header = zstandard.get_frame_parameters(frame)
        if not header.has_checksum or header.content_size > limits.FRAME_BYTES:
            raise DamagedError("a frame has a wrong header")
        return memoryview(zstandard.ZstdDecompressor(vocabulary).decompress(frame, allow_extra_data=False))
    except zstandard.ZstdError:
        raise DamagedError("a frame fails its checks") from None


def _split_head(content: memoryview) -> tuple[bytes, memoryview]:
    end = _INDEX_SIZE.size + int.from_bytes(content[: _INDEX_SIZE.size], "little")
    return bytes(content[_INDEX_SIZE.size : end]), content[end:]


def _cut(content: memoryview, bounds: list[int]) -> list[memoryview]:
    if bounds[-1] != len(content):
        raise DamagedError("a frame has a wrong length")
    return [content[start:end] for start, end in pairwise(bounds)]
