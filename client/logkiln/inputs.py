"""Finding the logs that paths stand for, and reading them."""

import logging
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO

from logkiln.compression import read_chunks, split_suffix
from logkiln.outputs import StrPath
from logkiln.redaction import Redaction
from logkiln.times import When, to_seconds
from logkiln.values import OnError, OnProgress
from logkiln_core.errors import InvalidError, KilnError
from logkiln_core.names import check_labels, check_name

Paths = StrPath | BinaryIO | Iterable[StrPath]
"""Files and folders, `-` for standard input, or one open binary stream."""

_logger = logging.getLogger("logkiln")


@dataclass(slots=True)
class Source:
    """One log to be read."""

    name: str
    file: str | BinaryIO
    time: int | None = None
    file_size: int = 0
    position: int = 0  # in the file
    bytes_read: int = 0  # after decompression

    @property
    def place(self) -> str:
        return self.file if isinstance(self.file, str) else self.name

    def chunks(self) -> Iterator[bytes]:
        """Raises only KilnError, whose message leaves it to the caller to name the place."""
        try:
            with ExitStack() as stack:
                suffix = split_suffix(self.file)[1] if isinstance(self.file, str) else ""
                file = stack.enter_context(Path(self.file).open("rb")) if isinstance(self.file, str) else self.file
                for chunk in read_chunks(file, suffix):
                    self.bytes_read += len(chunk)
                    self.position = file.tell() if suffix and file.seekable() else self.bytes_read
                    yield chunk
        except OSError as error:
            raise _unreadable(error) from None


class Inputs:
    """The inputs of one pack or push. One that fails is told to `on_error`, and the others go on."""

    def __init__(self, redaction: Redaction, on_error: OnError, on_progress: OnProgress | None) -> None:
        self._redaction = redaction
        self._on_error = on_error
        self._on_progress = on_progress
        self._excluded: set[tuple[int, int]] = set()
        self._done = self._total = 0
        self.failures = 0

    def find(
        self,
        paths: Paths,
        name: str | None,
        labels: Mapping[str, str] | None,
        time: When | None,
        exclude: Iterable[StrPath | BinaryIO],
    ) -> list[Source]:
        """The logs in name order. What concerns them all, such as two with one name, is raised here."""
        check_labels(labels or {})
        self._redaction.check_metadata("", labels or {})
        seconds = to_seconds(time)
        for file in exclude:
            with suppress(OSError):
                status = os.stat(file if isinstance(file, str | os.PathLike) else file.fileno())  # noqa: PTH116
                self._excluded.add((status.st_dev, status.st_ino))
        given: list[Any] = [paths] if isinstance(paths, str | os.PathLike) or hasattr(paths, "read") else list(paths)
        if name is not None and len(given) != 1:
            raise InvalidError("a name can be given to one input only")
        sources = sorted((source for path in given for source in self._expand(path, name)), key=lambda s: s.name)
        for first, second in pairwise(sources):
            if first.name == second.name:
                both = f"{first.place} and {second.place} would both be named {first.name}"
                raise InvalidError(self._redaction.mask(both))
        usable = []
        for source in sources:
            source.time = source.time if seconds is None else seconds
            with self.reporting(source):
                check_name(source.name)
                usable.append(source)
        self._total = sum(source.file_size for source in usable)
        return usable

    def read(self, source: Source) -> Iterator[bytes]:
        return self.tracked(source, source.chunks())

    def tracked(self, source: Source, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Tell how far the source has been read, at each of the chunks that come of it and at their end."""
        for chunk in chain(chunks, [None]):
            if self._on_progress:
                self._on_progress(self._done + source.position, self._total)
            if chunk is not None:
                yield chunk
        self._done += source.position

    def report(self, place: str, error: KilnError) -> None:
        self.failures += 1
        self._on_error(type(error)(f"{self._redaction.mask(place)}: {error}"))

    @contextmanager
    def reporting(self, source: Source) -> Iterator[None]:
        try:
            yield
        except KilnError as error:
            self.report(source.place, error)

    def _expand(self, given: StrPath | BinaryIO, name: str | None) -> Iterator[Source]:
        given = sys.stdin.buffer if given == "-" else given
        if not isinstance(given, str | os.PathLike):
            yield Source("stdin" if name is None else name, given)
        elif status := self._status(path := os.fspath(given)):
            if stat.S_ISDIR(status.st_mode):
                if name is not None:
                    raise InvalidError("a name can be given to a file, not to a folder")
                yield from self._walk(path)
            elif self._is_excluded(status):
                raise InvalidError(f"{path} cannot be both an input and the output, a key or a list of secrets")
            else:
                yield _file(split_suffix(Path(path).name)[0] if name is None else name, path, status)

    def _walk(self, top: str) -> Iterator[Source]:
        """Links to files are followed. Links to folders are not, as they can loop."""
        folders = [(top, "")]
        while folders:
            folder, prefix = folders.pop()
            try:
                entries = list(os.scandir(folder))
            except OSError as error:
                self.report(folder, _unreadable(error))
                continue
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append((entry.path, f"{prefix}{entry.name}/"))
                elif (status := self._status(entry.path)) and not self._is_excluded(status):
                    if stat.S_ISREG(status.st_mode):
                        yield _file(prefix + split_suffix(entry.name)[0], entry.path, status)
                    else:
                        kind = "a link to a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
                        _logger.warning("%s: skipped, %s", self._redaction.mask(entry.path), kind)

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.stat(path)  # noqa: PTH116 (Path("") would be the current folder)
        except OSError as error:
            self.report(path, _unreadable(error))
            return None

    def _is_excluded(self, status: os.stat_result) -> bool:
        return stat.S_ISREG(status.st_mode) and (status.st_dev, status.st_ino) in self._excluded


def _file(name: str, path: str, status: os.stat_result) -> Source:
    return Source(name, path, int(status.st_mtime), status.st_size)


def _unreadable(error: OSError) -> KilnError:
    return InvalidError(error.strerror or str(error))
