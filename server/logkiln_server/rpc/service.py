"""The gRPC services. Their descriptors are the table of methods, so a new query needs nothing here."""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import nullcontext
from typing import Any, TypeAlias

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from logkiln_core.errors import DeniedError, LimitError, UnauthenticatedError
from logkiln_proto.v1.services import SERVICES
from logkiln_server import metrics
from logkiln_server.access import Gate, authorize, bearer
from logkiln_server.rpc.calls import Behaviour, calling_token
from logkiln_server.rpc.failures import explain
from logkiln_server.rpc.traffic import Traffic

log = logging.getLogger(__name__)

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"


class Service:
    def __init__(self, behaviours: dict[str, Behaviour], gate: Gate, traffic: Traffic) -> None:
        self._behaviours = behaviours
        self._gate = gate
        self._traffic = traffic

    def handlers(self) -> list[grpc.GenericRpcHandler]:
        return [
            grpc.method_handlers_generic_handler(service.full_name, {m.name: self._handler(m) for m in service.methods})
            for service in SERVICES
        ]

    def _handler(self, method: MethodDescriptor) -> "grpc.RpcMethodHandler[Any, Any]":
        calls, seconds = metrics.CALLS.labels(method.name), metrics.SECONDS.labels(method.name)

        async def handle(request: Any, context: Context) -> None:
            fields = {"method": method.name}
            try:
                with seconds.time():
                    await self._call(method, request, context, fields)
                return
            except Exception as failure:
                error = explain(failure)
            finally:
                calls.inc()
            metrics.FAILURES.labels(method.name, error.status).inc()
            if isinstance(error, UnauthenticatedError | DeniedError | LimitError):
                log.warning("call refused", extra=fields | {"status": error.status, "peer": context.peer()})
            # The mark tells a client this error from a failure of the connection. Long details are dropped.
            await context.abort(grpc.StatusCode[error.status], str(error)[:1500], (("logkiln-error", "1"),))

        kind = (
            grpc.stream_stream_rpc_method_handler if method.client_streaming else grpc.unary_stream_rpc_method_handler
        )
        return kind(
            handle,
            request_deserializer=GetMessageClass(method.input_type).FromString,
            response_serializer=GetMessageClass(method.output_type).SerializeToString,
        )

    async def _call(self, method: MethodDescriptor, request: Any, context: Context, fields: dict[str, str]) -> None:
        # If these went with the first message, and its sending were interrupted, gRPC could send no status.
        await _deliver(context.send_initial_metadata(()))
        metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
        token = await self._gate.identify(bearer(metadata.get("authorization", "")))
        fields["token"] = token.name
        authorize(token, method.name)
        calling_token.set(token)
        if method.client_streaming:
            request = self._traffic.requests(method.name, context.read)
        # A token that revokes itself is still told that it has.
        holding = nullcontext() if method.name == "RevokeToken" else self._gate.holding(token)
        async with holding, self._traffic.admitting(method.name, method.client_streaming):
            await self._behaviours[method.name](request, lambda message: _deliver(context.write(message)))


async def _deliver(sending: Awaitable[None]) -> None:
    try:
        await sending
    except grpc.aio.BaseError:  # the caller has gone, and gRPC has yet to cancel the handler
        raise asyncio.CancelledError from None
