"""The connection to a server. Kept light to import: every remote command waits for it."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from threading import Event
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
_STATUS_NAMES = {status.value[0]: status.name for status in grpc.StatusCode}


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

        `uploads` is read on another thread, and only once the server has accepted the profile.
        """
        sender = _Sender(uploads, profile)
        try:
            with closing(self.query("Push", sender.requests())) as responses:
                for response in responses:
                    if response.HasField("accepted"):
                        sender.accept()
                    else:
                        yield from sender.given_up()
                        yield sender.unanswered.popleft().upload, _outcome(response.receipt)
                        yield from sender.given_up()
        finally:
            sender.stop()
        yield from sender.given_up()
        if sender.crash:
            raise sender.crash
        if sender.unanswered:
            raise UnavailableError(f"the server at {self.address} ended the push before it had stored every log")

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


def _credentials(token: str | None) -> tuple[tuple[str, str], ...]:
    if not token:
        return ()
    if not re.fullmatch("[!-~]{1,1024}", token.strip()):
        raise UnauthenticatedError("the token is malformed: it must be one word of ASCII")
    return (("authorization", f"Bearer {token.strip()}"),)


def _outcome(receipt: pb.Receipt) -> KilnError | bool:
    if receipt.outcome in (pb.Receipt.OUTCOME_STORED, pb.Receipt.OUTCOME_UNCHANGED):
        return receipt.outcome == pb.Receipt.OUTCOME_STORED
    return error_for(_STATUS_NAMES.get(receipt.code, ""), receipt.reason)


class _Sent:
    """An upload that awaits its receipt, unless it has failed on this side."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self.error: KilnError | None = None


class _Sender:
    """The request side of one Push call. gRPC runs `requests` on a thread of its own."""

    def __init__(self, uploads: Iterable[Upload], profile: Profile | None) -> None:
        self.unanswered: deque[_Sent] = deque()
        self.crash: BaseException | None = None
        self._uploads = uploads
        self._start = pb.PushRequest.Start(profile=pb.Profile.ValueType(profile.rank if profile else 0))
        self._settled = Event()
        self._accepted = False

    def accept(self) -> None:
        self._accepted = True
        self._settled.set()

    def stop(self) -> None:
        self._settled.set()

    def given_up(self) -> Iterator[tuple[Upload, KilnError]]:
        """Take the failed uploads that are next in line: no receipt comes for them."""
        while self.unanswered and (error := self.unanswered[0].error):
            yield self.unanswered.popleft().upload, error

    def requests(self) -> Iterator[pb.PushRequest]:
        yield pb.PushRequest(start=self._start)
        self._settled.wait()
        if not self._accepted:
            return
        try:
            for upload in self._uploads:
                yield from self._requests_for(upload)
        except Exception as crash:  # gRPC would log it and hide it from the caller
            self.crash = crash

    def _requests_for(self, upload: Upload) -> Iterator[pb.PushRequest]:
        self.unanswered.append(sent := _Sent(upload))
        try:
            check_name(upload.name)
            check_labels(upload.labels)
        except KilnError as error:
            sent.error = error
            return
        yield pb.PushRequest(
            begin=pb.PushRequest.Begin(name=upload.name, labels=upload.labels, time=upload.time, replace=upload.replace)
        )
        size, digest = 0, hashlib.sha256()
        try:
            for chunk in upload.chunks:
                size += len(chunk)
                digest.update(chunk)
                for start in range(0, len(chunk), CHUNK_BYTES):
                    yield pb.PushRequest(chunk=chunk[start : start + CHUNK_BYTES])
        except KilnError as error:
            sent.error = error
            yield pb.PushRequest(abandon=pb.PushRequest.Abandon())
        else:
            yield pb.PushRequest(end=pb.PushRequest.End(size=size, sha256=digest.digest()))
