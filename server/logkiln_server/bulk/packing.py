"""Redacting and encoding batches of uploads on the cluster."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import zstandard

from logkiln_core.limits import CHUNK_BYTES, MIB
from logkiln_core.redaction import Redactor
from logkiln_core.redaction.rules.naming import meaning
from logkiln_server import limits
from logkiln_server.bulk.blobs import for_workers, have_arrived
from logkiln_server.bulk.cluster import Cluster, Kind
from logkiln_server.intake.backlog import BacklogFile
from logkiln_server.intake.worker import Content, Job, Packed, Worker, pack
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.store import Store

# A smaller batch is done here in the time that it would take to hand it over.
_LEAST_BYTES = MIB


class Packer:
    """Keeps one batch under way for each thread of the cluster."""

    def __init__(self, cluster: Cluster, store: Store) -> None:
        self._cluster, self._store = cluster, store
        self._busy = 0
        self._freed = asyncio.Event()

    async def reserve(self, contents: Sequence[Content]) -> bool:
        """Wait for a thread, unless the batch is better done here. A task is held in memory, so it must be small."""
        carried = sum(content.size for content in contents if not isinstance(content, BacklogFile))
        if carried > limits.BATCH_BYTES or sum(content.size for content in contents) < _LEAST_BYTES:
            return False
        while room := self._cluster.room:
            if self._busy < room:
                self._busy += 1
                return True
            self._freed.clear()
            with suppress(TimeoutError):  # workers come and go meanwhile
                await asyncio.wait_for(self._freed.wait(), 0.25)
        return False

    def release(self, _: object) -> None:
        self._busy -= 1
        self._freed.set()

    async def pack(self, local: Worker, jobs: list[Job]) -> Packed:
        blobs = self._store.blobs
        carried = await asyncio.to_thread(list, map(_portable, jobs))
        task = self._cluster.submit(Kind.PACK, _pack, for_workers(blobs), local.redactors, carried)
        packed = await asyncio.wrap_future(task)
        if packed is None or not await asyncio.to_thread(have_arrived, self._cluster, blobs, packed.written):
            return await local.pack(jobs)
        return packed


def _pack(blobs: Blobs, redactors: dict[int, Redactor], jobs: list[Job]) -> Packed:
    """Runs on a worker, which keeps no word of the logs, so a purge has nothing to clear there."""
    try:
        return pack(blobs, redactors, jobs)
    finally:
        meaning.cache_clear()


class _Carried:
    """An upload that travels in its task, since its spool is on the server's disk."""

    def __init__(self, content: Content) -> None:
        self.size = content.size
        self._compressed = zstandard.compress(b"".join(content.chunks()), 1)

    def chunks(self) -> Iterator[bytes]:
        return iter(partial(zstandard.ZstdDecompressor().stream_reader(self._compressed).read, CHUNK_BYTES), b"")

    def discard(self) -> None:
        self._compressed = b""


def _portable(job: Job) -> Job:
    return job if isinstance(job.content, BacklogFile) else Job(job.log, _Carried(job.content))
