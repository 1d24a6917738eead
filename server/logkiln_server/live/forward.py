"""Redacting a log as it arrives, and holding the result until it is stored."""

import time
from collections.abc import Iterator
from queue import SimpleQueue
from threading import Thread

from logkiln_core.mixed import to_legible_text
from logkiln_core.redaction import Redactor
from logkiln_core.redaction.hindsight import Hindsight
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.live.position import Position

# The least pause between two revisions of a log. A purge has to fit between them.
_REVISION_ROUNDS = 4


class Forward:
    """Is fed a log from its start, so that the rules know all that came before, and drops what is `stored` already.

    The redactor pulls its input, so it has a thread, which runs only while `feed` waits for it.
    """

    def __init__(self, redactor: Redactor, stored: Position, round_seconds: float) -> None:
        self.stored = stored
        self.passed = stored  # further, if lines are withheld
        # Where a stored line is unfinished, its length says nothing about where another redaction of it goes on.
        self.hindsight = Hindsight(_REVISION_ROUNDS * round_seconds, is_withholding=bool(stored.line_bytes))
        self.encoding = pb.ENCODING_BYTES
        self.fed = 0
        self._redactor = redactor
        self._reached = Position()
        self._held = b""
        self._patience = limits.PROGRESS_ROUNDS * round_seconds
        self._due = time.monotonic() + self._patience
        self._input: SimpleQueue[bytes] = SimpleQueue()
        self._output: SimpleQueue[bytes | Exception | None] = SimpleQueue()
        self._thread: Thread | None = None

    @property
    def wants_revision(self) -> bool:
        return self.hindsight.is_due and not self.passed.line_bytes

    def feed(self, chunk: bytes) -> None:
        """The chunk must not be empty."""
        if not self._thread:
            self._thread = Thread(target=self._redact, daemon=True)
            self._thread.start()
        if not self._held:
            self._due = time.monotonic() + self._patience
        self.fed += len(chunk)
        self._input.put(chunk)
        texts = []
        while (result := self._output.get()) is not None:
            if isinstance(result, Exception):
                raise result
            texts.append(result)
        text = b"".join(texts)
        self._held += self._reached.skip_to(self.passed, text)
        self._reached = self._reached.after(text)

    def ready(self) -> bytes:
        held = self._held
        end = held.rfind(b"\n") + 1 or (held.rfind(b"\r") + 1 if time.monotonic() > self._due else 0)
        return held if len(held) - end >= limits.OPEN_LINE_BYTES else held[:end]

    def storable(self) -> bytes:
        """What is ready, unless it is withheld. Then it is not needed: a revision starts from what was sent."""
        if self.hindsight.withholds(text := self.ready()):
            self._pass(text)
            return b""
        return text

    def note_stored(self, text: bytes = b"") -> None:
        """After the storable text has been added, or a revision has brought all that was withheld."""
        self._pass(text)
        self.stored, self.hindsight.is_withholding = self.passed, False

    def close(self) -> None:
        self._input.put(b"")

    def _pass(self, text: bytes) -> None:
        if text:
            self.passed = self.passed.after(text)
            self._held = self._held[len(text) :]
            self._due = time.monotonic() + self._patience

    def _redact(self) -> None:
        try:
            self.encoding, text = to_legible_text(self._chunks(), self._redactor.profile, stream=True)
            for redacted in self._redactor.stream(text):
                self._output.put(redacted)
        except Exception as error:
            self._output.put(error)
        self._output.put(None)

    def _chunks(self) -> Iterator[bytes]:
        while chunk := self._input.get():
            yield chunk
            self._output.put(None)
