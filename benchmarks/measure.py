"""Timing whole commands, and watching the memory of all their processes."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Container, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

import psutil

# This environment's programs come first, whether or not it is activated.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
_SLOW_SECONDS = 15
_SAMPLE_SECONDS = 0.05  # more often would take processor time from what is measured


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def run(command: str, *values: object, server: int | None = None, statuses: Container[int] = (0,)) -> Cost:
    """Run a shell command, with each `{}` replaced by a quoted value. The memory of a `server` process counts too."""
    line = command.format(*(shlex.quote(str(value)) for value in values))
    started = time.perf_counter()
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", line],
        env=os.environ | {"PATH": PATH},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    with peak_memory(*filter(None, [process.pid, server])) as peak:
        _, errors = process.communicate()
        seconds = time.perf_counter() - started
    if process.returncode not in statuses:
        sys.exit(f"{line}\nended with status {process.returncode}:\n{errors.decode(errors='replace')}")
    return Cost(seconds, peak.result())


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_time(work: Callable[[], object], repeats: int = 5) -> float:
    return median(timed(work) for _ in range(repeats))


def median_run(command: str, *values: object, repeats: int = 5, statuses: Container[int] = (0,)) -> float:
    return median(run(command, *values, statuses=statuses).seconds for _ in range(repeats))


def typical_run(reset: Callable[[], object], command: str, *values: object) -> Cost:
    """The median of three runs, or the only one of a slow command. `reset` comes before each, and is not timed."""
    costs: list[Cost] = []
    while len(costs) < 3 and not (costs and costs[0].seconds > _SLOW_SECONDS):
        reset()
        os.sync()  # or this run would pay for writing out what the one before has left
        costs.append(run(command, *values))
    return sorted(costs)[len(costs) // 2]


@contextmanager
def peak_memory(*pids: int) -> Iterator[Future[int]]:
    """The largest sum of resident sizes during the block, with children. A shared page counts for each process."""
    ended = Event()
    with ThreadPoolExecutor(1) as watcher:
        try:
            yield watcher.submit(_watch, list(map(psutil.Process, pids)), ended)
        finally:
            ended.set()


def _watch(roots: list[psutil.Process], ended: Event) -> int:
    peak = 0
    while True:
        with suppress(psutil.Error):  # a process ended meanwhile
            tree = [process for root in roots for process in (root, *root.children(recursive=True))]
            peak = max(peak, sum(process.memory_info().rss for process in tree))
        if ended.wait(_SAMPLE_SECONDS):
            return peak
