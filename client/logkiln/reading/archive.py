"""Reading an archive file, with no server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from logkiln.outputs import StrPath
from logkiln.reading.reader import Reader


def open_archive(path: StrPath, *, rules: StrPath | None = None) -> Reader:
    """Open a .kiln file. `rules` is a TOML file for `share` and `pull` to redact by."""
    return Reader(_InProcess(Path(path), Path(rules) if rules else None))


class _InProcess:
    """Runs the queries that a server would run. They are imported late, as they load NumPy."""

    def __init__(self, path: Path, rules: Path | None) -> None:
        from logkiln_core.archive.file import Archive

        self._archive = Archive(path, rules)

    def query(self, method: str, request: Any) -> Iterator[Any]:
        from logkiln_core.query import run

        return run(method, self._archive, request)

    def close(self) -> None:
        self._archive.close()
