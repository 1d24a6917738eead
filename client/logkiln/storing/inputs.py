"""Finding the logs that paths stand for, and reading them."""

import heapq
import logging
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

from logkiln.outputs import StrPath
from logkiln.redaction import Redaction
from logkiln.storing.labelling import Labelling
from logkiln.values import OnError, OnProgress
from logkiln_core.compression import read_chunks, split_suffix
from logkiln_core.errors import InvalidError, KilnError
from logkiln_core.names import check_name

Paths = StrPath | BinaryIO | Iterable[StrPath]
"""Files and folders, `-` for standard input, or one open binary stream."""

OnFailure = Callable[[str, KilnError], object]

_LOOK_AHEAD = 20_000  # inputs found before any is used: a fraction of a second, and all there are for most commands
_EXPANSION = 10  # of a compressed log, roughly
_NAME = attrgetter("name")
_KEYS = attrgetter("name", "path", "place")
_logger = logging.getLogger("logkiln")


def telling(on_error: OnError) -> OnFailure:
    return lambda place, error: on_error(type(error)(f"{place}: {error}"))


@dataclass(slots=True)
class Source:
    """One log to be read."""

    name: str
    file: str | BinaryIO
    time: int | None = None
    file_size: int = 0
    path: str = ""  # below the folder that was given, or as the file was
    is_regular: bool = False  # so it can be read again
    labels: Mapping[str, str] = field(default_factory=dict)
    is_counted: bool = False
    position: int = 0  # in the file
    bytes_read: int = 0  # after decompression

    @property
    def place(self) -> str:
        return self.file if isinstance(self.file, str) else self.name

    @property
    def suffix(self) -> str:
        """That of its compression, if any."""
        return split_suffix(self.file)[1] if isinstance(self.file, str) else ""

    @property
    def likely_size(self) -> int:
        """Of its text, for sharing out work."""
        return self.file_size * (_EXPANSION if self.suffix else 1)

    def chunks(self) -> Iterator[bytes]:
        """Raises only KilnError, whose message leaves it to the caller to name the place."""
        self.position = self.bytes_read = 0
        suffix = self.suffix
        try:
            with _opened(self.file, buffered=bool(suffix)) as file:
                for chunk in read_chunks(file, suffix):
                    self.bytes_read += len(chunk)
                    self.position = file.tell() if suffix and file.seekable() else self.bytes_read
                    yield chunk
        except OSError as error:
            raise _unreadable(error) from None


class Inputs:
    """The inputs of one command. One that fails is told to `on_failure` with its place, and the others go on."""

    def __init__(self, redaction: Redaction, on_failure: OnFailure, on_progress: OnProgress | None) -> None:
        self._redaction = redaction
        self._on_failure = on_failure
        self._on_progress = on_progress
        self._excluded: set[tuple[int, int]] = set()
        self._done = self._total = 0
        self.failures = 0

    def find(
        self,
        paths: Paths,
        name: str | None = None,
        labelling: Labelling | None = None,
        exclude: Iterable[StrPath | BinaryIO] = (),
    ) -> Iterator[Source]:
        """The logs in name order. The first are found now, and the rest as they are wanted.

        What concerns them all is raised here. So are two with one name among the first; later, both just fail.
        """
        labelling = labelling or Labelling()
        self._redaction.check_metadata("", labelling.labels)
        for file in chain(exclude, labelling.files):
            with suppress(OSError):
                status = os.stat(file if isinstance(file, str | os.PathLike) else file.fileno())  # noqa: PTH116
                self._excluded.add((status.st_dev, status.st_ino))
        given: list[Any] = [paths] if isinstance(paths, str | os.PathLike) or hasattr(paths, "read") else list(paths)
        if name is not None and len(given) != 1:
            raise InvalidError("a name can be given to one input only")
        found = self._merged(given, name)
        first = list(islice(found, _LOOK_AHEAD))
        for one, other in pairwise(first):
            if one.name == other.name:
                raise InvalidError(
                    self._redaction.mask(f"{one.place} and {other.place} would both be named {one.name}")
                )
        if is_all := len(first) < _LOOK_AHEAD:
            self._total = sum(source.file_size for source in first)
        scout = Inputs(self._redaction, lambda *_: None, None)  # walks only if none of the first has labels
        labelling.check_use(lambda: map(_KEYS, first if is_all else chain(first, scout._merged(given, name))))
        return self._usable(chain(first, found), labelling)

    def tracked(self, source: Source, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Tell how far the source has been read, at each of the chunks that come of it and at their end."""
        for chunk in chunks:
            if self._on_progress:
                self._on_progress(self._done + source.position, self._total)
            yield chunk
        self.passed(source)

    def passed(self, source: Source) -> None:
        """Count the source as done. It counts once, however often it is read."""
        if not source.is_counted:
            source.is_counted = True
            self._done += source.file_size or source.position
            if self._on_progress:
                self._on_progress(self._done, self._total)

    def report(self, place: str, error: KilnError) -> None:
        self.failures += 1
        self._on_failure(self._redaction.mask(place), error)

    def _usable(self, found: Iterable[Source], labelling: Labelling) -> Iterator[Source]:
        for _, (*namesakes,) in groupby(found, _NAME):
            for source in namesakes:
                try:
                    if len(namesakes) > 1:
                        raise InvalidError("another input has the same name, so neither is used")
                    _check_name(source.name)
                    source.labels, time = labelling.of(*_KEYS(source))
                except KilnError as error:
                    self.report(source.place, error)
                else:
                    source.time = source.time if time is None else time
                    yield source
        for notice in labelling.notices():
            _logger.warning("%s", self._redaction.mask(notice))

    def _merged(self, given: list[Any], name: str | None) -> Iterator[Source]:
        return iter(heapq.merge(*(self._expand(path, name) for path in given), key=_NAME))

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
                raise InvalidError(
                    f"{path} cannot be both an input and the output, a key, a manifest or a list of secrets"
                )
            else:
                yield _file(split_suffix(Path(path).name)[0] if name is None else name, path, path, status)

    def _walk(self, top: str) -> Iterator[Source]:
        """In name order, holding only the folders under way. Links to folders are not followed, as they can loop."""
        top = os.path.join(top, "")  # noqa: PTH118
        waiting = self._listing(top, "")
        while waiting:
            if (below := waiting.pop()).endswith("/"):
                waiting += self._listing(top, below)
            elif (status := self._status(path := top + below)) and not self._is_excluded(status):
                if stat.S_ISREG(status.st_mode):
                    yield _file(split_suffix(below)[0], path, below, status)
                else:
                    kind = "a link to a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
                    _logger.warning("%s: skipped, %s", self._redaction.mask(path), kind)

    def _listing(self, top: str, folder: str) -> list[str]:
        """The last name first. A folder's path ends with a slash, which sorts it as the names below it sort."""
        try:
            with os.scandir(top + folder) as entries:
                paths = [folder + entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries]
        except OSError as error:
            self.report((top + folder).rstrip("/"), _unreadable(error))
            return []
        paths.sort(key=lambda path: split_suffix(path)[0], reverse=True)
        return paths

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.stat(path)  # noqa: PTH116 (Path("") would be the current folder)
        except OSError as error:
            self.report(path, _unreadable(error))
            return None

    def _is_excluded(self, status: os.stat_result) -> bool:
        return stat.S_ISREG(status.st_mode) and (status.st_dev, status.st_ino) in self._excluded


def _opened(file: str | BinaryIO, buffered: bool) -> AbstractContextManager[BinaryIO]:
    """A Path and a buffer would take as long to make as a small log takes to read."""
    return open(file, "rb", -1 if buffered else 0) if isinstance(file, str) else nullcontext(file)  # noqa: PTH123


def _file(name: str, file: str, path: str, status: os.stat_result) -> Source:
    is_regular = stat.S_ISREG(status.st_mode) and not file.startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return Source(name, file, int(status.st_mtime), status.st_size, path, is_regular)


def _check_name(name: str) -> None:
    try:
        check_name(name)
    except KilnError as error:
        raise type(error)(f"{error}; rename it, or store it by itself under another name") from None


def _unreadable(error: OSError) -> KilnError:
    return InvalidError(error.strerror or str(error))
