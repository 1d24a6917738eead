"""Gathers logs into segments, and encodes those in the background."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.draft import Draft
from logkiln_core.archive.frames import EncodedSegment
from logkiln_core.archive.segment import Segment
from logkiln_core.kernels.jit import Bytes
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb

__all__ = ["EncodedSegment", "SegmentWriter", "load_encoder"]


class SegmentWriter:
    """Hands segments to `sink` in order, on the calling thread. Only a log larger than a segment is split."""

    def __init__(self, sink: Callable[[EncodedSegment], object], level: Level) -> None:
        self._sink = sink
        self._level = level
        self._draft = Draft(self._level)
        self._threads = ThreadPoolExecutor(limits.THREADS, "encode")
        self._encoding: deque[Future[EncodedSegment]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.close()
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)

    def add(self, log: pb.Log, text: Iterable[bytes]) -> None:
        """If `text` raises, the log gets no final entry, so no reader sees it. The writer stays usable."""
        if not self._draft.takes_entries:
            self._next_draft()
        part = 0
        try:
            for chunk in text:
                rest: Bytes = np.frombuffer(chunk, np.uint8)
                while len(rest := self._draft.append(rest)):
                    if not self._draft.has_entries:
                        self._draft.end_entry(log, part, continued=True)
                        part += 1
                    if len(left := self._next_draft()):
                        rest = np.concatenate([left, rest])
            self._draft.end_entry(log, part, continued=False)
        finally:
            self._draft.take_back()

    def close(self) -> None:
        if self._draft.has_entries:
            self._next_draft()
        self._deliver(keep=0)

    def _next_draft(self) -> Bytes:
        """Start encoding the entries so far, and return the text that is in none."""
        full, self._draft = self._draft, Draft(self._level)
        left = full.take_back()
        self._encoding.append(self._threads.submit(full.encode))
        self._deliver(keep=limits.THREADS)
        return left

    def _deliver(self, keep: int) -> None:
        while len(self._encoding) > keep:
            self._sink(self._encoding.popleft().result())


def load_encoder() -> None:
    """Compile or load the codec's kernels, so that the first real call is quick."""
    segments: list[EncodedSegment] = []
    with SegmentWriter(segments.append, Level.FAST) as writer:
        writer.add(pb.Log(), [b"12:00:00 warm\n" * 4000])  # too long to be stored plain
    Segment(segments[0], "").text(0)
