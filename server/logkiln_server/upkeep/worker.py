"""A process at low priority, so that upkeep takes only the time that uploads and queries leave."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from logkiln_core.errors import UnavailableError
from logkiln_server.failures import explain

T = TypeVar("T")


class Worker:
    """Starts on demand. One thread uses it; any may close it."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._pid = 0
        self._closed = False

    def __call__(self, function: Callable[..., T], *args: Any) -> T:
        try:
            if not self._pool:
                self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)
                self._pid = self._pool.submit(os.getpid).result()
            if not self._closed:
                return self._pool.submit(_run, function, *args).result()
        except BrokenProcessPool:
            pass
        self.rest()
        raise UnavailableError("the server is stopping, or its upkeep process failed for want of memory")

    def rest(self) -> None:
        """End the process, and with it all that its memory holds."""
        if self._pool:
            self._kill()
            self._pool.shutdown()
            self._pool = None

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _kill(self) -> None:
        for process in multiprocessing.active_children():
            if process.pid == self._pid:
                process.kill()


def _prepare() -> None:
    def die_with(server: multiprocessing.process.BaseProcess) -> None:
        server.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    threading.Thread(target=die_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _run(function: Callable[..., T], *args: Any) -> T:
    try:
        return function(*args)
    except Exception as failure:
        raise explain(failure) from None
