"""Writing logs as files below one folder, and nowhere else.

Every step is relative to an open folder and follows no link, so neither a log's name nor a link that is already
there can lead outside.
"""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from logkiln.outputs import StrPath, taken, temporary_name
from logkiln.values import Log, OnError
from logkiln_core.errors import InvalidError, KilnError
from logkiln_core.names import check_name

_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_NO_USE_GOING_ON = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Folder:
    def __init__(self, path: StrPath, force: bool, on_error: OnError, suffix: str = "") -> None:
        self._suffix = suffix
        self._path = Path(path)
        self._force = force
        self._on_error = on_error
        self._temporary = temporary_name()
        self._parts: list[str] = []  # the folder of the last log, which the next one mostly shares
        self._descriptors: list[int] = []  # the top folder, then one for each part

    def __enter__(self) -> Self:
        with suppress(FileExistsError):  # if it is no folder, opening it says so
            self._path.mkdir(parents=True)
        self._descriptors.append(os.open(self._path, _FOLDER))
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self._descriptors:
            os.close(descriptor)

    def write(self, log: Log, chunks: Iterable[bytes]) -> bool:
        """Whether the log was written. If not, `on_error` has been told why."""
        try:
            check_name(log.name)
        except KilnError as error:
            self._on_error(type(error)(f"{log.name!r}: {error}"))
            return False
        *parts, leaf = (name := log.name + self._suffix).split("/")
        try:
            folder = self._enter(parts)
            if self._force or not os.access(leaf, os.F_OK, dir_fd=folder, follow_symlinks=False):
                self._write_file(folder, leaf, chunks, log.time.timestamp())
                return True
            failure: KilnError = taken(self._path / name)
        except OSError as error:
            if error.errno in _NO_USE_GOING_ON:
                raise
            reason = "a link or a file is in the way" if error.errno in (errno.ENOTDIR, errno.ELOOP) else error.strerror
            failure = InvalidError(f"cannot write {self._path / name}: {reason}")
        self._on_error(failure)
        return False

    def _enter(self, parts: list[str]) -> int:
        while self._parts != parts[: len(self._parts)]:
            self._parts.pop()
            os.close(self._descriptors.pop())
        for part in parts[len(self._parts) :]:
            with suppress(FileExistsError):
                os.mkdir(part, dir_fd=self._descriptors[-1])
            self._descriptors.append(os.open(part, _FOLDER | os.O_NOFOLLOW, dir_fd=self._descriptors[-1]))
            self._parts.append(part)
        return self._descriptors[-1]

    def _write_file(self, folder: int, leaf: str, chunks: Iterable[bytes], time: float) -> None:
        descriptor = os.open(self._temporary, _NEW_FILE, 0o666, dir_fd=folder)
        try:
            for chunk in chunks:
                rest = memoryview(chunk)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            os.utime(descriptor, (time, time))
            os.rename(self._temporary, leaf, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            with suppress(FileNotFoundError):
                os.unlink(self._temporary, dir_fd=folder)
            raise
        finally:
            os.close(descriptor)
