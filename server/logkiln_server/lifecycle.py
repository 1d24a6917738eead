"""Starts the server's parts in order, and stops them in reverse."""

import asyncio
import gc
import logging
import signal
from contextlib import AsyncExitStack, ExitStack
from functools import partial

import grpc

from logkiln_core import locations
from logkiln_core.errors import InvalidError, UnavailableError
from logkiln_core.redaction import Settings, load_settings
from logkiln_core.warm_up import warm_up
from logkiln_proto.v1.services import METHODS
from logkiln_server import limits, metrics, tls
from logkiln_server.access import Gate
from logkiln_server.bulk import service as bulk
from logkiln_server.config import Config
from logkiln_server.intake import service as intake
from logkiln_server.intake.batcher import Batcher
from logkiln_server.listening import listen
from logkiln_server.live import service as live
from logkiln_server.rpc import tokens
from logkiln_server.rpc.calls import Behaviour
from logkiln_server.rpc.queries import answer, stats
from logkiln_server.rpc.service import Service
from logkiln_server.rpc.standard import add_health_and_reflection
from logkiln_server.rpc.traffic import Traffic
from logkiln_server.store.embedded import open_embedded
from logkiln_server.store.folder import SPOOL
from logkiln_server.store.shared import open_shared
from logkiln_server.upkeep import service as upkeep
from logkiln_server.web import serving as web

log = logging.getLogger(__name__)

_SERVER_OPTIONS = {
    "grpc.so_reuseport": 0,  # or a second server would silently share the port
    # A fixed, small window: what a held-up client has sent ahead waits in this process's memory.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 1 << 18,
    "grpc.keepalive_time_ms": 60_000,  # frees the upload of a client that has vanished
    "grpc.http2.min_ping_interval_without_data_ms": 10_000,
}
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


async def serve(config: Config) -> None:
    """Run until SIGTERM or SIGINT."""
    rules = load_settings(config.rules) if config.rules else Settings()
    pair = tls.load_pair(config.tls_cert, config.tls_key) if config.tls_cert and config.tls_key else None
    if config.backlog and not config.backlog.is_dir():
        raise InvalidError(f"backlog: {config.backlog} is not a folder")
    async with AsyncExitStack() as running:
        if config.blobs and config.catalog:
            store = running.enter_context(open_shared(config.data, config.blobs, config.catalog, rules))
        else:
            store = running.enter_context(open_embedded(config.data, rules))
        # The address stays through a slow stop, or clients would wait for it as they do for a server that is starting.
        until_stopped = running.enter_context(ExitStack())
        server = grpc.aio.server(options=list(_SERVER_OPTIONS.items()))
        host, port = _bind(server, config.listen, tls.credentials(pair, config.data) if pair else None)
        notes = [f"listening on {host}:{port}{' with TLS' if pair else ''}"]
        if config.blobs:
            notes.append(f"logs in {config.blobs} and {store.database.name}")
        if config.metrics:
            address = running.enter_context(metrics.serving(config.metrics, store.database))
            notes.append(f"metrics on http://{address}/metrics")
        await asyncio.to_thread(warm_up)
        cluster = await bulk.start(running, store, config.scheduler)
        backlog = config.backlog and config.backlog.absolute()
        batcher = await running.enter_async_context(Batcher(store, config.data / SPOOL, backlog, cluster.packer))
        gate, traffic = await running.enter_async_context(Gate(store.secrets)), Traffic(config.max_streams)
        behaviours: dict[str, Behaviour] = {
            **{name: partial(answer, name, store, seconds=config.query_seconds) for name in METHODS},
            "Grep": lambda request, send: answer("Grep", cluster.searched(), request, send, config.query_seconds),
            "Verify": lambda request, send: answer("Verify", store.afresh(), request, send),
            "Stats": partial(stats, store, seconds=config.query_seconds),
            **tokens.behaviours(store.secrets, gate),
            **intake.behaviours(store, batcher, config.redact),
            **await live.start(running, store, batcher, config.redact, config.live),
            **await upkeep.start(running, store, config.upkeep, cluster.rewrites),
        }
        running.callback(cluster.close)  # before upkeep stops, which waits for its tasks
        url, links = await web.start(running, config, store, gate, behaviours)
        behaviours |= links
        if url:
            notes.append(f"web on {url}")

        server.add_generic_rpc_handlers(Service(behaviours, gate, traffic).handlers())
        status = await add_health_and_reflection(server)
        gc.freeze()  # or every full collection would pause all calls to go through the libraries
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        await server.start()
        running.push_async_callback(_stop, server, traffic, config.stop_seconds)
        running.push_async_callback(status.enter_graceful_shutdown)
        local = f"{locations.TLS_PREFIX if pair else ''}{_LOOPBACK_FOR.get(host, host)}:{port}"
        until_stopped.enter_context(locations.recording_address(config.data, local))
        print(f"logkiln-server: {', '.join(notes)}, redaction {config.redact}, data in {config.data}", flush=True)
        await stopping.wait()
        log.info("stopping")


async def _stop(server: grpc.aio.Server, traffic: Traffic, seconds: float) -> None:
    closing = asyncio.create_task(server.stop(seconds + limits.SETTLE_SECONDS))  # takes no new calls
    await traffic.drain(seconds)
    await server.stop(1)  # for last messages to leave; a watcher of health would never go by itself
    await closing


def _bind(server: grpc.aio.Server, address: str, credentials: grpc.ServerCredentials | None) -> tuple[str, int]:
    # gRPC does not say why it fails, and is content if it gets just one of the addresses of a name.
    listen(address).close()
    try:
        port = server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError:
        raise UnavailableError(f"cannot listen on {address}: the address cannot be used") from None
    return locations.split_address(address)[0], port
