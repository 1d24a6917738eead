"""The connection to a server. Kept light to import: every remote command waits for it."""

import os
import re
from collections.abc import Generator
from typing import Any, cast

os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # read when grpc loads

import grpc
from google.protobuf.message_factory import GetMessageClass

from logkiln_core import locations
from logkiln_core.errors import KilnError, UnauthenticatedError, UnavailableError, error_for
from logkiln_proto.v1.services import METHODS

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
RpcError = grpc.RpcError
STATUS_NAMES = {status.value[0]: status.name for status in grpc.StatusCode}
_Metadata = tuple[tuple[str, str], ...]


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

    def close(self) -> None:
        self._channel.close()

    def start(self, method: str, request: Any) -> Any:
        """Begin a call. For an RPC that takes a stream, `request` is an iterator."""
        rpc = METHODS[method]
        kind: Any = self._channel.stream_stream if rpc.client_streaming else self._channel.unary_stream
        codecs = GetMessageClass(rpc.input_type).SerializeToString, GetMessageClass(rpc.output_type).FromString
        return kind(f"/{rpc.containing_service.full_name}/{method}", *codecs)(request, metadata=self._metadata)

    def query(self, method: str, request: Any) -> Generator[Any, None, None]:
        """The responses of the RPC that has this name in the .proto. Closing the iterator cancels the call."""
        call = self.start(method, request)
        try:
            yield from call
        except grpc.RpcError as failure:
            raise self.explain(failure) from None
        finally:
            call.cancel()

    def explain(self, failure: grpc.RpcError) -> KilnError:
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
