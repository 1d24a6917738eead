"""How kernels are compiled. Importing this loads Numba, which start-up paths must avoid."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a loop that stays within its arrays by construction."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def checked_kernel(function: F) -> F:
    """A tight kernel over data from an archive: a bad index raises IndexError."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False, boundscheck=True)(function))


def tight_kernel(function: F) -> F:
    """Compile a hot loop that allocates nothing. Without reference counts, calls between such kernels are free."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))
