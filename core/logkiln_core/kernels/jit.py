"""How kernels are compiled. Importing this loads Numba, which start-up paths must avoid."""

import logging
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, types
from numba.core.types.misc import unliteral
from numba.extending import intrinsic
from numpy.typing import NDArray

from logkiln_core.kernels.cache import kernel_cache

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, and so need no reference counts.
_ENTRY = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INNER = _ENTRY | {"no_cpython_wrapper": True, "forceinline": True}


def kernel(function: F, boundscheck: bool = False) -> F:
    """Compile a hot loop that stays within its arrays by construction."""
    compiled = numba.njit(**_ENTRY, boundscheck=boundscheck)(function)
    compiled._cache = kernel_cache(function)
    return cast(F, compiled)


def checked_kernel(function: F) -> F:
    """A kernel over data from an archive: a bad index raises IndexError."""
    return kernel(function, boundscheck=True)


def inner(function: F, boundscheck: bool = False) -> F:
    """A step that only kernels call, and that is compiled into them.

    Its integers are widened to 64 bits, or it would be compiled again for each mix of widths that it is called with.
    """
    step = numba.njit(**_INNER, boundscheck=boundscheck)(function)

    def call(context: Any, builder: Any, chosen: Any, values: Any) -> Any:
        return context.get_function(numba.typeof(step), chosen)(builder, values)

    @wraps(function)
    def typed(context: Any, *kinds: Any) -> Any:
        widened = [types.int64 if isinstance(kind, types.Integer) else unliteral(kind) for kind in kinds]
        return context.resolve_function_type(numba.typeof(step), widened, {}), call

    parameters = [Parameter("_", Parameter.POSITIONAL_ONLY), *signature(function).parameters.values()]
    typed.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return cast(F, intrinsic(typed))


def checked_inner(function: F) -> F:
    return inner(function, boundscheck=True)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    """Explains the wait. Kernels that load from the cache raise no such event."""

    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("logkiln").info("compiling for this machine: the first run of each command takes longer")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
