"""A process that redacts a batch, encodes it and writes its blobs. Redaction holds the GIL, so threads will not do."""

import asyncio
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

from logkiln_core import ingest
from logkiln_core.archive import packing
from logkiln_core.errors import KilnError
from logkiln_core.profiles import Level
from logkiln_core.redaction import Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.child import Child
from logkiln_server.intake.backlog import BacklogFile
from logkiln_server.store.arrival import Written
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.writing import new_segments


class Content(Protocol):
    """Unredacted, and picklable."""

    @property
    def size(self) -> int: ...

    def chunks(self) -> Iterator[bytes]: ...

    def discard(self) -> None: ...


class Job(NamedTuple):
    log: pb.Log
    content: Content


class Packed(NamedTuple):
    written: list[Written]
    refused: dict[str, KilnError]  # by name, why some logs are not in those segments
    redactions: dict[str, Counter[str]]  # by name
    read: dict[str, tuple[bytes, int]]  # by name, the digest and length of each backlog file


class Worker:
    """The server's end of one process."""

    def __init__(self, blobs: Blobs, redactors: list[Redactor]) -> None:
        self._blobs = blobs
        self.redactors = {redactor.profile.rank: redactor for redactor in redactors}
        self._child = Child(_prepare, self.redactors)
        self._thread = ThreadPoolExecutor(1, "worker")

    async def start(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._child, os.getpid))

    def stop(self) -> None:
        """No receipt was given for work still under way, so it can be dropped."""
        self._child.close()
        self._thread.shutdown(cancel_futures=True)
        self._child.rest()

    async def pack(self, jobs: list[Job]) -> Packed:
        return await asyncio.wrap_future(self._thread.submit(self._child, _pack, self._blobs, jobs))


# The rest runs in the worker process.

_redactors: dict[int, Redactor] = {}


def _prepare(redactors: dict[int, Redactor]) -> None:
    _redactors.update(redactors)
    packing.load_encoder()


def _pack(blobs: Blobs, jobs: list[Job]) -> Packed:
    return pack(blobs, _redactors, jobs)


def pack(blobs: Blobs, redactors: dict[int, Redactor], jobs: list[Job]) -> Packed:
    """`redactors` are by profile."""
    refused: dict[str, KilnError] = {}
    redactions = {job.log.name: Counter[str]() for job in jobs}
    with new_segments(blobs, Level.FAST) as (writer, written):
        for log, content in jobs:
            try:
                writer.add(log, ingest.redacted(log, content.chunks(), redactors[log.profile], redactions[log.name]))
            except KilnError as error:
                refused[log.name] = error
    read = {log.name: content.read for log, content in jobs if isinstance(content, BacklogFile)}
    return Packed(written, refused, redactions, read)
