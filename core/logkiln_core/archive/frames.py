"""A segment as zstd frames: its index, then its streams by kind. A small segment is a single frame."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import zstandard

from logkiln_core import limits
from logkiln_core.archive.index import is_plain, parse_index, text_size
from logkiln_core.errors import DamagedError
from logkiln_core.profiles import Level
from logkiln_proto.v1.archive_pb2 import SegmentIndex

# The frames after the index, and how many streams each holds. A plain segment has only the first, with its text.
PARTS = {"templates": 1, "digests": 3, "line order": 4, "parameters": 4, "timestamps": 3}
ROW_PARTS, STRUCTURE_PARTS = range(2), range(2, len(PARTS))
_STREAMS = [slice(*bounds) for bounds in pairwise(accumulate(PARTS.values(), initial=0))]

_LENGTH_BYTES = 2  # of the index that opens a small segment
_OWN_BLOCK_BYTES = 256  # a stream this long repays its own entropy tables
_ZSTD_LEVELS = {Level.FAST: 3, Level.DEFAULT: 9, Level.BEST: 19}


class EncodedSegment(NamedTuple):
    index: SegmentIndex  # type: ignore[assignment]
    frames: list[bytes]

    @property
    def is_small(self) -> bool:
        return len(self.frames) == 1

    @property
    def size(self) -> int:
        return sum(map(len, self.frames))


def compress(index: SegmentIndex, streams: Sequence[memoryview], level: Level) -> EncodedSegment:
    """`streams` are those of the codec, or the text alone."""
    index = SegmentIndex(entries=index.entries, stream_sizes=map(len, streams) if len(streams) > 1 else [])
    described = memoryview(index.SerializeToString())
    if _LENGTH_BYTES + len(described) + sum(map(len, streams)) <= limits.SMALL_SEGMENT_BYTES:
        return EncodedSegment(index, [_small_frame(described, streams)])
    parts = [[described], *(streams[part] for part in _STREAMS)]
    return EncodedSegment(index, [_frame(part, level) for part in parts if part])


def read_index(first_frame: bytes, is_small: bool) -> SegmentIndex:
    index = parse_index(_read_small(first_frame)[0] if is_small else _content(first_frame, 2 * limits.INDEX_BYTES))
    if not is_plain(index) and len(index.stream_sizes) != sum(PARTS.values()):
        raise DamagedError("its index lists a wrong number of streams")
    return index


def read_streams(segment: EncodedSegment, parts: range) -> list[memoryview]:
    index, frames = segment
    sizes = [sum(map(text_size, index.entries))] if is_plain(index) else list(index.stream_sizes)
    if segment.is_small:
        return _cut(_read_small(frames[0])[1], sizes)[_STREAMS[parts[0]].start : _STREAMS[parts[-1]].stop]
    streams = []
    for part in parts:
        if own_sizes := sizes[_STREAMS[part]]:
            if 1 + part >= len(frames):
                raise DamagedError("it lacks frames")
            streams += _cut(_content(frames[1 + part], min(sum(own_sizes), limits.FRAME_BYTES)), own_sizes)
    return streams


@cache
def _vocabulary() -> zstandard.ZstdCompressionDict:
    """Words that build logs have in common. It is part of the format, and must never change."""
    return zstandard.ZstdCompressionDict(Path(__file__).with_name("vocabulary.txt").read_bytes())


def _small_frame(index: memoryview, streams: Sequence[memoryview]) -> bytes:
    """A few kB say too little to compress well, so they lean on the vocabulary, and even the magic number goes."""
    compressor = zstandard.ZstdCompressor(_ZSTD_LEVELS[Level.BEST], _vocabulary(), write_checksum=True)
    frame = compressor.compress(b"".join([len(index).to_bytes(_LENGTH_BYTES, "little"), index, *streams]))
    return frame.removeprefix(zstandard.FRAME_HEADER)


def _read_small(frame: bytes) -> tuple[memoryview, memoryview]:
    """The index, and the streams."""
    content = _content(zstandard.FRAME_HEADER + frame, limits.SMALL_SEGMENT_BYTES, _vocabulary())
    end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    return content[_LENGTH_BYTES:end], content[end:]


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


def _content(frame: bytes, most: int, vocabulary: zstandard.ZstdCompressionDict | None = None) -> memoryview:
    try:
        header = zstandard.get_frame_parameters(frame)
        if not header.has_checksum or header.content_size > most:
            raise DamagedError("a frame has a wrong header")
        return memoryview(zstandard.ZstdDecompressor(vocabulary).decompress(frame, allow_extra_data=False))
    except zstandard.ZstdError:
        raise DamagedError("a frame fails its checks") from None


def _cut(content: memoryview, sizes: list[int]) -> list[memoryview]:
    if sum(sizes) != len(content):
        raise DamagedError("a frame has a wrong length")
    return [content[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
