"""Keeps a retired segment for as long as a query that may have looked it up is under way."""

import gc
import threading
import time
from collections.abc import Iterable, Iterator
from weakref import WeakSet

from logkiln_core.archive.source import Extent
from logkiln_server import limits


class Hold:
    """While it is referred to and in use, no segment is deleted that held a log when it was made."""

    def __init__(self) -> None:
        self.since = self.used = self.doubted = time.monotonic()

    def on(self, extents: Iterable[Extent]) -> Iterator[Extent]:
        """The extents refer to this hold, so a query keeps it without knowing, and no longer than it keeps them."""
        numbers: dict[int, _HeldNumber] = {}
        for name, when, segment, entry, first_record, records in extents:
            if (number := numbers.get(segment)) is None:
                number = numbers[segment] = _HeldNumber(segment)
                number.hold = self
                renew(number)
            yield Extent(name, when, number, entry, first_record, records)


class _HeldNumber(int):
    hold: Hold


def renew(segment: int) -> None:
    """The query that this number came from is still at work."""
    if isinstance(segment, _HeldNumber):
        segment.hold.used = time.monotonic()


class Holds:
    """Times are those of the monotonic clock. A hold lapses when it has not been used for `patience` seconds."""

    def __init__(self) -> None:
        self._holds = WeakSet[Hold]()
        self._retired: dict[int, float] = {}  # when each was first seen, which is surely after its commit
        self._lock = threading.Lock()

    def new(self) -> Hold:
        with self._lock:
            self._holds.add(hold := Hold())
        return hold

    def oldest(self, patience: float) -> float:
        """Every hold that stands, or is yet to be made, is from this time or later."""
        if self._doubt():
            gc.collect()
        with self._lock:
            now = time.monotonic()
            return min((hold.since for hold in self._holds if hold.used > now - patience), default=now)

    def _doubt(self) -> bool:
        """Whether a hold is idle, as when only a failed query's traceback keeps it. Each is doubted ever less often."""
        with self._lock:
            now = time.monotonic()
            idle = [hold for hold in self._holds if now - hold.used > limits.IDLE_HOLD_SECONDS]
            if not any(now - hold.doubted > hold.doubted - hold.used for hold in idle):
                return False
            for hold in idle:
                hold.doubted = now
            return True

    def free(self, retired: Iterable[int], patience: float, oldest_elsewhere: float) -> list[int]:
        """Of all retired segments, those that no query holds, here or on another server."""
        now = time.monotonic()
        self._retired = seen = {number: self._retired.get(number, now) for number in retired}
        oldest = min(self.oldest(patience), oldest_elsewhere)
        return [number for number, when in seen.items() if when <= oldest]
