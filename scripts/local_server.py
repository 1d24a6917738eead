"""A short-lived server on a free loopback port, for the demo and the benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logkiln_core.locations import recorded_address


@contextmanager
def local_server(data: Path, *options: str, quiet: bool = False) -> Iterator[int]:
    """Gives its process id. It becomes the default server of this process and its children."""
    for name in ("LOGKILN_SERVER", "LOGKILN_TOKEN"):
        os.environ.pop(name, None)
    os.environ["LOGKILN_DATA"] = str(data)
    command = [sys.executable, "-m", "logkiln_server", "--listen", "127.0.0.1:0", "--log-format", "text", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL if quiet else None) as server:
        try:
            while not recorded_address(data):
                if server.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.05)
            yield server.pid
        finally:
            server.terminate()
