"""The connection to a server. Kept light to import: every remote command waits for it."""

import os
import re
from collections.abc import Generator
from typing import Any, cast

os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # read when grpc loads

import grpc
from google.protobuf.message_factory import GetMessageClass

from logkiln.remote import endpoint
from logkiln_core import locations
from logkiln_core.errors import KilnError, UnavailableError, error_for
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


class Remote:
    """Connects on first use. Safe to use from several threads."""

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        ca: str | os.PathLike[str] | None = None,
        allow_insecure: bool | None = None,
    ) -> None:
        self._endpoint = endpoint.find(address, token, ca, allow_insecure)
        self.address = self._endpoint.address
        self._metadata = (("authorization", f"Bearer {self._endpoint.token}"),) if self._endpoint.token else ()
        self._channel = _open(self._endpoint)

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
                return UnavailableError(_why_unreachable(self._endpoint, details))
        elif status is grpc.StatusCode.UNAUTHENTICATED:
            details = f"{self.address}: {details}; set LOGKILN_TOKEN to a token of that server"
        elif status is grpc.StatusCode.UNIMPLEMENTED:
            details = f"the server at {self.address} does not know this request; it is older, or not logkiln"
        return error_for(status.name, details)


def _open(to: endpoint.Endpoint) -> grpc.Channel:
    target, nearby = f"dns:///{to.address}", to.local or locations.is_loopback(to.address)
    options: dict[str, int | str] = {**_CHANNEL_OPTIONS, "grpc.enable_http_proxy": int(not nearby)}
    if not to.tls:
        return grpc.insecure_channel(target, list(options.items()))
    if to.local:
        options["grpc.ssl_target_name_override"] = locations.CERTIFICATE_NAME
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(to.roots()), list(options.items()))


def _why_unreachable(to: endpoint.Endpoint, details: str) -> str:
    """gRPC tells these cases apart only in its wording."""
    server = f"the server at {to.address}"
    if "WRONG_VERSION_NUMBER" in details:
        remedy = "give no CA or tls://, and beyond loopback --allow-insecure (allow_insecure=True)"
        return f"{server} does not use TLS; to do without, {remedy}"
    if re.search("hostname verification|peer name", details, re.IGNORECASE):
        return f"the certificate of {server} is for another name; use a name that it lists"
    if "CERTIFICATE_VERIFY_FAILED" in details:
        if re.search("expired|not yet valid", details):
            return f"the certificate of {server} has expired, or is not yet valid"
        signer = to.ca or "an authority that this system trusts"
        return f"the certificate of {server} is not signed by {signer}; name its CA with --ca or LOGKILN_CA"
    if not to.tls and re.search("failed to connect.*(closed|reset|broken pipe|end of)", details, re.IGNORECASE):
        return f"{server} hung up at once; if it uses TLS, give --ca or LOGKILN_CA, or write tls://{to.address}"
    return f"no answer from a server at {to.address}; is logkiln-server running there?"
