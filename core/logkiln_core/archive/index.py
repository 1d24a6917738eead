"""A segment's description of itself. Nothing in it is used before it has been checked here."""

from google.protobuf.message import DecodeError

from logkiln_core import limits
from logkiln_core.errors import DamagedError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.archive_pb2 import SegmentIndex

_ENCODINGS, _PROFILES = frozenset(pb.Encoding.values()), frozenset(pb.Profile.values())


def parse_index(data: memoryview) -> SegmentIndex:
    try:
        index = SegmentIndex.FromString(bytes(data))
    except DecodeError:
        raise DamagedError("its index cannot be read") from None
    if not 0 < len(index.entries) <= limits.SEGMENT_LOGS:
        raise DamagedError("its index lists no logs, or too many")
    text = records = 0
    for entry in index.entries:
        log, size = entry.log, text_size(entry)
        if log.encoding not in _ENCODINGS or log.profile not in _PROFILES:
            raise DamagedError("its index names an unknown encoding or profile")
        largest = 2 * size + 2 if log.encoding else size  # UTF-16 has a mark, and two bytes for one of ASCII
        if not min(size, 1) <= log.records <= size or log.size > largest:
            raise DamagedError("its index gives a log impossible sizes")
        text, records = text + size, records + log.records
    if text > limits.SEGMENT_BYTES or records > limits.SEGMENT_PIECES or sum(index.stream_sizes) > limits.STREAM_BYTES:
        raise DamagedError("it is larger than a segment can be")
    return index


def text_size(entry: SegmentIndex.Entry) -> int:
    return entry.text_size if entry.log.encoding else entry.log.size


def is_plain(index: SegmentIndex) -> bool:
    """Whether the segment holds its text as it is, in place of the codec's streams."""
    return not index.stream_sizes
