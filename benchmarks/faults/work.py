"""What clients do to a server. Each method is one piece of work, and raises KilnError if it is cut short."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from queue import SimpleQueue
from random import Random
from threading import Event

import logkiln
from benchmarks.faults.model import PASSWORD, BrokenPromiseError, Model, Version
from logkiln.live.sender import Patience
from logkiln.remote.connection import Remote
from logkiln.storing.uploading import Upload, push
from logkiln_proto.v1 import logkiln_pb2 as pb

_REPLACED, _KEPT_NIGHTLY, _KEPT_OTHERS = 12, 8, 150
_LOGS_PER_LEAK = 10
_numbers = count()


@dataclass
class Call:
    """A request that a fault can land in."""

    kind: str
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None
    failed: bool = False


class Work:
    """One round's clients of one server."""

    def __init__(self, model: Model, address: str, token: str, spooled: dict[str, tuple[str, Version]]) -> None:
        self.calls: list[Call] = []
        self.over = Event()
        self.stalled = ExitStack()
        self._model, self._spooled, self._token = model, spooled, token
        self._remote = Remote(address, token)
        self._server = logkiln.Server(self._remote)

    def close(self) -> None:
        self.stalled.close()
        self._server.close()

    def upload(self, draw: Random) -> None:
        self._push("upload", {_name("kept"): _version(draw) for _ in range(draw.randint(1, 6))})

    def replacement(self, draw: Random) -> None:
        self._push("replacement", {f"replaced/{draw.randrange(_REPLACED)}": _version(draw) for _ in range(3)})

    def append(self, draw: Random) -> None:
        self._build(draw, pieces=draw.randint(4, 12))

    def sealing(self, draw: Random) -> None:
        self._build(draw, pieces=2)

    def compaction(self, draw: Random) -> None:
        self._push("upload", {_name("kept"): _version(draw) for _ in range(2)})
        with self._call("compaction"):
            if damaged := self._server.compact().damaged:
                raise BrokenPromiseError(f"compaction met {damaged} damaged logs")

    def purge(self, draw: Random) -> None:
        self._push("upload", {_name("kept"): _version(draw)})
        leaks = sorted({version.leak for version in self._model.certain().values() if not version.is_purged})
        leak = draw.choice(leaks[:-3] or leaks)
        with suppress(_StillArrivingError), self._call("purge"), self._model.purging(leak):
            if self._server.purge(leak).remaining:
                raise _StillArrivingError

    def retention(self, draw: Random) -> None:
        self._push("upload", {_name("nightly"): _version(draw) for _ in range(4)})
        with self._deleting(list(self._model.certain("nightly/"))[:-_KEPT_NIGHTLY]):
            self._server.expire(keep_last=_KEPT_NIGHTLY, name="nightly/*")
        kept = list(self._model.certain("kept/"))
        if surplus := draw.sample(kept, max(len(kept) - _KEPT_OTHERS, 0)):
            with self._deleting(surplus):
                self._server.rm(names=surplus)

    def desertion(self, draw: Random) -> None:
        """A client sends most of a log. Then it is cancelled, ends its stream, stalls or is killed."""
        name, version, requests = _name("deserted"), _version(draw), SimpleQueue[pb.PushRequest | None]()
        how = draw.choices(["cancel", "end", "stall", "kill"], [3, 3, 3, 1])[0]
        with self._call("desertion"):
            if how == "kill":
                self._kill_a_push(name, version)
                return
            begin = pb.PushStep.Begin(name=name, labels=version.labels)
            steps = [pb.PushStep(start=pb.PushStep.Start()), pb.PushStep(begin=begin), pb.PushStep(chunk=version.sent)]
            requests.put(pb.PushRequest(steps=steps))
            call = self._remote.start("Push", iter(requests.get, None))
            self.stalled.callback(requests.put, None)
            self.over.wait(draw.uniform(0.05, 0.3))
            if how == "cancel":
                call.cancel()
            elif how == "end":
                requests.put(None)
            self.stalled.callback(call.cancel)

    def send_spooled(self, draw: Random) -> None:
        """What earlier rounds' writers had to leave behind."""
        for name, (address, version) in list(self._spooled.items()):
            with self._call("sealing"):
                sent = self._server.send_spooled([name], meant_for=address)
            if sent.logs + sent.unchanged != 1:
                raise BrokenPromiseError(f"{name} is no longer spooled")
            self._model.acknowledge(name, version)
            del self._spooled[name]

    def _push(self, kind: str, versions: dict[str, Version]) -> None:
        """Names are in the order of their times, which retention goes by."""
        for name, version in versions.items():
            self._model.offer(name, version)
        uploads = [
            Upload(name, [version.sent], version.labels, next(_numbers), replace=kind == "replacement")
            for name, version in versions.items()
        ]
        with self._call(kind):
            for upload, outcome in push(self._remote, uploads):
                if isinstance(outcome, logkiln.KilnError):
                    raise outcome
                self._model.acknowledge(upload.name, versions[upload.name])

    def _build(self, draw: Random, pieces: int) -> None:
        name, version = _name("kept"), _version(draw, is_live=True)
        cuts = sorted(draw.sample(range(len(version.sent)), pieces - 1))
        self._model.offer(name, version)
        writer = self._server.writer(name, labels=version.labels)
        with self._call("append") as call:
            for start, end in zip([0, *cuts], [*cuts, None], strict=True):
                writer.write(version.sent[start:end])
                self.over.wait(draw.uniform(0.02, 0.2))
            call.failed = self.over.is_set()  # a writer outlives its calls, and does not tell of them
        version.has_ended = True
        try:
            with self._call("sealing"):
                writer.close(patience=Patience(3, 45))  # a worker is slow to start again on a busy machine
        finally:
            if writer.spooled:
                self._spooled[name] = self._server.address, version
        self._model.acknowledge(name, version)

    def _kill_a_push(self, name: str, version: Version) -> None:
        version.is_live, version.has_ended = True, False
        self._model.offer(name, version)
        labels = [f"--label={key}={value}" for key, value in version.labels.items()]
        command = [sys.executable, "-m", "logkiln", "push", "-", "--name", name, "-s", self._server.address, *labels]
        environment = {**os.environ, "LOGKILN_TOKEN": self._token, "LOGKILN_SPOOL": f"{os.environ['LOGKILN_SPOOL']}-2"}
        with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as client:
            try:
                assert client.stdin
                client.stdin.write(version.sent[:4000])
                while not self.over.wait(0.1) and not any(log.size for log in self._server.ls(name=name)):
                    pass
            finally:
                client.kill()

    @contextmanager
    def _deleting(self, names: list[str]) -> Iterator[None]:
        for name in names:
            self._model.offer(name, None)
        with self._call("retention"):
            yield
        for name in names:
            self._model.acknowledge(name, None)

    @contextmanager
    def _call(self, kind: str) -> Iterator[Call]:
        self.calls.append(call := Call(kind))
        try:
            yield call
        except logkiln.KilnError:
            call.failed = True
            raise
        finally:
            call.ended = time.monotonic()


class _StillArrivingError(Exception):
    """Then a purge says that traces remain, and promises nothing."""


def _name(folder: str) -> str:
    return f"{folder}/{next(_numbers):07}.log"


def _version(draw: Random, is_live: bool = False) -> Version:
    """Most are small. Some are long enough to wait in a file on the server."""
    number = next(_numbers)
    leak = b"marmalade-%07d-jam" % (number // (3 * _LOGS_PER_LEAK))
    lines = draw.choices([5, 100, 7000], [10, 10, 1])[0]
    steps = (b"step %d: compiled unit_%d.c in %d ms\n" % (n, draw.randrange(999), n * 7 % 90) for n in range(lines))
    text = b"the word is %s\npassword=%s\n%sbuild %d is done\n" % (leak, PASSWORD, b"".join(steps), number)
    return Version(text, leak, {"package": f"p{number % 7}"}, is_live, has_ended=not is_live)
