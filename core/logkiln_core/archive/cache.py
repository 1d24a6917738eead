"""Keeps the segments last used, with what was decoded of them, within a memory budget."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from logkiln_core import limits
from logkiln_core.archive.segment import Segment


class SegmentCache:
    def __init__(self, budget: int = limits.CACHE_BYTES) -> None:
        self._budget = budget
        self._segments: OrderedDict[int, Segment] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, number: int, load: Callable[[], Segment]) -> Segment:
        with self._lock:
            if segment := self._segments.get(number):
                self._segments.move_to_end(number)
                self._trim()
                return segment
        segment = load()
        with self._lock:
            segment = self._segments.setdefault(number, segment)
            self._trim()
        return segment

    def forget(self, number: int) -> None:
        with self._lock:
            self._segments.pop(number, None)

    def _trim(self) -> None:
        """Segments grow as they are decoded, so they are measured anew each time."""
        excess = sum(segment.memory for segment in self._segments.values()) - self._budget
        while len(self._segments) > 1 and (excess > 0 or len(self._segments) > limits.CACHE_SEGMENTS):
            excess -= self._segments.popitem(last=False)[1].memory
