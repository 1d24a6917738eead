"""The gRPC service. Its descriptor is the table of methods, so a new query needs nothing here."""

import asyncio
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from logkiln_core.errors import UnauthenticatedError
from logkiln_proto.v1.services import SERVICES
from logkiln_server.calls import Behaviour, Scope, caller
from logkiln_server.failures import explain
from logkiln_server.queries import answer
from logkiln_server.store.store import Store


class Service:
    def __init__(self, store: Store, behaviours: dict[str, Behaviour]) -> None:
        self._store = store
        self._special: dict[str, Behaviour] = {
            **behaviours,
            "Verify": lambda request, send: answer("Verify", store.afresh(), request, send),
        }

    def handlers(self) -> list[grpc.GenericRpcHandler]:
        return [
            grpc.method_handlers_generic_handler(service.full_name, {m.name: self._handler(m) for m in service.methods})
            for service in SERVICES
        ]

    def _handler(self, method: MethodDescriptor) -> "grpc.RpcMethodHandler[Any, Any]":
        behaviour = self._special.get(method.name) or partial(answer, method.name, self._store)

        async def handle(request: Any, context: "grpc.aio.ServicerContext[Any, Any]") -> None:
            try:
                await self._authenticate(dict(context.invocation_metadata() or ()))
                await behaviour(request, partial(_send, context))
            except Exception as failure:
                error = explain(failure)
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

    async def _authenticate(self, metadata: dict[str, Any]) -> None:
        scheme, _, token = metadata.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise UnauthenticatedError("a token is needed")
        if not (scope := await asyncio.to_thread(self._store.secrets.scope_of, token)):
            raise UnauthenticatedError("the token is not known")
        caller.set(Scope(scope))


async def _send(context: "grpc.aio.ServicerContext[Any, Any]", message: Any) -> None:
    try:
        await context.write(message)
    except grpc.aio.BaseError:  # the caller has gone, and gRPC has yet to cancel the handler
        raise asyncio.CancelledError from None
