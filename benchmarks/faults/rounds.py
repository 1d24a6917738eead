"""Brings on one fault a round, at a random moment inside one kind of work."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random
from unittest.mock import patch

import logkiln
from benchmarks.faults.model import BrokenPromiseError, Model, Version
from benchmarks.faults.servers import Disk, Server, running
from benchmarks.faults.work import Call, Work

KINDS = "upload", "replacement", "append", "sealing", "compaction", "purge", "retention"
VICTIMS = {"server": 6, "worker": 2, "both": 2}  # with their odds
_UPKEEP = KINDS[4:]  # these take turns on the server, so only one is asked for at a time
_PATIENCE_SECONDS = 60


class Run:
    """The servers share one store. The seed fixes logs, victims and delays; the scheduler has a say in the rest."""

    def __init__(self, servers: Sequence[Server], seed: int) -> None:
        self.model = Model()
        self.aimed, self.landed, self.writing = Counter[str](), Counter[str](), Counter[str]()  # kills, by kind
        self.victims = Counter[str]()
        self.desertions = self.refusals = 0  # the latter on a full disk
        self._servers, self._seed, self._rounds = servers, seed, 0
        self._draw = Random(seed)
        self._spooled: dict[str, tuple[str, Version]] = {}
        self._seconds: dict[str, float] = {}  # how long each kind took last

    @contextmanager
    def started(self, scratch: Path) -> Iterator["Run"]:
        with patch.dict(os.environ, LOGKILN_SPOOL=str(scratch / "unsent")), running(self._servers):
            self.calm("upload", "upload", "replacement")
            yield self

    def missed(self) -> list[str]:
        """The kinds in which fewer kills landed than half of those aimed at them."""
        return [kind for kind, aimed in self.aimed.items() if 2 * self.landed[kind] < aimed]

    def kill(self, kind: str, victim: str | None = None) -> None:
        """Half of the kills come while the server writes a segment, which chance alone would seldom hit."""
        draw = self._next_draw()
        server, victim = draw.choice(self._servers), victim or draw.choices([*VICTIMS], [*VICTIMS.values()])[0]
        at_write = draw.random() < 0.5 and (server.data / "segments").is_dir()
        with self._working(server, [kind] if at_write else self._company(kind)) as (work, clients):
            self._aim(kind, work, clients[0], server if at_write else None)
            killed = server.kill(victim)
            work.over.set()
            was_writing = bool(server.pending())
            server.start()
        self.aimed[kind] += 1
        self.victims[victim] += 1
        self.desertions += sum(call.kind == "desertion" for call in work.calls)
        # A call that outlives a worker is retried unseen, so only its time tells that it was hit.
        hit = {call.kind for call in work.calls if _spans(call, killed) and (call.failed or victim == "worker")}
        self.landed.update(hit)
        self.writing[kind] += was_writing and at_write and kind in hit

    def fill(self, disk: Disk, kind: str, and_kill: bool) -> None:
        """The disk fills during work. Reading goes on, also after a restart; with space, so does everything."""
        draw, server = self._next_draw(), self._servers[0]
        try:
            with self._working(server, [kind, *{"upload", "replacement", "append"} - {kind}]) as (work, clients):
                self._aim(kind, work, clients[0], None)
                disk.fill(server, draw.choice([0, 0, 4096, 65536]))
                _wait(lambda: any(call.failed for call in work.calls), "nothing was refused on a full disk")
                self.refusals += sum(call.failed for call in work.calls)
                work.over.set()
                if and_kill:
                    server.kill()
                    disk.fill(server, 0)
                    server.start()
        finally:
            disk.free(server)
        self.calm("upload", "send_spooled", kind)

    def damage(self) -> int:
        """Spoil a byte of one segment, and return how many logs that cost. The model is of no use afterwards."""
        server = self._servers[0]
        self.calm("send_spooled", "compaction")
        self.calm("upload")
        server.kill()
        folder, pending = server.data / "segments", server.pending()
        newest = max(path for path in folder.glob("*.kiln") if f"{path.name}.pending" not in pending)
        data = bytearray(newest.read_bytes())
        data[len(data) // 2] ^= 0xFF
        newest.write_bytes(data)
        server.start()
        with logkiln.connect(server.address, server.token) as store, closing(self._work(server)) as work:
            damaged = store.verify().damaged
            if not damaged or not all(newest.name in reason for reason in damaged.values()):
                raise BrokenPromiseError(f"verify does not name {newest.name}: {damaged}")
            for _ in range(3):
                work.upload(self._draw)
            if not store.compact().logs or store.verify().damaged.keys() != damaged.keys():
                raise BrokenPromiseError("a damaged segment holds up compaction, or the damage has spread")
            sound = {name: version for name, version in self.model.certain().items() if name not in damaged}
            texts = {log.name: b"".join(chunks) for log, chunks in store.contents(names=list(sound))}
        if wrong := [name for name, version in sound.items() if texts.get(name) not in version.texts(True)]:
            raise BrokenPromiseError(f"logs of sound segments are changed: {wrong[:20]}")
        return len(damaged)

    def calm(self, *kinds: str) -> None:
        """Without a fault, all work must succeed."""
        with closing(self._work(self._servers[0])) as work:
            for kind in kinds:
                getattr(work, kind)(self._draw)
        self._check()

    def _next_draw(self) -> Random:
        self._rounds += 1
        self._draw = Random(f"{self._seed} {self._rounds}")
        return self._draw

    def _company(self, kind: str) -> list[str]:
        others = [*KINDS[:4], "desertion", "send_spooled", *[self._draw.choice(_UPKEEP)] * (kind not in _UPKEEP)]
        return [kind, *(other for other in others if other != kind and self._draw.random() < 0.7)]

    def _work(self, server: Server) -> Work:
        return Work(self.model, server.address, server.token, self._spooled)

    @contextmanager
    def _working(self, server: Server, kinds: list[str]) -> Iterator[tuple[Work, list[Future[None]]]]:
        """A client for each kind. Further servers get uploads and builds. The store is checked before stalls end."""
        with closing(self._work(server)) as work, closing(self._work(self._draw.choice(self._servers))) as beside:
            beside.over = work.over
            jobs = [(work, kind) for kind in kinds] + [(beside, kind) for kind in KINDS[:3:2] if len(self._servers) > 1]
            with ThreadPoolExecutor(len(jobs)) as threads:
                clients = [threads.submit(_repeat, *job, Random(self._draw.random())) for job in jobs]
                try:
                    yield work, clients
                finally:
                    work.over.set()
                    if wait(clients, _PATIENCE_SECONDS).not_done:
                        for each in self._servers:
                            each.kill()
                        raise BrokenPromiseError("a call hangs")
            for client in clients:
                client.result()
            self._seconds |= {
                call.kind: call.ended - call.began for call in work.calls if call.ended and not call.failed
            }
            self._check()

    def _aim(self, kind: str, work: Work, client: Future[None], writer: Server | None) -> None:
        """Return at a random moment in a call of this kind, or just as the `writer` has begun a segment in one."""

        def is_due(delay: float) -> bool:
            if client.done():
                client.result()
                raise BrokenPromiseError(f"{kind} failed before any fault")
            calls = [call for call in work.calls if call.kind == kind]
            if not calls or calls[-1].ended:
                return False
            if len(calls) > 1 and (ended := calls[-2].ended):
                delay = share * (ended - calls[-2].began)
            if writer and len(calls) <= attempt + 2:  # deleting need not write a segment
                return bool(writer.pending() - before) and len(calls) >= attempt
            return time.monotonic() - calls[-1].began >= delay

        share, jitter = self._draw.random(), self._draw.uniform(0, 0.004)
        attempt, before = self._draw.randint(1, 1 if kind in _UPKEEP else 3), writer.pending() if writer else set()
        _wait(lambda: is_due(share * self._seconds.get(kind, 0.5)), f"no {kind} came about")
        time.sleep(jitter if writer else 0)

    def _check(self) -> None:
        for server in self._servers:
            with logkiln.connect(server.address, server.token) as store:
                self.model.check(store)


def _repeat(work: Work, kind: str, draw: Random) -> None:
    """Any other error is the server's fault."""
    with suppress(logkiln.UnavailableError):
        while not work.over.is_set():
            getattr(work, kind)(draw)
            work.over.wait(draw.uniform(0.01, 0.1))


def _spans(call: Call, moment: float) -> bool:
    return call.began < moment < (call.ended or 0)


def _wait(condition: Callable[[], bool], otherwise: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BrokenPromiseError(otherwise)
        time.sleep(0.002)
