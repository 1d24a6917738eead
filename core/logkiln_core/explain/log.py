"""One stored log, read by record number."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from logkiln_core import limits
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Source
from logkiln_core.errors import NotFoundError
from logkiln_core.kernels.jit import Longs
from logkiln_core.query.texts import Stored, stored_logs
from logkiln_core.templates.census import segment_templates
from logkiln_core.templates.screen import shown
from logkiln_core.templates.template import Ids
from logkiln_core.templates.texts import Texts
from logkiln_proto.v1 import logkiln_pb2 as pb

T = TypeVar("T", bound=np.generic)

_BATCH_RECORDS = 32_768
_ESCAPE = re.compile(rb"\x1b\[[0-9;?]{0,64}[@-~]")


class Log:
    """Records count from 0. Methods take them distinct and in ascending order."""

    def __init__(self, source: Source, stored: Stored) -> None:
        self.about, self.extents = stored
        self.size = sum(extent.records for extent in stored.extents)
        self._source = source

    @classmethod
    def named(cls, source: Source, name: str) -> "Log":
        for stored in stored_logs(source, pb.Filters(names=[name])):
            return cls(source, stored)
        raise NotFoundError(f"no log is named {name!r}")

    def all(self) -> Longs:
        return np.arange(self.size)

    def raw(self, records: Longs) -> Iterator[Texts]:
        """The records with their newlines, in batches. There is always one."""
        for segment, own in self._by_segment(records):
            for at in range(0, len(own), _BATCH_RECORDS):
                yield from Texts(*segment.render(own[at : at + _BATCH_RECORDS], as_lines=True)).batches()
        if not len(records):
            yield Texts.of([])

    def visible(self, records: Longs) -> Iterator[Texts]:
        """What a terminal would show of the records, in batches."""
        return (Texts(*shown(*batch)) for batch in self.raw(records))

    def map(self, work: Callable[[Texts], NDArray[T]], records: Longs) -> NDArray[T]:
        """Apply `work` to the visible text of the records, a batch at a time."""
        return np.concatenate([work(lines) for lines in self.visible(records)])

    def templates(self, records: Longs) -> Ids:
        parts = [(segment_templates(segment), own) for segment, own in self._by_segment(records)]
        return np.concatenate([np.empty(0, np.uint64), *(found.ids[found.of_record[own]] for found, own in parts)])

    def lines(self, records: Longs) -> list[pb.Line]:
        """For reading. These records may come in any order."""
        wanted, places = np.unique(records, return_inverse=True)
        texts = [
            _last_update(text)[: limits.EXPLAINED_LINE_BYTES] for batch in self.raw(wanted) for text in batch.strings()
        ]
        return [pb.Line(line=at + 1, text=texts[n]) for at, n in zip(records.tolist(), places.tolist(), strict=True)]

    def _by_segment(self, records: Longs) -> Iterator[tuple[Segment, Longs]]:
        for extent in self.extents:
            start, stop = np.searchsorted(records, [extent.first_record, extent.first_record + extent.records])
            if start < stop:
                segment = self._source.segment(extent.segment)
                yield segment, records[start:stop] - extent.first_record + segment.records(extent.entry).start


def _last_update(record: bytes) -> bytes:
    """Without the line ending, and without what a `\\r` overwrote."""
    updates = reversed(record.removesuffix(b"\n").split(b"\r"))
    return next((update for update in updates if _ESCAPE.sub(b"", update).strip()), b"")
