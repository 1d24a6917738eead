"""The Live service."""

from contextlib import AsyncExitStack

from logkiln_core.profiles import Profile
from logkiln_server.calls import Behaviour
from logkiln_server.intake.batcher import Batcher
from logkiln_server.live.settings import LiveSettings
from logkiln_server.store.store import Store


async def start(
    running: AsyncExitStack, store: Store, batcher: Batcher, least: Profile, settings: LiveSettings
) -> dict[str, Behaviour]:
    """Start the background work, which `running` stops, and return the behaviour of each method."""
    return {}
