"""Gathers the uploads of all calls into batches, each of which shares a segment and a commit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from logkiln_core.profiles import Profile
from logkiln_server import limits
from logkiln_server.intake.room import check_room
from logkiln_server.intake.worker import Content, Job, Packed, Worker
from logkiln_server.rpc.failures import explain
from logkiln_server.store.arrival import Arrival, Outcome
from logkiln_server.store.store import Store

if TYPE_CHECKING:
    from logkiln_server.bulk.packing import Packer

Batch = list[tuple[Arrival, Content]]
Pack = Callable[[list[Job]], Awaitable[Packed]]


class Batcher:
    """One batch is open at a time. An idle worker takes it; while it is full, `submit` waits, and so do clients."""

    def __init__(
        self, store: Store, spool_folder: Path, backlog: Path | None = None, cluster: "Packer | None" = None
    ) -> None:
        self.backlog = backlog
        self._cluster = cluster
        self.spool_folder = spool_folder
        self.spooling = asyncio.Semaphore(limits.SPOOLING_CHUNKS)
        self._store = store
        redactors = [store.redactor(profile) for profile in Profile]
        self.workers = [Worker(store.blobs, redactors) for _ in range(limits.WORKERS)]
        self._outcomes: dict[str, asyncio.Future[Outcome]] = {}
        self._open: Batch = []
        self._open_bytes = 0
        self._deadline = self._due = 0.0
        self._has_logs, self._full, self._taken = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._submitting, self._taking = asyncio.Lock(), asyncio.Lock()

    async def __aenter__(self) -> Self:
        await asyncio.gather(*(worker.start() for worker in self.workers))
        self._tasks = {asyncio.create_task(self._work(worker)) for worker in self.workers}
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        for worker in self.workers:
            worker.stop()

    async def submit(self, arrival: Arrival, content: Content) -> asyncio.Future[Outcome]:
        """Take over `content`. The future is done once the log is durable, or turned down."""
        name = arrival.log.name
        while earlier := self._outcomes.get(name):  # uploads of one name take turns
            await asyncio.shield(earlier)
        outcome = self._outcomes[name] = asyncio.Future()
        try:
            await self._add(arrival, content)
        except asyncio.CancelledError:
            self._outcomes.pop(name).set_result(False)
            raise
        return outcome

    async def _add(self, arrival: Arrival, content: Content) -> None:
        async with self._submitting:  # first come, first served, so that small logs cannot starve a large one
            if self._open and (
                self._open_bytes + content.size > limits.BATCH_BYTES or len(self._open) >= limits.BATCH_LOGS
            ):
                self._full.set()
                self._taken.clear()
                await self._taken.wait()
            now = time.monotonic()
            if not self._open:
                self._deadline = now + limits.BATCH_WAIT_SECONDS
            self._due = min(now + limits.BATCH_PAUSE_SECONDS, self._deadline)
            self._open.append((arrival, content))
            self._open_bytes += content.size
            self._has_logs.set()

    async def _take(self) -> Batch:
        async with self._taking:
            await self._has_logs.wait()
            while not self._full.is_set() and (wait := self._due - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await self._full.wait()
            batch, self._open, self._open_bytes = self._open, [], 0
            self._has_logs.clear()
            self._full.clear()
            self._taken.set()
            return batch

    async def _work(self, worker: Worker) -> None:
        while True:
            batch = await self._take()
            if (cluster := self._cluster) and await cluster.reserve([content for _, content in batch]):
                self._tasks.add(task := asyncio.create_task(self._conclude(partial(cluster.pack, worker), batch)))
                task.add_done_callback(self._tasks.discard)
                task.add_done_callback(cluster.release)
            else:
                await self._conclude(worker.pack, batch)

    async def _conclude(self, pack: Pack, batch: Batch) -> None:
        outcomes: dict[str, Outcome] = {}
        try:
            await self._store_batch(pack, batch, outcomes)
        except Exception as failure:
            error = explain(failure)
            outcomes = {arrival.log.name: error for arrival, _ in batch} | outcomes
        for arrival, content in batch:
            content.discard()
            self._outcomes.pop(arrival.log.name).set_result(outcomes[arrival.log.name])

    async def _store_batch(self, pack: Pack, batch: Batch, outcomes: dict[str, Outcome]) -> None:
        """Fills in `outcomes` as they become known, so that a failure spoils only those still open."""
        hashed = [arrival for arrival, _ in batch if arrival.digest]  # a backlog file has not been read yet
        outcomes |= await asyncio.to_thread(self._store.catalog.turned_down, hashed)
        if wanted := [(arrival, content) for arrival, content in batch if arrival.log.name not in outcomes]:
            check_room(self.spool_folder)
            wanted.sort(key=lambda upload: upload[0].log.name)  # related logs compress better side by side
            jobs = [Job(arrival.log, content) for arrival, content in wanted]
            written, refused, redactions, read = await pack(jobs)
            outcomes |= refused
            arrivals = [
                arrival._replace(digest=digest, sent_size=size, redactions=redactions[name])
                for arrival, _ in wanted
                if (name := arrival.log.name) not in refused
                for digest, size in [read.get(name, (arrival.digest, arrival.sent_size))]
            ]
            outcomes |= await asyncio.to_thread(self._store.publish, arrivals, written)
