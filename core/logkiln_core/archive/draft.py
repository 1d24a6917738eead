"""A segment being filled: the text of its entries so far, and then that of the log under way."""

import numpy as np
from xxhash import xxh3_64_intdigest

from logkiln_core import limits
from logkiln_core.archive import frames
from logkiln_core.archive.frames import EncodedSegment
from logkiln_core.codec.encode import encode
from logkiln_core.codec.plain import line_bounds
from logkiln_core.encoding import saved_size
from logkiln_core.kernels.jit import Bytes
from logkiln_core.profiles import Level
from logkiln_core.records import NEWLINE, RUN_ON_STAMPS, record_ends
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.archive_pb2 import SegmentIndex

_SAMPLES = {Level.FAST: 256, Level.DEFAULT: 4096, Level.BEST: 16384}


class Draft:
    def __init__(self, level: Level) -> None:
        self._level = level
        self._text = np.empty(limits.SEGMENT_BYTES, np.uint8)
        self._index = SegmentIndex()
        self._index_bytes = 0
        self._ends = [0]
        self._size = self._newlines = 0

    @property
    def has_entries(self) -> bool:
        return len(self._ends) > 1

    @property
    def takes_entries(self) -> bool:
        if self._level is Level.FAST and self._size > limits.SEGMENT_BYTES // 3:  # touching less memory is quicker
            return False
        return len(self._ends) <= limits.SEGMENT_LOGS and self._index_bytes < limits.INDEX_BYTES

    def append(self, text: Bytes) -> Bytes:
        """Add to the log under way, and return what does not fit."""
        while len(text):
            # A step cannot hold more newlines than bytes, so it never passes the limit by much.
            step = text[: min(limits.SEGMENT_BYTES - self._size, limits.CHUNK_BYTES // 4)]
            if not len(step) or self._newlines >= limits.SEGMENT_LINES:
                break
            self._text[self._size : self._size + len(step)] = step
            self._size += len(step)
            self._newlines += int(np.count_nonzero(step == NEWLINE))
            text = text[len(step) :]
        return text

    def take_back(self) -> Bytes:
        """Remove the text that is in no entry. It stays valid until the next `append`."""
        text, self._size = self._text[self._ends[-1] : self._size], self._ends[-1]
        return text

    def end_entry(self, log: pb.Log, part: int, continued: bool) -> None:
        """Close the log under way. If it is `continued`, its last record is left for `take_back`."""
        text = self._text[self._ends[-1] : self._size]
        text = text[: self._whole_records(text)] if continued else text
        entry = self._index.entries.add(log=log, part=part, continued=continued, checksum=xxh3_64_intdigest(text.data))
        entry.log.size = saved_size(log.encoding, text.data, with_mark=not part)
        if log.encoding:
            entry.text_size = len(text)
        self._index_bytes += entry.ByteSize()
        self._ends.append(self._ends[-1] + len(text))

    def encode(self) -> EncodedSegment:
        text, ends = self._text[: self._ends[-1]], np.array(self._ends, np.int32)
        records = record_ends(text, ends[1:], self._newlines)
        counts = np.diff(np.searchsorted(records, ends, "right"))
        for entry, count in zip(self._index.entries, counts.tolist(), strict=True):
            entry.log.records = count
        segment = self._compress(encode(text, records, _SAMPLES[self._level]))
        may_not_pay = len(text) <= max(segment.size, limits.SMALL_SEGMENT_BYTES)
        if may_not_pay and len(line_bounds(text, ends)) == len(records) + 1:  # plain text has no run-on lines
            return min(segment, self._compress([text]), key=lambda trial: trial.size)
        return segment

    def _compress(self, streams: list[Bytes]) -> EncodedSegment:
        return frames.compress(self._index, [stream.data for stream in streams], self._level)

    def _whole_records(self, text: Bytes) -> int:
        """Where to cut a log that goes on."""
        ends = record_ends(text, np.array([len(text)], np.int32), self._newlines)
        if len(lines := ends[text[ends - 1] == NEWLINE]):
            return int(lines[-1])
        if len(ends) > RUN_ON_STAMPS + 2:  # enough stay behind to be known for records again
            return int(ends[-RUN_ON_STAMPS - 3])
        # One record fills the segment. It is cut between characters, so that UTF-16 can be restored.
        return next((at for at in range(len(text) - 1, len(text) - 5, -1) if text[at] >> 6 != 0b10), len(text))
