"""An output file appears whole or not at all, and takes the place of another only when forced."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from logkiln_core.errors import ExistsError, InvalidError

StrPath = str | os.PathLike[str]
Output = StrPath | BinaryIO


class NewFile:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = 0
        self.wanted = True

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.size += len(data)

    def discard(self) -> None:
        self.size = 0
        self.wanted = False


@contextmanager
def new_file(output: Output, force: bool) -> Iterator[NewFile]:
    if not isinstance(output, str | os.PathLike):
        yield NewFile(output)
    elif (path := Path(output)).is_dir():
        raise InvalidError(f"{path} is a folder, and the output must be a file")
    elif path.is_char_device() or path.is_fifo():  # such as /dev/null: to be written to, not replaced
        with path.open("wb") as file:
            yield NewFile(file)
    elif os.path.lexists(path) and not force:
        raise taken(path)
    else:
        yield from _staged(path, force)


def taken(path: Path) -> ExistsError:
    return ExistsError(f"{path} already exists; --force (force=True) replaces it")


def temporary_name() -> str:
    return f".logkiln-{os.urandom(8).hex()}.tmp"


def _staged(path: Path, force: bool) -> Iterator[NewFile]:
    target = Path(os.path.realpath(path))
    temporary = target.with_name(temporary_name())
    try:
        file = temporary.open("xb")
    except OSError as error:
        raise InvalidError(f"cannot write {path}: {error.strerror}") from None
    try:
        with file:
            yield (new := NewFile(file))
            file.flush()
            os.fsync(file.fileno())
        if new.wanted:
            if os.path.lexists(path) and not force:  # it appeared meanwhile
                raise taken(path)
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
