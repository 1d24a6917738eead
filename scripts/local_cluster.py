"""A short-lived Dask cluster on loopback, for the tests and the benchmarks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

# Dask serves HTTP even without a dashboard, and by default on every interface.
_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class LocalCluster:
    """Its processes work in `folder`, and print to `folder/output`."""

    def __init__(self, folder: Path, protocol: str = "tcp", variables: Mapping[str, str] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.address = folder, f"{protocol}://127.0.0.1:0"
        self._protocol = protocol
        self._environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(folder), **(variables or {})}
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start_scheduler(self) -> subprocess.Popen[bytes]:
        """On the same port each time."""
        (file := self.folder / "scheduler.json").unlink(missing_ok=True)
        process = self._start("scheduler", "--port", self.address.rpartition(":")[2], "--scheduler-file", str(file))
        while process.poll() is None:
            with suppress(FileNotFoundError, json.JSONDecodeError):
                self.address = json.loads(file.read_text())["address"]
                return process
            time.sleep(0.05)
        raise RuntimeError(f"the scheduler did not start:\n{self.output()}")

    def start_worker(self) -> subprocess.Popen[bytes]:
        """It has one thread, and is not restarted."""
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")

    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def kill(self) -> None:
        while self._processes:
            (process := self._processes.pop()).kill()
            process.wait()

    def _start(self, *args: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "dask", *args, "--protocol", self._protocol, *_LOOPBACK]
        with (self.folder / "output").open("ab") as out:
            process = subprocess.Popen(command, stdout=out, stderr=out, cwd=self.folder, env=self._environment)
        self._processes.append(process)
        return process
