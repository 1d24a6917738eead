"""The client's side of a Push call."""

import hashlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from queue import SimpleQueue
from threading import Condition, Thread
from types import MappingProxyType
from typing import NamedTuple

from logkiln.redaction import requested
from logkiln.remote.connection import STATUS_NAMES, Remote, RpcError
from logkiln_core.errors import KilnError, LimitError, UnavailableError, error_for
from logkiln_core.limits import CHUNK_BYTES
from logkiln_core.names import check_labels, check_name
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

_GATHER_SECONDS = 0.005  # how long a step waits for others to share its message


class Upload(NamedTuple):
    name: str
    chunks: Iterable[bytes]
    labels: Mapping[str, str] = MappingProxyType({})
    time: int | None = None
    replace: bool = False
    least_size: int = 0  # if it is known, a log that is too long is refused before it is sent
    sha256: bytes | None = None  # if it is known
    file: pb.PushStep.File | None = None  # for the server to read, in place of the chunks


def push(
    remote: Remote, uploads: Iterable[Upload], profile: Profile | None = None
) -> Generator[tuple[Upload, KilnError | bool], None, None]:
    """Give each upload, in order, with its outcome: True if stored, False if unchanged, else why it failed.

    `uploads` is read on the calling thread, and only once the server has accepted the profile.
    """
    with closing(_Push(remote)) as call:
        call.start(profile)
        for upload in uploads:
            is_open = call.send(upload)
            yield from call.outcomes(wait=not is_open)
        yield from call.finish()


def _outcome(receipt: pb.Receipt) -> KilnError | bool:
    if receipt.outcome in (pb.Receipt.OUTCOME_STORED, pb.Receipt.OUTCOME_UNCHANGED):
        return receipt.outcome == pb.Receipt.OUTCOME_STORED
    return error_for(STATUS_NAMES.get(receipt.code, ""), receipt.reason)


class _Push:
    """One Push call. Other threads send and receive, so that neither waits for the caller's reading."""

    def __init__(self, remote: Remote) -> None:
        self._explain = remote.explain
        self._outbox = _Outbox()
        self._inbox: SimpleQueue[pb.Receipt | KilnError] = SimpleQueue()  # an error is how the call ended
        self._unanswered: deque[tuple[Upload, KilnError | None]] = deque()  # with its failure on this side
        self._call = remote.start("Push", self._outbox.requests())
        self._receiver = Thread(target=self._receive, daemon=True)

    def start(self, profile: Profile | None) -> None:
        self._outbox.put(pb.PushStep(start=pb.PushStep.Start(redact=requested(profile))))
        try:
            self._max_log_bytes = next(self._call, pb.PushResponse()).accepted.max_log_bytes
        except RpcError as failure:
            raise self._explain(failure) from None
        self._receiver.start()

    def send(self, upload: Upload) -> bool:
        """Returns False if the call has ended."""
        is_open, failure = True, None
        try:
            is_open = all(map(self._outbox.put, _steps(upload, self._max_log_bytes)))
        except KilnError as error:
            failure = error
        self._unanswered.append((upload, failure))
        return is_open

    def outcomes(self, wait: bool) -> Iterator[tuple[Upload, KilnError | bool]]:
        while self._unanswered and (wait or self._unanswered[0][1] or not self._inbox.empty()):
            upload, failure = self._unanswered.popleft()
            if failure:
                yield upload, failure
            elif isinstance(answer := self._inbox.get(), KilnError):
                raise answer
            else:
                yield upload, _outcome(answer)

    def finish(self) -> Iterator[tuple[Upload, KilnError | bool]]:
        self._outbox.close()
        yield from self.outcomes(wait=True)
        self._receiver.join()

    def close(self) -> None:
        self._call.cancel()
        self._outbox.close()

    def _receive(self) -> None:
        ending: KilnError = UnavailableError("the server ended the push before it had stored every log")
        try:
            for response in self._call:
                for receipt in response.receipts:
                    self._inbox.put(receipt)
        except RpcError as failure:
            ending = self._explain(failure)
        finally:
            self._inbox.put(ending)
            self._outbox.close()


class _Outbox:
    """Gathers steps into messages, since sending a message costs more than storing a small log."""

    def __init__(self) -> None:
        self._steps: list[pb.PushStep] = []
        self._size = 0
        self._is_open = True
        self._changed = Condition()

    def put(self, step: pb.PushStep) -> bool:
        """Waits for room. Returns False once the outbox is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._size < CHUNK_BYTES or not self._is_open)
            self._steps.append(step)
            self._size += len(step.chunk) or step.ByteSize()
            if len(self._steps) == 1 or self._size >= CHUNK_BYTES:
                self._changed.notify_all()
            return self._is_open

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._changed.notify_all()

    def requests(self) -> Iterator[pb.PushRequest]:
        while steps := self._take():
            yield pb.PushRequest(steps=steps)

    def _take(self) -> list[pb.PushStep]:
        with self._changed:
            self._changed.wait_for(lambda: self._steps or not self._is_open)
            self._changed.wait_for(lambda: self._size >= CHUNK_BYTES or not self._is_open, _GATHER_SECONDS)
            steps, self._steps, self._size = self._steps, [], 0
            self._changed.notify_all()
            return steps


def _steps(upload: Upload, max_bytes: int) -> Iterator[pb.PushStep]:
    """If this raises KilnError, the server gives no receipt for the upload."""
    check_name(upload.name)
    check_labels(upload.labels)
    begin = pb.PushStep.Begin(name=upload.name, labels=upload.labels, time=upload.time, replace=upload.replace)
    yield pb.PushStep(begin=begin)
    if upload.file:
        yield pb.PushStep(file=upload.file)
        return
    size, digest = 0, hashlib.sha256()
    try:
        for chunk in upload.chunks:
            size += len(chunk)
            if max(size, upload.least_size) > max_bytes > 0:
                raise LimitError(f"a log can be at most {max_bytes:,} bytes")
            if upload.sha256 is None:
                digest.update(chunk)
            for start in range(0, len(chunk), CHUNK_BYTES):
                yield pb.PushStep(chunk=chunk[start : start + CHUNK_BYTES])
    except KilnError:
        yield pb.PushStep(abandon=pb.PushStep.Abandon())
        raise
    yield pb.PushStep(end=pb.PushStep.End(size=size, sha256=upload.sha256 or digest.digest()))
