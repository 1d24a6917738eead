"""Reading an archive file, with no server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from logkiln.outputs import StrPath
from logkiln.reader import Reader


def open_archive(path: StrPath) -> Reader:
    """Open a .kiln file."""
    return Reader(_InProcess(Path(path)))


class _InProcess:
    """Runs the queries that a server would run. They are imported late, as they load NumPy."""

    def __init__(self, path: Path) -> None:
        from logkiln_core.archive import Archive

        self._archive = Archive(path)

    def query(self, method: str, request: Any) -> Iterator[Any]:
        from logkiln_core.query import run

        return run(method, self._archive, request)

    def close(self) -> None:
        self._archive.close()
