"""Keeps a retired segment for as long as a query that may have looked it up is under way."""

import threading
import time
from collections.abc import Iterable, Iterator
from weakref import WeakSet

from logkiln_core.source import Extent


class Hold:
    """While it is referred to, no segment is deleted that held a log when it was made."""

    def __init__(self) -> None:
        self.since = time.monotonic()

    def on(self, extents: Iterable[Extent]) -> Iterator[Extent]:
        """The extents refer to this hold, so a query keeps it without knowing, and no longer than it keeps them."""
        numbers: dict[int, _HeldNumber] = {}
        for name, when, segment, entry, first_record, records in extents:
            if (number := numbers.get(segment)) is None:
                number = numbers[segment] = _HeldNumber(segment)
                number.hold = self
            yield Extent(name, when, number, entry, first_record, records)


class _HeldNumber(int):
    hold: Hold


class Holds:
    def __init__(self) -> None:
        self._holds = WeakSet[Hold]()
        self._retired: dict[int, float] = {}  # when each was first seen, which is surely after its commit
        self._lock = threading.Lock()

    def new(self) -> Hold:
        with self._lock:
            self._holds.add(hold := Hold())
        return hold

    def free(self, retired: Iterable[int], patience: float) -> list[int]:
        """Of all retired segments, those that no query holds, or that have been held for `patience` seconds."""
        with self._lock:
            now = time.monotonic()
            self._retired = {number: self._retired.get(number, now) for number in retired}
            oldest = min((hold.since for hold in self._holds), default=now)
            return [number for number, seen in self._retired.items() if seen <= max(oldest, now - patience)]
