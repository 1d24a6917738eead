"""Writing a live log, without ever waiting for the server."""

import time
from contextlib import suppress
from threading import Event, Thread
from typing import Self

from logkiln.live.plan import Plan
from logkiln.live.sender import Patience, Sender
from logkiln.live.spool import About, Spool
from logkiln.live.tape import Tape, UnwantedError
from logkiln.redaction import Redaction
from logkiln.remote.connection import Remote
from logkiln.values import Summary
from logkiln_core.errors import InvalidError, KilnError, UnavailableError
from logkiln_core.profiles import Profile

_SILENT_SECONDS = 3  # a server that says nothing for this long is taken to be away
_PATIENCE = Patience()


class LiveWriter:
    """A live log. As a context manager it is closed on leaving, as incomplete after an exception.

    Set `labels` to add some at the end. `spooled` tells whether the log was left on this machine, to be sent later.
    """

    def __init__(self, remote: Remote, plan: Plan) -> None:
        self.labels: dict[str, str] = {}
        self.spooled = False
        self._plan = plan
        self._about = About(remote.address, plan.opening)
        self._written = Tape()
        self._travelling = Tape() if plan.secrets else self._written
        self._sender = Sender(remote, plan.opening, self._travelling)
        self._spool: Spool | None = None
        self._is_spool_whole = self._is_unmaskable = self._noted_as_stored = False
        self._is_closed = self._is_released = False
        self._ended = Event()
        self._spooler = Thread(target=self._spool_in_trouble, daemon=True)
        self._spooler.start()
        if plan.secrets:
            Thread(target=self._mask_known, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not self._is_closed and not failure:
            self.close()
        elif not self._is_closed:
            with suppress(KilnError):
                self.close(incomplete=True, patience=Patience(2, 4))

    @property
    def refusal(self) -> KilnError | None:
        """Why the server will not take the log, once it has said so."""
        is_refused = self._sender.is_over.is_set() and not self._sender.sealed
        return self._sender.failure if is_refused and not isinstance(self._sender.failure, UnavailableError) else None

    def write(self, data: bytes | str) -> int:
        if self._is_closed:
            raise InvalidError("the log is closed")
        self._written.write(data.encode(errors="surrogateescape") if isinstance(data, str) else data)
        return len(data)

    def flush(self) -> None:
        """For `print` and `logging`. What is written is on its way already."""

    def close(self, *, incomplete: bool = False, patience: Patience = _PATIENCE, keep_refused: bool = True) -> Summary:
        """Wait until the log is sealed. Failing that, spool it and raise the cause."""
        if self._is_closed:
            raise InvalidError("the log is closed")
        self._plan.check_labels(self.labels)
        self._is_closed = True
        self._written.finish(self.labels, incomplete)
        try:
            try:
                self._sender.wait(patience)
            finally:  # also when interrupted
                if not self._sender.sealed and (keep_refused or not self.refusal):
                    self._complete_spool()
        finally:
            self._release()
        if not self._sender.sealed:
            failure = self._sender.failure
            raise type(failure)(f"{self._plan.opening.name}{' is spooled' * self.spooled}: {failure}")
        if cut_short := self._written.failure or self._travelling.failure:
            raise cut_short
        return Summary(0, 0, unchanged=1) if self._sender.sealed.unchanged else Summary(1, self._written.content.size)

    def _mask_known(self) -> None:
        with suppress(UnwantedError):
            chunks = self._written.follow(lambda: not self._sender.is_over.is_set())
            for chunk in Redaction(Profile.NONE, self._plan.secrets).apply(chunks, stream=True):
                self._travelling.write(chunk)
            if end := self._written.end:
                self._travelling.finish(end.labels, end.incomplete)

    def _masking(self) -> Redaction:
        is_exact = self._plan.opening.redact == Profile.NONE.rank
        return Redaction(Profile.NONE if is_exact else Profile.SECRETS, self._plan.secrets)

    def _spool_in_trouble(self) -> None:
        """From the first trouble on, keep a copy that outlives this process."""
        while not (self._sender.is_troubled or time.monotonic() - self._sender.heard > _SILENT_SECONDS):
            if self._ended.wait(0.1):
                return
        from logkiln.live.mirror import Mirror

        with suppress(OSError, KilnError):  # it is tried again at the end
            if self._keeps_spooling():
                self._spool = Spool.create(self._about)
                self._is_spool_whole = Mirror(self._written, self._spool, self._masking(), self._keeps_spooling).run()

    def _keeps_spooling(self) -> bool:
        """Asked often while the spool grows, so it is also the time to note that the server has taken the log."""
        if self._spool and self._plan.opening.was_stored and not self._noted_as_stored:
            self._noted_as_stored = True
            self._spool.describe(self._about)
        return not (self._is_released or self._sender.sealed)

    def _complete_spool(self) -> None:
        self._ended.set()
        self._spooler.join()
        try:
            self._spool = self._spool or Spool.create(self._about)
            if not self._is_spool_whole:
                self._spool.write(self._masking().apply(self._written.follow(lambda: not self._sender.sealed)))
            labels = dict(end.labels) if (end := self._written.end) and not end.incomplete else None
            self._spool.describe(self._about._replace(end_labels=labels, refusal=self._sender.lasting_refusal))
            self.spooled = True
        except UnwantedError:  # it was sealed after all
            pass
        except OSError as error:
            lost = f"{self._plan.opening.name} is not stored: {self._sender.failure}"
            raise UnavailableError(f"{lost}; nor can it be spooled (LOGKILN_SPOOL): {error.strerror}") from None
        except KilnError as error:  # it cannot be masked
            self._is_unmaskable = True
            raise type(error)(f"{self._plan.opening.name} is neither stored whole nor spooled: {error}") from None

    def _release(self) -> None:
        self._sender.stop()
        self._is_released = True
        self._ended.set()
        self._spooler.join()
        if self._spool:
            if self._sender.sealed or self._is_unmaskable or (self.refusal and not self.spooled):
                self._spool.remove()
                self.spooled = False
            self._spool.close()
        self._written.content.discard()
        self._travelling.content.discard()
