"""The calls by which finished logs come in."""

import asyncio
from functools import partial

from logkiln_core.errors import LimitError
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.intake.batcher import Batcher
from logkiln_server.intake.push import push, settle
from logkiln_server.rpc.calls import Behaviour, Send, caller_is_admin
from logkiln_server.store.store import Store


def behaviours(store: Store, batcher: Batcher, least: Profile) -> dict[str, Behaviour]:
    return {"Push": partial(push, batcher, least), "Compare": partial(_compare, store, least)}


async def _compare(store: Store, least: Profile, request: pb.CompareRequest, send: Send) -> None:
    if len(request.logs) > limits.BATCH_LOGS:
        raise LimitError(f"at most {limits.BATCH_LOGS:,} logs can be compared in one call")
    profile, detailed = settle(request.redact, least), caller_is_admin()
    for start in range(0, len(request.logs), limits.MESSAGE_RECEIPTS):
        candidates = request.logs[start : start + limits.MESSAGE_RECEIPTS]
        await send(
            pb.CompareResponse(logs=await asyncio.to_thread(store.catalog.compare, candidates, profile, detailed))
        )
