"""Counting repeats in an array."""

import numpy as np
from numpy.typing import NDArray

from logkiln_core.kernels.jit import Flags, Longs


def turns_of(keys: NDArray[np.integer], late: Flags | None = None) -> Longs:
    """How many equal keys come before each. Those that are `late` wait for all the others."""
    order = np.argsort(keys, kind="stable") if late is None else np.lexsort((late, keys))
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns
