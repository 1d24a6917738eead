"""The Live service."""

import asyncio
from contextlib import AsyncExitStack

from logkiln_core.profiles import Profile
from logkiln_proto.v1.live_pb2 import FollowRequest
from logkiln_server.intake.batcher import Batcher
from logkiln_server.live.append import Appends
from logkiln_server.live.following import Followers
from logkiln_server.live.publisher import Publisher
from logkiln_server.live.sealer import Sealer
from logkiln_server.live.session import Session
from logkiln_server.live.settings import LiveSettings
from logkiln_server.live.swaps import Swaps
from logkiln_server.live.sweeper import Sweeper
from logkiln_server.rpc.calls import Behaviour, Send
from logkiln_server.store.store import Store


async def start(
    running: AsyncExitStack, store: Store, batcher: Batcher, least: Profile, settings: LiveSettings
) -> dict[str, Behaviour]:
    """Start the background work, which `running` stops, and return the behaviour of each method."""
    sessions: dict[bytes, Session] = {}
    swaps, followers = Swaps(store, batcher.workers), Followers(store)
    sealer = Sealer(store, batcher, swaps)
    publisher = Publisher(store, sealer, sessions, settings.round_seconds)
    appends = Appends(sessions, publisher, sealer, batcher.spool_folder, least, settings.abandon_seconds)
    sweeper = Sweeper(store, appends, sealer, settings.abandon_seconds)
    tasks = [asyncio.create_task(part.run()) for part in (sweeper, swaps, publisher)]

    async def stop() -> None:
        """Live logs stay live, and their writers go on after the next start."""
        stopping = tasks + [task for each in sessions.values() for task in (each.sealing, each.revising) if task]
        for task in stopping:
            task.cancel()
        await asyncio.wait(stopping)

    async def follow(request: FollowRequest, send: Send) -> None:
        async for response in followers.follow(request.name, request.tail if request.HasField("tail") else None):
            await send(response)

    running.push_async_callback(stop)
    return {"Append": appends.serve, "Follow": follow}
