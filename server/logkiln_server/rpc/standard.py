"""gRPC's standard services, health and reflection. They need no token."""

from typing import Any

import grpc
from google.protobuf import descriptor_pool
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from logkiln_proto.v1.services import METHODS, SERVICES


class _Descriptors:
    """The default pool, which by itself does not take a method for a symbol, as `grpcurl describe` expects."""

    def __init__(self) -> None:
        self._pool: Any = descriptor_pool.Default()
        self._services = {method.full_name: method.containing_service.full_name for method in METHODS.values()}

    def FindFileContainingSymbol(self, symbol: str) -> Any:
        return self._pool.FindFileContainingSymbol(self._services.get(symbol, symbol))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pool, name)


async def add_health_and_reflection(server: grpc.aio.Server) -> "health.aio.HealthServicer":
    status = health.aio.HealthServicer()
    names = [service.full_name for service in SERVICES]
    for name in names:
        await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server, _Descriptors())
    return status
