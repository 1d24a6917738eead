"""The connection to a server. Kept light to import: every remote command waits for it."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from queue import SimpleQueue
from threading import Condition, Thread
from types import MappingProxyType
from typing import Any, NamedTuple, cast

os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # read when grpc loads

import grpc

from logkiln_core import locations
from logkiln_core.errors import KilnError, UnauthenticatedError, UnavailableError, error_for
from logkiln_core.limits import CHUNK_BYTES
from logkiln_core.names import check_labels, check_name
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.logkiln_pb2_grpc import LogKilnStub

_CHANNEL_OPTIONS = {
    "grpc.min_reconnect_backoff_ms": 2000,  # despite its name, how long one attempt to connect may take
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_ares_query_timeout": 2000,
    "grpc.keepalive_time_ms": 30_000,  # notices a server that vanishes in mid-call
    "grpc.http2.max_pings_without_data": 0,
    "grpc.use_local_subchannel_pool": 1,  # a new connection does not inherit another's back-off
    "grpc.enable_retries": 0,
}
_GATHER_SECONDS = 0.005  # how long a step waits for others to share its message
_STATUS_NAMES = {status.value[0]: status.name for status in grpc.StatusCode}
_Metadata = tuple[tuple[str, str], ...]


class Upload(NamedTuple):
    name: str
    chunks: Iterable[bytes]
    labels: Mapping[str, str] = MappingProxyType({})
    time: int | None = None
    replace: bool = False


class Remote:
    """Connects on first use. Safe to use from several threads."""

    def __init__(self, address: str | None = None, token: str | None = None) -> None:
        data = locations.default_data()
        local = locations.recorded_address(data)
        self.address = address or os.environ.get("LOGKILN_SERVER") or local or locations.DEFAULT_ADDRESS
        token = token or os.environ.get("LOGKILN_TOKEN")
        if not token and self.address == local:
            token = locations.recorded_token(data)
        self._metadata = _credentials(token)
        options = {**_CHANNEL_OPTIONS, "grpc.enable_http_proxy": int(not locations.is_loopback(self.address))}
        self._channel = grpc.insecure_channel(f"dns:///{self.address}", list(options.items()))
        self._stub = LogKilnStub(self._channel)

    def close(self) -> None:
        self._channel.close()

    def query(self, method: str, request: Any) -> Generator[Any, None, None]:
        """The responses of the RPC that has this name in the .proto. Closing the iterator cancels the call."""
        call = getattr(self._stub, method)(request, metadata=self._metadata)
        try:
            yield from call
        except grpc.RpcError as failure:
            raise self._explain(failure) from None
        finally:
            call.cancel()

    def push(
        self, uploads: Iterable[Upload], profile: Profile | None = None
    ) -> Generator[tuple[Upload, KilnError | bool], None, None]:
        """Give each upload, in order, with its outcome: True if stored, False if unchanged, else why it failed.

        `uploads` is read on the calling thread, and only once the server has accepted the profile.
        """
        with closing(_Push(self._stub, self._metadata, self._explain)) as call:
            call.start(profile)
            for upload in uploads:
                is_open = call.send(upload)
                yield from call.outcomes(wait=not is_open)
            yield from call.finish()

    def _explain(self, failure: grpc.RpcError) -> KilnError:
        status, details = failure.code(), " ".join((failure.details() or "").split())
        if status in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            # The server's own errors are marked; the rest is gRPC's account of the connection, unfit to show.
            if ("logkiln-error", "1") not in cast(Any, failure.trailing_metadata() or ()):
                return UnavailableError(f"no answer from a server at {self.address}; is logkiln-server running there?")
        elif status is grpc.StatusCode.UNAUTHENTICATED:
            details = f"{self.address}: {details}; set LOGKILN_TOKEN to a token of that server"
        elif status is grpc.StatusCode.UNIMPLEMENTED:
            details = f"the server at {self.address} does not know this request; it is older, or not logkiln"
        return error_for(status.name, details)


def _credentials(token: str | None) -> _Metadata:
    if not token:
        return ()
    if not re.fullmatch("[!-~]{1,1024}", token.strip()):
        raise UnauthenticatedError("the token is malformed: it must be one word of ASCII")
    return (("authorization", f"Bearer {token.strip()}"),)


def _outcome(receipt: pb.Receipt) -> KilnError | bool:
    if receipt.outcome in (pb.Receipt.OUTCOME_STORED, pb.Receipt.OUTCOME_UNCHANGED):
        return receipt.outcome == pb.Receipt.OUTCOME_STORED
    return error_for(_STATUS_NAMES.get(receipt.code, ""), receipt.reason)


class _Push:
    """One Push call. Other threads send and receive, so that neither waits for the caller's reading."""

    def __init__(self, stub: LogKilnStub, metadata: _Metadata, explain: Callable[[grpc.RpcError], KilnError]) -> None:
        self._explain = explain
        self._outbox = _Outbox()
        self._inbox: SimpleQueue[pb.Receipt | KilnError] = SimpleQueue()  # an error is how the call ended
        self._unanswered: deque[tuple[Upload, KilnError | None]] = deque()  # with its failure on this side
        self._call = stub.Push(self._outbox.requests(), metadata=metadata)
        self._receiver = Thread(target=self._receive, daemon=True)

    def start(self, profile: Profile | None) -> None:
        rank = pb.Profile.ValueType(profile.rank if profile else 0)
        self._outbox.put(pb.PushStep(start=pb.PushStep.Start(profile=rank)))
        try:
            next(self._call, None)
        except grpc.RpcError as failure:
            raise self._explain(failure) from None
        self._receiver.start()

    def send(self, upload: Upload) -> bool:
        """Returns False if the call has ended."""
        is_open, failure = True, None
        try:
            is_open = all(map(self._outbox.put, _steps(upload)))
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
        except grpc.RpcError as failure:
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


def _steps(upload: Upload) -> Iterator[pb.PushStep]:
    """If this raises KilnError, the server gives no receipt for the upload."""
    check_name(upload.name)
    check_labels(upload.labels)
    begin = pb.PushStep.Begin(name=upload.name, labels=upload.labels, time=upload.time, replace=upload.replace)
    yield pb.PushStep(begin=begin)
    size, digest = 0, hashlib.sha256()
    try:
        for chunk in upload.chunks:
            size += len(chunk)
            digest.update(chunk)
            for start in range(0, len(chunk), CHUNK_BYTES):
                yield pb.PushStep(chunk=chunk[start : start + CHUNK_BYTES])
    except KilnError:
        yield pb.PushStep(abandon=pb.PushStep.Abandon())
        raise
    yield pb.PushStep(end=pb.PushStep.End(size=size, sha256=digest.digest()))
