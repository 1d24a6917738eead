"""Runs the web interface in the server's own event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import uvicorn

from logkiln_core import locations
from logkiln_server.access import Gate
from logkiln_server.config import Config
from logkiln_server.listening import listen
from logkiln_server.rpc.calls import Behaviour
from logkiln_server.store.blobs import write_atomically
from logkiln_server.store.store import Store
from logkiln_server.web import links, rendering
from logkiln_server.web.app import application
from logkiln_server.web.copies import Copies
from logkiln_server.web.site import Site

URL_FILE = "url"
_EVERYWHERE = "0.0.0.0", "[::]"


async def start(
    running: AsyncExitStack, config: Config, store: Store, gate: Gate, behaviours: Mapping[str, Behaviour]
) -> tuple[str | None, dict[str, Behaviour]]:
    """Serve until `running` ends, if that is configured. Return the URL, and the behaviours of the Links service."""
    if not config.http:
        return None, links.behaviours(store, config.public_url, None)
    site = Site(config, store, gate, Copies(store), behaviours)
    url = await running.enter_async_context(_serving(config.http, site))
    return url, links.behaviours(store, config.public_url or url, site.copies)


@asynccontextmanager
async def _serving(address: str, site: Site) -> AsyncIterator[str]:
    """Gives the URL that it answers at, which it also records in the data folder."""
    config = site.config
    listener, (host, _) = listen(address), locations.split_address(address)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or the end of each response waits 40 ms
    host = socket.gethostname() if host in _EVERYWHERE else host
    url = f"{'https' if config.tls_cert else 'http'}://{host}:{listener.getsockname()[1]}"

    rendering.load_all()
    server = _Server(_settings(site))
    running, sweeping = asyncio.create_task(server.serve([listener])), asyncio.create_task(site.copies.sweep())
    try:
        while not server.started:
            if (await asyncio.wait([running], timeout=0.005))[0]:
                running.result()
        write_atomically(config.data / URL_FILE, f"{url}\n".encode())
        yield url
    finally:
        (config.data / URL_FILE).unlink(missing_ok=True)
        sweeping.cancel()
        server.should_exit = True
        await asyncio.wait([running, sweeping])


def _settings(site: Site) -> uvicorn.Config:
    return uvicorn.Config(
        application(site),
        ssl_certfile=site.config.tls_cert,
        ssl_keyfile=site.config.tls_key,
        limit_concurrency=site.config.max_streams + 1,  # it counts the connection that it is judging
        timeout_graceful_shutdown=max(1, int(site.config.stop_seconds)),
        access_log=False,  # addresses hold share links and what people search for
        log_config=None,
        log_level="error",
        server_header=False,
        lifespan="off",
        ws="none",
    )


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are the lifecycle's to handle."""
        yield
