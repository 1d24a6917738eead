"""A few lines of a segment, which spare whoever shows them from fetching and decoding it."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from logkiln_core import limits
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent
from logkiln_core.kernels.arrays import ranges
from logkiln_core.kernels.jit import Bytes, Longs

_MOST_RECORDS = 16_384
_MOST_BYTES = limits.MIB


class Excerpt(NamedTuple):
    first_records: dict[int, int]  # of each entry
    records: Longs
    text: Bytes
    starts: Longs

    @classmethod
    def around(
        cls, segment: Segment, extents: Iterable[Extent], records: NDArray[np.integer], before: int, after: int
    ) -> Self | None:
        """The records with their context, unless that is too much to be worth keeping."""
        if not 0 < len(records) * (before + 1 + after) <= _MOST_RECORDS:
            return None
        near = np.unique(np.clip(records[:, None] + np.arange(-before, after + 1), 0, segment.record_count - 1))
        text, starts = segment.render(near, as_lines=True)
        if starts[-1] > _MOST_BYTES:
            return None
        first_records = {extent.entry: segment.records(extent.entry).start for extent in extents}
        return cls(first_records, near, text[: starts[-1]].copy(), starts)

    def lines(self, wanted: Iterable[tuple[int, Longs]]) -> tuple[Bytes, Longs] | None:
        """Given entries and records counted within each, their text and where each starts. None if any is not here."""
        wanted = list(wanted)
        if any(entry not in self.first_records for entry, _ in wanted):
            return None
        records = np.concatenate([within + self.first_records[entry] for entry, within in wanted])
        places = np.minimum(self.records.searchsorted(records), len(self.records) - 1)
        if not np.array_equal(self.records[places], records):
            return None
        sizes = np.diff(self.starts)[places]
        text = self.text[ranges(self.starts[places].astype(np.int32), sizes.astype(np.int32))]
        return text, np.concatenate([[0], np.cumsum(sizes)])
