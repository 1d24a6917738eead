"""A log that one thread writes while others read it."""

from collections.abc import Callable, Iterator, Mapping
from threading import Condition

from logkiln_core.errors import KilnError, LimitError
from logkiln_core.journal import Journal
from logkiln_proto.v1.live_pb2 import AppendRequest


class Tape:
    """If the temporary folder fills up, it keeps what it has and ends as incomplete."""

    def __init__(self) -> None:
        self.content = Journal()
        self.end: AppendRequest.End | None = None
        self.failure: KilnError | None = None
        self._changed = Condition()

    def write(self, data: bytes) -> None:
        with self._changed:
            if self.failure or self.end:
                return
            try:
                self.content.append(data)
            except OSError as error:
                self.failure = LimitError(f"the log was cut short: the temporary folder (TMPDIR): {error.strerror}")
            self._changed.notify_all()

    def finish(self, labels: Mapping[str, str], incomplete: bool) -> None:
        with self._changed:
            self.end = self.end or AppendRequest.End(
                size=self.content.size,
                sha256=self.content.digest(),
                labels=labels,
                incomplete=incomplete or bool(self.failure),
            )
            self._changed.notify_all()

    def read(self, offset: int, seconds: float) -> bytes | None:
        """Waits so long for bytes. None is the end."""
        with self._changed:
            self._changed.wait_for(lambda: offset < self.content.size or self.end, seconds)
            if self.end and offset >= self.content.size:
                return None
        return self.content.read(offset)

    def follow(self, wanted: Callable[[], object]) -> Iterator[bytes]:
        """All of it as it is written. An early end would pass for the real one, so it raises UnwantedError."""
        offset = 0
        while (chunk := self.read(offset, 0.2)) is not None:
            if not wanted():
                raise UnwantedError
            offset += len(chunk)
            yield chunk


class UnwantedError(Exception):
    pass
