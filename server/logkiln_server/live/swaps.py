"""Giving live logs a new text, which the workers redact and encode. Logs whose turn comes together share a segment."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from logkiln_core.errors import KilnError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.intake.worker import Content, Job, Packed, Worker
from logkiln_server.live import pieces
from logkiln_server.live.position import Position
from logkiln_server.rpc.failures import explain
from logkiln_server.store import live, rows
from logkiln_server.store.live import Head
from logkiln_server.store.rows import Part
from logkiln_server.store.store import Store


class Swap(NamedTuple):
    head: Head
    log: pb.Log
    content: Content
    more_labels: Mapping[str, str] = {}
    fields: Mapping[str, object] = {}  # of its row
    end: Position | None = None  # of the new text, if the log stays live

    def stands(self, now: Head) -> bool:
        """No text may undo a purge, and only a complete one is sure to have the lines that were stored meanwhile."""
        head = self.head
        if now.log.state == pb.STATE_COMPLETE or now.rewrites != head.rewrites:
            return False
        is_level = (now.end, now.seals, now.log.state) == (head.end, head.seals, head.log.state)
        return is_level or self.log.state == pb.STATE_COMPLETE


class _Waiting(NamedTuple):
    swap: Swap
    done: asyncio.Future[bool | KilnError]


class Swaps:
    def __init__(self, store: Store, workers: Sequence[Worker]) -> None:
        self._store, self._workers = store, workers
        self._waiting: deque[_Waiting] = deque()
        self._has_work = asyncio.Event()

    async def run(self) -> None:
        await asyncio.gather(*map(self._work, self._workers))

    async def make(self, swap: Swap) -> bool:
        """Returns False if the log has changed too much since `swap.head`."""
        swap.log.labels.update(swap.more_labels)
        self._waiting.append(waiting := _Waiting(swap, asyncio.Future()))
        self._has_work.set()
        if isinstance(outcome := await waiting.done, KilnError):
            raise outcome
        return outcome

    async def _work(self, worker: Worker) -> None:
        while True:
            await self._has_work.wait()
            if not (batch := self._take()):
                continue
            swaps = [batch[name].swap for name in sorted(batch)]
            try:
                packed = await worker.pack([Job(swap.log, swap.content) for swap in swaps])
                outcomes = await asyncio.to_thread(self._commit, swaps, packed)
            except Exception as failure:
                outcomes = dict.fromkeys(batch, explain(failure))
            for name, (_, done) in batch.items():
                if not done.done():
                    done.set_result(outcomes[name])

    def _take(self) -> dict[str, _Waiting]:
        """Logs of one state, so that no live log keeps a segment of finished ones from upkeep."""
        batch: dict[str, _Waiting] = {}
        waiting, self._waiting = self._waiting, deque()
        size = 0
        for each in waiting:
            log, state = each.swap.log, waiting[0].swap.log.state
            most = limits.JOINED_BYTES if state == pb.STATE_LIVE else limits.BATCH_BYTES
            if batch and (log.state != state or log.name in batch or size + each.swap.content.size > most):
                self._waiting.append(each)
            else:
                batch[log.name], size = each, size + each.swap.content.size
        if not self._waiting:
            self._has_work.clear()
        return batch

    def _commit(self, swaps: list[Swap], packed: Packed) -> dict[str, bool | KilnError]:
        outcomes: dict[str, bool | KilnError] = {swap.log.name: False for swap in swaps} | packed.refused
        with pieces.entering(self._store, packed.written) as (connection, entered):
            parts: dict[str, list[Part]] = defaultdict(list)
            for part in entered:
                parts[part.entry.log.name].append(part)
            vacated: set[int] = set()
            for swap in swaps:
                name = swap.log.name
                if name not in packed.refused and (now := live.by_id(connection, swap.head.id)) and swap.stands(now):
                    fields = {**swap.fields, "redactions": dict(packed.redactions[name]) or None}
                    left = live.seal(connection, now, parts[name], swap.more_labels, swap.end or now.end, **fields)
                    outcomes[name] = left is not None
                    vacated.update(left or ())
            rows.retire_if_unused(connection, list(vacated))
        return outcomes
