"""The calls by which finished logs come in."""

from functools import partial

from logkiln_core.profiles import Profile
from logkiln_server.calls import Behaviour
from logkiln_server.intake.batcher import Batcher
from logkiln_server.intake.push import push
from logkiln_server.store.store import Store


def behaviours(store: Store, batcher: Batcher, least: Profile) -> dict[str, Behaviour]:
    return {"Push": partial(push, batcher, least)}
