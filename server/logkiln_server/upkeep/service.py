"""The Upkeep service."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack

from logkiln_server import limits
from logkiln_server.calls import Behaviour
from logkiln_server.failures import explain
from logkiln_server.store.store import Store
from logkiln_server.upkeep.settings import UpkeepSettings

log = logging.getLogger(__name__)


async def start(running: AsyncExitStack, store: Store, settings: UpkeepSettings) -> dict[str, Behaviour]:
    """Start the background work, which `running` stops, and return the behaviour of each method."""
    running.callback(asyncio.create_task(_delete_retired_segments(store)).cancel)
    return {}


async def _delete_retired_segments(store: Store) -> None:
    while True:
        await asyncio.sleep(limits.RETIRED_SECONDS / 10)
        try:
            await asyncio.to_thread(store.delete_retired, time.time() - limits.RETIRED_SECONDS)
        except Exception as error:
            log.warning("unused segments stay for now: %s", explain(error))
