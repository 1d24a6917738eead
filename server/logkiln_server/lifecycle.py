"""Starts the server's parts in order, and stops them in reverse."""

import asyncio
import logging
import signal
import socket
from contextlib import AsyncExitStack
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from logkiln_core import locations
from logkiln_core.errors import UnavailableError
from logkiln_core.profiles import Profile
from logkiln_core.redaction import Settings
from logkiln_core.warm_up import warm_up
from logkiln_proto.v1.services import SERVICES
from logkiln_server import limits
from logkiln_server.calls import Behaviour
from logkiln_server.intake import service as intake
from logkiln_server.intake.batcher import Batcher
from logkiln_server.live import service as live
from logkiln_server.live.settings import LiveSettings
from logkiln_server.service import Service
from logkiln_server.store.embedded import SPOOL, open_embedded
from logkiln_server.upkeep import service as upkeep
from logkiln_server.upkeep.settings import UpkeepSettings

log = logging.getLogger(__name__)

_SERVER_OPTIONS = {
    "grpc.so_reuseport": 0,  # or a second server would silently share the port
    "grpc.keepalive_time_ms": 60_000,  # frees the upload of a client that has vanished
    "grpc.http2.min_ping_interval_without_data_ms": 10_000,
}
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


async def serve(data: Path, listen: str, profile: Profile, settings: Settings) -> None:
    """Run until SIGTERM or SIGINT."""
    async with AsyncExitStack() as running:
        store = running.enter_context(open_embedded(data, settings))
        server = grpc.aio.server(options=list(_SERVER_OPTIONS.items()))
        host, port = _bind(server, listen)
        await asyncio.to_thread(warm_up)
        batcher = await running.enter_async_context(Batcher(store, data / SPOOL))
        behaviours: dict[str, Behaviour] = {
            **intake.behaviours(store, batcher, profile),
            **await live.start(running, store, batcher, profile, LiveSettings()),
            **await upkeep.start(running, store, UpkeepSettings()),
        }

        server.add_generic_rpc_handlers(Service(store, behaviours).handlers())
        status = await _add_health_and_reflection(server)
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        await server.start()
        running.push_async_callback(server.stop, limits.STOP_SECONDS)
        running.push_async_callback(status.enter_graceful_shutdown)
        running.enter_context(locations.recording_address(data, f"{_LOOPBACK_FOR.get(host, host)}:{port}"))
        print(f"logkiln-server: listening on {host}:{port}, redaction {profile}, data in {data}", flush=True)
        await stopping.wait()


def _bind(server: grpc.aio.Server, address: str) -> tuple[str, int]:
    host, port = locations.split_address(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # gRPC does not say why it fails, and is content if it gets just one of the addresses of a name.
        socket.create_server((host.strip("[]"), port), family=family).close()
        return host, server.add_insecure_port(address)
    except (OSError, RuntimeError) as error:
        reason = (getattr(error, "strerror", None) or "the address cannot be used").partition(" (while")[0]
        raise UnavailableError(f"cannot listen on {address}: {reason}") from None


async def _add_health_and_reflection(server: grpc.aio.Server) -> "health.aio.HealthServicer":
    status = health.aio.HealthServicer()
    names = [service.full_name for service in SERVICES]
    for name in names:
        await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    return status
