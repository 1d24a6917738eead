"""A server that stores lines and gives up on writers quickly, the real command, and Append calls made by hand."""

import os
import socket
import subprocess
import sys
import uuid

import pytest

import logkiln
from live.appending import Call, wait_until
from logkiln.remote.connection import Remote
from logkiln_core.archive import file as archive


@pytest.fixture(scope="session")
def hasty(tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "server.toml"
    config.write_text("[live]\nabandon_seconds = 2\nround_seconds = 0.04\n")
    return "--config", config


@pytest.fixture(scope="session")
def farm(start_shared_server, hasty):
    return start_shared_server(*hasty)


@pytest.fixture
def store(farm):
    with logkiln.connect(farm.address, farm.token) as connected:
        yield connected


@pytest.fixture
def name():
    return f"live/{uuid.uuid4().int % 10**9}.log"


@pytest.fixture
def until():
    return wait_until


@pytest.fixture
def command(farm, tmp_path):
    """Starts `logkiln ARGS` for a server, with pipes."""
    processes = []

    def start(verb, *args, to=farm, address=None, env=(), **streams):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        line = [sys.executable, "-m", "logkiln", verb, "-s", address or to.address, *map(str, args)]
        environment = os.environ | {"LOGKILN_TOKEN": to.token} | dict(env)
        processes.append(subprocess.Popen(line, cwd=tmp_path, env=environment, **streams))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def nowhere():
    """An address that refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def stored_text():
    """All the text in a server's segment files, in use or not."""

    def read(server):
        texts = []
        for path in (server.data / "segments").glob("*.kiln"):
            try:
                segments = archive.read_segments(path.read_bytes(), "")
            except (FileNotFoundError, logkiln.DamagedError):  # being deleted or written
                continue
            texts += [each.text(at).tobytes() for each in segments for at in range(len(each.index.entries))]
        return b"\n".join(texts)

    return read


@pytest.fixture
def append(farm, name):
    remote, calls, own = Remote(farm.address, farm.token), [], os.urandom(16)

    def start(writer=own, **opening):
        calls.append(Call(remote, **{"name": name, "writer": writer} | opening))
        return calls[-1]

    yield start
    for call in calls:
        call.drop()
    remote.close()
