"""Gathers the uploads of all calls into batches, each of which shares a segment and a commit."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from logkiln_core.profiles import Profile
from logkiln_server import limits
from logkiln_server.failures import explain
from logkiln_server.intake.spool import Spool
from logkiln_server.intake.worker import Job, Worker
from logkiln_server.store.arrival import Arrival, Outcome
from logkiln_server.store.store import Store

# Chunks on their way to the spool, each of which is copied a few times. Enough to keep a disk busy.
SPOOLING_CHUNKS = 4

Batch = list[tuple[Arrival, Spool]]


class Batcher:
    """One batch is open at a time. An idle worker takes it; while it is full, `submit` waits, and so do clients."""

    def __init__(self, store: Store, spool_folder: Path) -> None:
        self.spool_folder = spool_folder
        self.spooling = asyncio.Semaphore(SPOOLING_CHUNKS)
        self._store = store
        redactors = [store.redactor(profile) for profile in Profile]
        self._workers = [Worker(store.blobs, redactors) for _ in range(limits.WORKERS)]
        self._outcomes: dict[str, asyncio.Future[Outcome]] = {}
        self._open: Batch = []
        self._open_bytes = 0
        self._deadline = self._due = 0.0
        self._has_logs, self._full, self._taken = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._submitting, self._taking = asyncio.Lock(), asyncio.Lock()

    async def __aenter__(self) -> Self:
        await asyncio.gather(*(worker.start() for worker in self._workers))
        self._tasks = [asyncio.create_task(self._work(worker)) for worker in self._workers]
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        for worker in self._workers:
            worker.stop()

    async def submit(self, arrival: Arrival, content: Spool) -> asyncio.Future[Outcome]:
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

    async def _add(self, arrival: Arrival, content: Spool) -> None:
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
            outcomes: dict[str, Outcome] = {}
            try:
                await self._store_batch(worker, batch, outcomes)
            except Exception as failure:
                error = explain(failure)
                outcomes = {arrival.log.name: error for arrival, _ in batch} | outcomes
            for arrival, content in batch:
                content.discard()
                self._outcomes.pop(arrival.log.name).set_result(outcomes[arrival.log.name])

    async def _store_batch(self, worker: Worker, batch: Batch, outcomes: dict[str, Outcome]) -> None:
        """Fills in `outcomes` as they become known, so that a failure spoils only those still open."""
        outcomes |= await asyncio.to_thread(self._store.catalog.turned_down, [arrival for arrival, _ in batch])
        if wanted := [(arrival, content) for arrival, content in batch if arrival.log.name not in outcomes]:
            wanted.sort(key=lambda upload: upload[0].log.name)  # related logs compress better side by side
            jobs = [Job(arrival.log, content) for arrival, content in wanted]
            written, refused, redactions = await worker.pack(jobs)
            outcomes |= refused
            arrivals = [
                arrival._replace(redactions=redactions[arrival.log.name])
                for arrival, _ in wanted
                if arrival.log.name not in refused
            ]
            outcomes |= await asyncio.to_thread(self._store.publish, arrivals, written)
