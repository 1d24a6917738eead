"""What the rest of the server sees of the cluster. Dask is imported only if there is a scheduler."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from logkiln_server.store import extras
from logkiln_server.store.store import Store

if TYPE_CHECKING:
    from collections.abc import Callable

    from logkiln_core.archive.source import Source
    from logkiln_server.bulk.packing import Packer
    from logkiln_server.bulk.rewriting import Rewrites


class Bulk(NamedTuple):
    searched: "Callable[[], Source]"  # gives the source for one search
    packer: "Packer | None" = None
    rewrites: "Rewrites | None" = None
    close: "Callable[[], None]" = lambda: None


async def start(running: AsyncExitStack, store: Store, scheduler: str | None) -> Bulk:
    if scheduler is None:
        return Bulk(lambda: store)
    extras.require(dask="distributed")
    from logkiln_server.bulk.cluster import Cluster
    from logkiln_server.bulk.packing import Packer
    from logkiln_server.bulk.rewriting import Rewrites
    from logkiln_server.bulk.searching import Spread

    cluster = await asyncio.to_thread(Cluster, scheduler)
    running.callback(cluster.close)
    return Bulk(partial(Spread, cluster, store), Packer(cluster, store), Rewrites(cluster, store.blobs), cluster.close)
