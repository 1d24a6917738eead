"""The values in which paired lines differ."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from logkiln_core.explain.blanks import Blanker, forms_of
from logkiln_core.explain.log import Log
from logkiln_core.explain.variable import ANY_VALUE
from logkiln_core.kernels.jit import Longs

Values = tuple[tuple[bytes, bytes], ...]

_BATCH_PAIRS = 4096
_MOST_VALUES = 100  # of a pair, each cut at _VALUE_BYTES, so that a change fits a message
_VALUE_BYTES = 200


def differing(good: Log, olds: Longs, bad: Log, news: Longs, steady: Blanker) -> Iterator[Values]:
    """For each pair of records, its distinct pairs of an old and a new value."""
    for at in range(0, len(olds), _BATCH_PAIRS):
        part = slice(at, at + _BATCH_PAIRS)
        for old, new in zip(_values(good, olds[part], steady), _values(bad, news[part], steady), strict=True):
            pairs = dict.fromkeys(pair for pair in zip_longest(old, new, fillvalue=b"") if pair[0] != pair[1])
            yield tuple(pairs)[:_MOST_VALUES]


def _values(log: Log, records: Longs, steady: Blanker) -> list[list[bytes]]:
    wanted, places = np.unique(records, return_inverse=True)
    found: list[list[bytes]] = []
    for lines in map(steady, log.visible(wanted)):
        forms, of_line = forms_of(lines)
        spans = [[value.span() for value in ANY_VALUE.finditer(form)] for form in forms]
        for line, form in zip(lines.strings(), of_line.tolist(), strict=True):
            found.append([line[start:end].removeprefix(b"<<< ")[:_VALUE_BYTES] for start, end in spans[form]])
    return [found[place] for place in places.tolist()]
