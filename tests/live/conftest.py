"""A server that stores lines and gives up on writers quickly, the real command, and Append calls made by hand."""

import hashlib
import os
import queue
import socket
import subprocess
import sys
import time
import uuid

import pytest

import logkiln
from logkiln.remote.connection import Remote
from logkiln_core.archive import file as archive
from logkiln_proto.v1.live_pb2 import AppendRequest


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
    def wait(condition, seconds=20):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            try:
                if result := condition():
                    return result
            except (logkiln.NotFoundError, logkiln.UnavailableError):
                pass
            time.sleep(0.02)
        pytest.fail("the condition was never met")

    return wait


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


class Call:
    def __init__(self, remote, **opening):
        self._remote, self._requests = remote, queue.SimpleQueue()
        self._call = remote.start("Append", iter(self._requests.get, None))
        self._requests.put(AppendRequest(open=AppendRequest.Open(**opening)))
        self.first = self.answer()

    def answer(self):
        try:
            return next(response for response in self._call if response.WhichOneof("step"))
        except Exception as failure:
            raise self._remote.explain(failure) from None

    def send(self, offset, data):
        self._requests.put(AppendRequest(chunk=AppendRequest.Chunk(offset=offset, data=data)))

    def end(self, whole):
        self._requests.put(AppendRequest(end=AppendRequest.End(size=len(whole), sha256=hashlib.sha256(whole).digest())))
        return self.answer()

    def drop(self):
        self._call.cancel()
        self._requests.put(None)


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
