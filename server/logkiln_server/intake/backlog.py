"""A log that a client names by its path, and that a worker reads for itself."""

import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from logkiln_core.compression import read_chunks, split_suffix
from logkiln_core.errors import DeniedError, InvalidError, LimitError
from logkiln_server import limits

_EXPANSION = 10  # of a compressed log, as a guess


class BacklogFile:
    """Picklable. Once its chunks have been read, `read` is their digest and length."""

    def __init__(self, backlog: Path, path: str, file_size: int) -> None:
        self._backlog, self._path, self._file_size = backlog, path, file_size
        self._suffix = split_suffix(path)[1]
        self.size = file_size * (_EXPANSION if self._suffix else 1)
        self.read = b"", 0

    def chunks(self) -> Iterator[bytes]:
        digest, size = hashlib.sha256(), 0
        try:
            with self._checked().open("rb") as file:
                for chunk in read_chunks(file, self._suffix):
                    if max(size := size + len(chunk), 0 if self._suffix else self._file_size) > limits.LOG_BYTES:
                        raise LimitError(f"a log can be at most {limits.LOG_BYTES:,} bytes")
                    digest.update(chunk)
                    yield chunk
        except OSError as error:
            raise InvalidError(f"a worker cannot read it: {error.strerror}") from None
        self.read = digest.digest(), size

    def discard(self) -> None:
        """The file is the user's."""

    def _checked(self) -> Path:
        inside = "\0" not in self._path and Path(self._path).is_absolute()
        if not (inside and (path := Path(os.path.realpath(self._path))).is_relative_to(self._backlog.resolve())):
            raise DeniedError("it is not within the server's --backlog folder")
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size != self._file_size:
            raise InvalidError("it has changed, or a worker has another file under that path")
        return path
