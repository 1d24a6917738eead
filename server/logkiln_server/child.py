"""A process that works for the server, and may be killed at any moment.

A ProcessPoolExecutor will not do: it waits for ever for the rest of a result whose sender has died.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from logkiln_core.errors import KilnError, UnavailableError
from logkiln_server import heap, limits
from logkiln_server.rpc.failures import explain

log = logging.getLogger(__name__)
T = TypeVar("T")


class Child:
    """Starts on demand, and first calls `prepare`. One thread uses it; any may close it."""

    def __init__(self, prepare: Callable[..., object], *args: Any) -> None:
        self._preparation = prepare, args
        self._process: BaseProcess | None = None
        self._closed = False

    def __call__(self, function: Callable[..., T], *args: Any) -> T:
        """The function must be safe to call again."""
        for _ in range(2):  # the process may have died while idle, through no fault of this work
            try:
                if not self._process and not self._closed:
                    self._start()
                if not self._closed:
                    return self._ask(function, args)
            except (EOFError, OSError):
                if not self._closed:
                    log.warning("a worker process ended unexpectedly")
            self.rest()
        raise UnavailableError("the server is stopping, or its worker process failed; it may be short of memory")

    def rest(self) -> None:
        """End the process, and with it all that its memory holds."""
        if process := self._process:
            self._process = None
            process.kill()
            process.join()
            self._pipe.close()

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
        self._pipe, theirs = context.Pipe()
        with theirs:  # with only the child holding it, its death ends the pipe
            process = context.Process(target=_serve, args=[theirs], daemon=True)
            process.start()
        self._process = process
        try:
            self._ask(*self._preparation)
        except KilnError:
            self.rest()
            raise

    def _ask(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        self._pipe.send((function, args))
        answer: T | KilnError = self._pipe.recv()
        if isinstance(answer, KilnError):
            raise answer
        return answer


def _serve(pipe: Connection) -> None:
    heap.share_among_threads()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the server decides when to stop
    threading.Thread(target=_die_with_server, daemon=True).start()
    try:
        while True:
            pipe.send(_answer(*pipe.recv()))
            if not pipe.poll(limits.IDLE_WORKER_SECONDS):
                heap.give_back()
    except (EOFError, OSError):
        return


def _answer(function: Callable[..., T], args: tuple[Any, ...]) -> T | KilnError:
    try:
        return function(*args)
    except Exception as failure:
        return explain(failure)


def _die_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
