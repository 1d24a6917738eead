"""The connection to a Dask scheduler, which may come and go."""

import asyncio
import logging
import operator
import pkgutil
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from enum import IntEnum
from typing import Any, TypeVar

import dask
from dask.task_spec import Task
from distributed import Client
from prometheus_client import Counter, Gauge

from logkiln_core.errors import KilnError
from logkiln_server.bulk import task

log = logging.getLogger(__name__)

T = TypeVar("T")

# How often the scheduler is asked for its workers, and how long it gets to answer before it counts as away.
_POLL_SECONDS = 0.5
_ANSWER_SECONDS = 10
# One fault usually fails many tasks, so it is logged once in this time.
_QUIET_SECONDS = 60

_THREADS = Gauge("logkiln_cluster_threads", "Worker threads of the Dask cluster; 0 while it is away.")
_TASKS = Counter("logkiln_cluster_tasks", "Tasks given to the Dask cluster.", ["kind", "outcome"])


class Kind(IntEnum):
    """The value is its priority."""

    REWRITE = 0
    PACK = 1
    SEARCH = 2


class Cluster:
    """Safe to use from several threads. Dask's client lives on a thread of its own."""

    def __init__(self, address: str) -> None:
        self.threads = 0  # of all workers
        self._address = address
        self._client: Any = None
        self._running: dict[Future[Any], Kind] = {}
        self._warned: dict[str, float] = {}
        self._closing = False
        self._has_tried = threading.Event()
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GiB"})  # a task holds its batch
        for name in ("distributed", "tornado"):  # what matters of their news is logged here, in the server's format
            logging.getLogger(name).handlers.clear()
            logging.getLogger(name).addHandler(logging.NullHandler())
            logging.getLogger(name).propagate = False
        self._loop = asyncio.new_event_loop()
        self._idle = self._loop.create_future()  # done while there are no workers
        threading.Thread(target=self._loop.run_forever, name="dask", daemon=True).start()
        self._watching = asyncio.run_coroutine_threadsafe(self._watch(), self._loop)
        self._has_tried.wait(2)

    @property
    def room(self) -> int:
        """Threads for work that somebody waits for. A rewrite can hold its thread for minutes."""
        return max(0, self.threads - list(self._running.values()).count(Kind.REWRITE))

    def submit(self, kind: Kind, function: Callable[..., T], *args: Any) -> Future[T | None]:
        """The result is None if the cluster could not give one. Cancelling the future cancels the task."""
        future = asyncio.run_coroutine_threadsafe(self._attempt(kind, function, args), self._loop)
        self._running[future] = kind
        future.add_done_callback(self._running.pop)
        return future

    def warn(self, reason: str) -> None:
        now = time.monotonic()
        self._warned = {known: when for known, when in self._warned.items() if now - when < _QUIET_SECONDS}
        if reason not in self._warned:
            self._warned[reason] = now
            log.warning("working without the Dask cluster: %s", reason, extra={"scheduler": self._address})

    def close(self) -> None:
        """Tasks under way end with None."""
        self._closing = True
        self._watching.cancel()
        with suppress(Exception):
            asyncio.run_coroutine_threadsafe(self._disconnect(), self._loop).result(2)

    async def _attempt(self, kind: Kind, function: Callable[..., T], args: tuple[Any, ...]) -> T | None:
        outcome = "cancelled"
        try:
            result: T = await self._run(kind, function, args)
            outcome = "done"
            return result
        except Exception as failure:
            outcome = "failed"
            if not self._closing:
                self.warn(_reason(failure))
            return None
        finally:
            _TASKS.labels(kind.name.lower(), outcome).inc()

    async def _run(self, kind: Kind, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        if not self.threads:
            raise KilnError("it has no workers, or is away")
        key, call = task.wrap(function, *args)
        # Dask logs the bytes of a task that it cannot unpickle, so this one names nothing that a worker could lack.
        perform = Task(None, pkgutil.resolve_name, f"{task.__name__}:{task.perform.__name__}")
        name = f"logkiln-{kind.name.lower()}-{uuid.uuid4().hex}"
        submitted = self._client.submit(operator.call, perform, task.RELEASE, call, key=name, priority=int(kind))
        result = asyncio.ensure_future(submitted)
        try:
            await asyncio.wait([result, self._idle], return_when=asyncio.FIRST_COMPLETED)
            if not result.done() or result.cancelled():
                raise KilnError("it has no workers, or is away")
            return task.unwrap(key, result.result())
        finally:
            result.cancel()
            submitted.release()

    async def _watch(self) -> None:
        while True:
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    if self._client is None:
                        self._client = _client(self._address)
                        await self._client
                    threads = sum((await self._client.nthreads()).values())
                if self._client.status != "running":
                    raise ConnectionError
                if not threads and (self.threads or not self._has_tried.is_set()):
                    self.warn("it has no workers")
                self._count(threads)
            except Exception as failure:
                cause = failure.__cause__ or failure
                self.warn(f"its scheduler cannot be reached ({str(cause).rpartition(': ')[2] or type(cause).__name__})")
                await self._disconnect()
            self._has_tried.set()
            await asyncio.sleep(_POLL_SECONDS)

    async def _disconnect(self) -> None:
        self._count(0)
        client, self._client = self._client, None
        if client is not None:
            with suppress(Exception):
                await asyncio.wait_for(client.close(), 1)

    def _count(self, threads: int) -> None:
        if threads and not self.threads:
            log.info("using the Dask cluster", extra={"scheduler": self._address, "threads": threads})
            self._idle = self._loop.create_future()
        elif not threads and not self._idle.done():
            self._idle.set_result(None)
        self.threads = threads
        _THREADS.set(threads)


def _client(address: str) -> Any:
    return Client(address, asynchronous=True, set_as_default=False, name="logkiln", timeout=_ANSWER_SECONDS // 2)  # type: ignore[no-untyped-call]


def _reason(failure: Exception) -> str:
    """Only these are sure not to quote a log."""
    if isinstance(failure, ImportError):
        return f"a worker cannot import {failure.name or 'logkiln'}"
    return str(failure) if isinstance(failure, KilnError) else f"a task failed ({type(failure).__name__})"
