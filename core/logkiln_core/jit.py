"""How kernels are compiled. Importing this loads Numba, which start-up paths must avoid."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

F = TypeVar("F", bound=Callable[..., Any])

_ENTRY = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a loop that stays within its arrays by construction."""
    return cast(F, numba.njit(**_ENTRY)(function))


def tight_kernel(function: F) -> F:
    """Compile a hot loop that allocates nothing, and so needs no reference counts."""
    return cast(F, numba.njit(**_ENTRY, _nrt=False)(function))


def checked_kernel(function: F) -> F:
    """A tight kernel over data from an archive: a bad index raises IndexError."""
    return cast(F, numba.njit(**_ENTRY, _nrt=False, boundscheck=True)(function))


def inner(function: F) -> F:
    """A step that only kernels call, and that is compiled into them. It checks no bounds."""
    return cast(F, register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function))


def checked_inner(function: F) -> F:
    return cast(F, register_jitable(_nrt=False, forceinline=True, error_model="numpy", boundscheck=True)(function))


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    """Explains the wait. Kernels that load from the cache raise no such event."""

    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("logkiln").info("compiling for this machine, which happens once and takes some seconds")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
