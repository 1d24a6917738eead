"""Array idioms for runs of varying length."""

import numpy as np
from numpy.typing import NDArray

from logkiln_core.kernels.jit import Ints, kernel


def offsets(counts: NDArray[np.integer]) -> Ints:
    """Where each run starts, and where the last ends."""
    out = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=out[1:])
    return out


def ranges(starts: Ints, counts: Ints) -> Ints:
    """range(start, start + count) for each pair, joined."""
    out = np.empty(counts.sum(), np.int32)
    _fill_ranges(starts, counts, out)
    return out


@kernel
def _fill_ranges(starts: Ints, counts: Ints, out: Ints) -> None:
    at = 0
    for run in range(len(starts)):
        for i in range(counts[run]):
            out[at] = starts[run] + i
            at += 1
