"""The real command, run in this process or in one of its own, and one set of logs in an archive and on a server."""

import io
import json
import logging
import os
import pty
import select
import subprocess
import sys
import tty
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import pytest

import logkiln
from logkiln.cli import run

SHELF = {
    "api/1.log": b"Collecting flask\ncopying a/x.py -> b/x.py\ncopying a/y.py -> b/y.py\nbuilt in 12 ms\n",
    "api/2.log": (
        b"Collecting flask\nerror: disk full\nretry 1\nretry 2\nERROR: errors again, error\n"
        b"copying a/z.py -> b/z.py\na.c 100% abc\n\ngave up"
    ),
    "empty.log": b"",
    "web/caf\u00e9 %d.log": b"caf\xc3\xa9 \xff\x00 ok\r\n\x1b[31mterror\x1b[m\x1b]0;title\x07\rover\n",
}


class Result(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def lines(self):
        return self.out.decode().splitlines()

    @property
    def objects(self):
        return [json.loads(line) for line in self.lines]

    def failed(self, status, *words):
        """Whether this is a one-line error with these words in it."""
        return self.status == status and self.err.count("\n") == 1 and all(str(word) in self.err for word in words)


@pytest.fixture
def cli(capfdbinary, monkeypatch, tmp_path):
    """Runs a command in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def call(*args, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capfdbinary.readouterr()
        with pytest.raises(SystemExit) as ended:
            run([str(arg) for arg in args])
        out, err = capfdbinary.readouterr()
        return Result(ended.value.code, out, err.decode())

    logging.disable(logging.INFO)  # whichever test comes first would be told that kernels are compiling
    yield call
    logging.disable(logging.NOTSET)


@pytest.fixture
def spawn(tmp_path):
    """Starts a command as a process, with pipes unless told otherwise."""
    processes = []

    def start(*args, **streams):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        processes.append(subprocess.Popen([sys.executable, "-m", "logkiln", *map(str, args)], cwd=tmp_path, **streams))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


class Terminal:
    def __init__(self, spawn, args):
        self._screen, device = pty.openpty()
        tty.setraw(device)
        self.process = spawn(*args, stdout=device, stderr=device)
        os.close(device)

    def shown_within(self, seconds):
        return os.read(self._screen, 65536) if select.select([self._screen], [], [], seconds)[0] else b""

    def rest(self):
        shown = b""
        with suppress(OSError):  # how Linux says that the command has ended
            while more := self.shown_within(60):
                shown += more
        os.close(self._screen)
        return shown


@pytest.fixture
def terminal(spawn, monkeypatch):
    """Starts a command that writes to a pseudo-terminal."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    return lambda *args: Terminal(spawn, args)


@pytest.fixture
def write(tmp_path):
    return lambda files, folder=tmp_path: _write(folder, files)


@pytest.fixture
def files_in():
    return lambda top: {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


class Shelf(NamedTuple):
    """The logs of SHELF. The first is from 1 March 2026, and each of the others a day later."""

    logs: dict
    folder: object
    archive: object


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    folder, archive = tmp_path_factory.mktemp("shelf"), tmp_path_factory.mktemp("archive") / "shelf.kiln"
    _write(folder, SHELF)
    for day, name in enumerate(SHELF, 1):
        os.utime(folder / name, (0, datetime(2026, 3, day, tzinfo=UTC).timestamp()))
    logkiln.pack(folder, archive, redact="none", labels={"set": "shelf"})
    return Shelf(SHELF, folder, archive)


@pytest.fixture(scope="session")
def shelf_server(shelf, raw_server):
    with logkiln.connect(raw_server.address, raw_server.token) as server:
        server.push(shelf.folder, labels={"set": "shelf"})
    return raw_server


@pytest.fixture(params=["archive", "server"])
def query(request, cli, shelf, monkeypatch):
    """Runs a reading command on the shelf's logs, once in an archive and once on a server."""
    if request.param == "archive":
        where = ["-a", shelf.archive]
    else:
        server = request.getfixturevalue("shelf_server")
        monkeypatch.setenv("LOGKILN_TOKEN", server.token)
        where = ["-s", server.address]
    return lambda command, *args: cli(command, *where, "--label", "set=shelf", *args)


def _write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
