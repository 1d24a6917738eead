"""One stored segment, decoded no further than a query needs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from logkiln_core.archive import frames
from logkiln_core.archive.frames import EncodedSegment
from logkiln_core.archive.index import is_plain, text_size
from logkiln_core.codec.decode import Decoded, decode, decode_rows
from logkiln_core.codec.plain import decode_plain, plain_rows
from logkiln_core.codec.render import render
from logkiln_core.codec.shapes import shapes
from logkiln_core.codec.table import Table
from logkiln_core.encoding import saved_size
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.arrays import offsets
from logkiln_core.kernels.jit import Bytes, Ints, Longs

__all__ = ["Segment", "damaged", "reading"]

T = TypeVar("T")


class Segment:
    """Immutable, and safe to use from several threads. Records are numbered through all of its entries."""

    def __init__(self, stored: EncodedSegment, origin: str, overhead: int = 0) -> None:
        """`origin` names it in errors. `overhead` is its share of the bytes around it."""
        self.index = stored.index
        self.stored = stored
        self.origin = origin
        self.overhead = overhead
        self.memory = stored.size + 256 * len(self.index.entries)
        self._first_records = list(accumulate((entry.log.records for entry in self.index.entries), initial=0))
        self.text_size = sum(map(text_size, self.index.entries))
        self.record_count = self._first_records[-1]
        self._derived: dict[Callable[[Segment], Any], Any] = {}
        self._lock = threading.RLock()

    def records(self, entry: int) -> range:
        return range(self._first_records[entry], self._first_records[entry + 1])

    def text(self, entry: int) -> Bytes:
        """The whole text of an entry, compared with its checksum."""
        records, described = self.records(entry), self.index.entries[entry]
        text, _ = self._render(np.arange(records.start, records.stop, dtype=np.int32), text_size(described), False)
        with reading(self.origin):
            if len(text) != text_size(described) or xxh3_64_intdigest(text.data) != described.checksum:
                raise DamagedError("a log differs from its checksum")
            if saved_size(described.log.encoding, text.data, with_mark=not described.part) != described.log.size:
                raise DamagedError("a log differs from its size")
        return text

    def render(self, records: NDArray[np.integer], as_lines: bool = False) -> tuple[Bytes, Longs]:
        """The text of distinct records, and where each starts. `as_lines` adds a newline to those that lack one."""
        return self._render(records.astype(np.int32, copy=False), self.text_size + len(records), as_lines)

    def rows(self) -> Table:
        return self.derived(_rows)

    def decoded(self) -> Decoded:
        return self.derived(_decoded)

    def shapes(self) -> tuple[Ints, Ints]:
        """The shape of each record, and one record of each. A shape is blind to words that hold a digit."""
        return self.derived(_shapes)

    def derived(self, compute: Callable[["Segment"], T]) -> T:
        """Compute something once, and keep it as long as this segment is kept."""
        if compute not in self._derived:
            with self._lock:
                if compute not in self._derived:
                    self._derived[compute] = compute(self)
                    self.memory += _memory_of(self._derived[compute])
        result: T = self._derived[compute]
        return result

    def _render(self, records: Ints, most: int, as_lines: bool) -> tuple[Bytes, Longs]:
        decoded = self.decoded()
        with reading(self.origin):
            return render(decoded, records, most, as_lines)


def damaged(origin: str, reason: str) -> DamagedError:
    return DamagedError(f"{origin} is damaged: {reason}")


@contextmanager
def reading(origin: str) -> Iterator[None]:
    """Name the origin of data that turns out not to decode."""
    try:
        yield
    except DamagedError as error:
        raise damaged(origin, str(error)) from None
    except (IndexError, ValueError):
        raise damaged(origin, "its streams do not agree") from None


def _streams(segment: Segment, parts: range) -> list[Bytes]:
    return [np.array(stream, np.uint8) for stream in frames.read_streams(segment.stored, parts)]


def _rows(segment: Segment) -> Table:
    with reading(segment.origin):
        streams = _streams(segment, frames.ROW_PARTS)
        if is_plain(segment.index):
            sizes = np.fromiter(map(text_size, segment.index.entries), np.int32)
            return plain_rows(streams[0], offsets(sizes), segment.record_count)
        return decode_rows(streams)


def _decoded(segment: Segment) -> Decoded:
    rows = segment.rows()
    with reading(segment.origin):
        if is_plain(segment.index):
            decoded = decode_plain(rows)
        else:
            decoded = decode(rows, _streams(segment, frames.STRUCTURE_PARTS), segment.text_size)
        if len(decoded.first_piece) - 1 != segment.record_count:
            raise DamagedError("it has a wrong number of records")
    segment.memory -= _memory_of(rows)  # counted already
    return decoded


def _shapes(segment: Segment) -> tuple[Ints, Ints]:
    return shapes(segment.decoded())


def _memory_of(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_memory_of, value))
    return value.nbytes if isinstance(value, np.ndarray) else len(value) if isinstance(value, bytes) else 0
