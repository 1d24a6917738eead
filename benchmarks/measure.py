"""Timing whole commands, and watching the memory of all their processes."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Container
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

import psutil

# This environment's programs come first, whether or not it is activated.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
_SAMPLE_SECONDS = 0.05  # more often would take processor time from what is measured


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def run(command: str, *values: object, server: int | None = None, statuses: Container[int] = (0,)) -> Cost:
    """Run a shell command, with each `{}` replaced by a quoted value. The memory of a `server` process counts too."""
    line = command.format(*(shlex.quote(str(value)) for value in values))
    ended = Event()
    with ThreadPoolExecutor(1) as watcher:
        started = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", line],
            env=os.environ | {"PATH": PATH},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        try:
            peak = watcher.submit(_peak_memory, [psutil.Process(pid) for pid in (process.pid, server) if pid], ended)
            _, errors = process.communicate()
            seconds = time.perf_counter() - started
        finally:
            ended.set()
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


def _peak_memory(roots: list[psutil.Process], ended: Event) -> int:
    """The largest sum of resident sizes. A page that processes share counts for each of them."""
    peak = 0
    while True:
        with suppress(psutil.Error):  # a process ended meanwhile
            tree = [process for root in roots for process in (root, *root.children(recursive=True))]
            peak = max(peak, sum(process.memory_info().rss for process in tree))
        if ended.wait(_SAMPLE_SECONDS):
            return peak
