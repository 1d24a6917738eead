"""Servers that can be killed and started again, and disks that can be filled."""

import os
import resource
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import psutil

from benchmarks.faults.model import BrokenPromiseError

COMMAND = sys.executable, "-m", "logkiln_server"
_START_SECONDS = 300  # the first start compiles the kernels
_DISK_BYTES = 48 << 20
# So that background work meets faults too.
_HASTY = {"LOGKILN_UPKEEP_COMPACT_AFTER": "1s", "LOGKILN_LIVE_ABANDON_SECONDS": "3"}


class Server:
    """Keeps its address across starts. It is given `--data` and `--listen` after its command."""

    def __init__(self, data: Path, transcript: Path, command: Sequence[str] = COMMAND) -> None:
        self.data, self.transcript = data, transcript
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self._command = [*command, "--data", str(data), "--listen", self.address]
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def token(self) -> str:
        return (self.data / "admin.token").read_text().strip()

    def start(self) -> None:
        if self._process:
            return
        with self.transcript.open("ab") as errors:
            self._process = subprocess.Popen(
                self._command, stdout=subprocess.PIPE, stderr=errors, env={**_HASTY, **os.environ}, process_group=0
            )
        out = self._process.stdout
        if not (out and select.select([out], [], [], _START_SECONDS)[0] and b"listening on" in out.readline()):
            raise BrokenPromiseError(f"the server did not start:\n{self.transcript.read_text()[-2000:]}")

    def processes(self) -> list[psutil.Process]:
        """Its own, and then its workers."""
        if not self._process:
            return []
        found = [psutil.Process(self._process.pid)]
        for child in found[0].children():
            with suppress(psutil.Error):
                found += [child] * ("--multiprocessing-fork" in child.cmdline())
        return found

    def kill(self, victim: str = "both") -> float:
        """Kill the "server", its "worker" processes, or "both". Return when."""
        workers = self.processes()[1:] if victim == "worker" else []
        moment = time.monotonic()
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        if victim != "worker" and self._process:
            with self._process, suppress(ProcessLookupError):
                (os.killpg if victim == "both" else os.kill)(self._process.pid, signal.SIGKILL)
            self._process = None
        return moment

    def pending(self) -> set[str]:
        """The segments that are being written or entered in the catalog, if they are in the data folder."""
        with suppress(FileNotFoundError):
            return {name for name in os.listdir(self.data / "segments") if name.endswith(".pending")}  # noqa: PTH208
        return set()


class Disk(Protocol):
    kind: str

    def fill(self, server: Server, spare: int) -> None: ...

    def free(self, server: Server) -> None: ...


class _Mounted:
    kind = "a tmpfs"

    def __init__(self, folder: Path) -> None:
        self._ballast = folder / "ballast"

    def fill(self, server: Server, spare: int) -> None:
        with self._ballast.open("ab", buffering=0) as ballast:
            with suppress(OSError):
                while True:
                    ballast.write(bytes(1 << 20))
            ballast.truncate(max(ballast.tell() - spare, 0))

    def free(self, server: Server) -> None:
        self._ballast.unlink(missing_ok=True)


class _Limited:
    kind = "RLIMIT_FSIZE"

    def fill(self, server: Server, spare: int) -> None:
        _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        for process in server.processes():
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (hard if spare < 0 else spare, hard))

    def free(self, server: Server) -> None:
        self.fill(server, -1)


@contextmanager
def small_disk(folder: Path) -> Iterator[Disk | None]:
    """None if this system can neither mount one nor limit another process's files."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={_DISK_BYTES}", "tmpfs", str(folder)]
    if sys.platform == "linux" and shutil.which("mount") and not subprocess.run(mount, capture_output=True).returncode:
        try:
            yield _Mounted(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
    else:
        yield _Limited() if hasattr(psutil.Process, "rlimit") else None


@contextmanager
def running(servers: Sequence[Server]) -> Iterator[None]:
    try:
        for server in servers:
            server.start()
        yield
    finally:
        for server in servers:
            server.kill()
