"""Where compiled kernels are kept. Whatever goes wrong here costs a compilation, and never the command."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching
from xxhash import xxh3_64_intdigest

# Numba watches only a kernel's own file, though steps and constants from others are compiled into it.
_SOURCES = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))
_SOURCES_DIGEST = xxh3_64_intdigest(b"".join(source for source in _SOURCES if b"logkiln_core.kernels" in source))


def kernel_cache(function: Any) -> Any:
    try:
        return _Cache(function)
    except RuntimeError:  # no folder can be written
        return caching.NullCache()


class _TemporaryLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """For a user who can write neither to the installation nor to a home folder."""

    def get_cache_path(self) -> str:
        folder = Path(tempfile.gettempdir(), f"logkiln-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(f"others could put code in {folder}")
        return str(folder / self.get_suitable_cache_subpath(self._py_file))


class _Entries(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _TemporaryLocator)

    def reduce(self, compiled: Any) -> Any:
        return _SOURCES_DIGEST, super().reduce(compiled)

    def rebuild(self, context: Any, entry: Any) -> Any:
        return super().rebuild(context, entry[1]) if entry[0] == _SOURCES_DIGEST else None


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Entries

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first load its whole compiler, which a kernel that allocates nothing can run without."""
        try:
            return self._load_overload(signature, context)
        except Exception:  # cut short, or naming types of another release: unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or an index that could be neither read nor replaced
            super().save_overload(signature, compiled)
