"""The client's side of Append calls."""

import math
import time
from collections.abc import Iterator
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any, NamedTuple

from logkiln.live.tape import Tape
from logkiln.remote.connection import Remote, RpcError
from logkiln_core.errors import ExistsError, InvalidError, KilnError, LimitError, NotFoundError, UnavailableError
from logkiln_core.limits import CHUNK_BYTES
from logkiln_proto.v1.live_pb2 import AppendRequest, AppendResponse

_GATHER_SECONDS = 0.05  # lines that come this close together share a message
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 1.0
_RESENDS = 3  # of a finished log to a server that takes it and then fails


class Patience(NamedTuple):
    """Seconds to wait for a finished log to be sealed: while the server is silent, and in all."""

    silence: float = 10
    total: float = math.inf


class Sender:
    """Sends a tape in the background, calling again and again until the log is sealed or refused."""

    def __init__(self, remote: Remote, opening: AppendRequest.Open, tape: Tape) -> None:
        self.sealed: AppendResponse.Sealed | None = None
        self.failure: KilnError = UnavailableError(f"the server at {remote.address} is not answering in time")
        self.is_over = Event()
        self.heard = time.monotonic()
        self.is_troubled = False
        self._remote, self._opening, self._tape = remote, opening, tape
        self._has_opened = self._is_open = False  # in any call, and in the latest
        self._resends = 0
        self._call: Any = None
        Thread(target=self._run, daemon=True).start()

    @property
    def lasting_refusal(self) -> str:
        """The reason for a refusal that asking again will not change, or nothing."""
        is_too_much = isinstance(self.failure, LimitError) and self._is_open  # a busy server would not have opened it
        is_lasting = is_too_much or isinstance(self.failure, ExistsError | InvalidError | NotFoundError)
        return str(self.failure) if is_lasting else ""

    def wait(self, patience: Patience) -> None:
        began = time.monotonic()
        while not self.is_over.wait(0.05):
            now = time.monotonic()
            if now - began > patience.total or now - max(self.heard, began) > patience.silence:
                return
            if self.is_troubled and not self._has_opened:  # it never was there, so it is not just restarting
                return

    def stop(self) -> None:
        self.is_over.set()
        if self._call:
            self._call.cancel()

    def _run(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while not self.is_over.is_set():
            try:
                self._append()
            except RpcError as failure:
                if not self.is_over.is_set():
                    self.failure = self._remote.explain(failure)
            except ValueError:  # the connection was closed on this side
                break
            self.is_troubled = True
            if self.sealed or not isinstance(self.failure, UnavailableError) or self._resends >= _RESENDS:
                break
            self.is_over.wait(pause)
            pause = min(2 * pause, _LAST_RETRY_SECONDS)
        self.is_over.set()

    def _append(self) -> None:
        opened: SimpleQueue[AppendResponse.Opened | None] = SimpleQueue()
        self._is_open = False
        call = self._call = self._remote.start("Append", self._requests(opened))
        try:
            for response in call:
                self.heard = time.monotonic()
                if response.HasField("sealed"):
                    self.sealed = response.sealed
                    return
                if response.HasField("opened"):
                    self._has_opened, self._is_open, self.is_troubled = True, True, False
                    self._opening.was_stored |= not response.opened.unseen
                    self._resends += bool(self._tape.end)
                    opened.put(response.opened)
        finally:
            opened.put(None)
            call.cancel()

    def _requests(self, answers: SimpleQueue[AppendResponse.Opened | None]) -> Iterator[AppendRequest]:
        yield AppendRequest(open=self._opening)
        if not (opened := answers.get()):
            return
        offset = opened.offset
        while (data := self._tape.read(offset, opened.heartbeat_seconds)) is not None:
            yield AppendRequest(chunk=AppendRequest.Chunk(offset=offset, data=data) if data else None)
            offset += len(data)
            if len(data) < CHUNK_BYTES // 16 and not self._tape.end:
                time.sleep(_GATHER_SECONDS)
        yield AppendRequest(end=self._tape.end)
