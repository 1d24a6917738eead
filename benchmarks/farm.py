"""A server under a build farm's load: builders, followers, clients that stall, and a million logs in the catalog."""

import multiprocessing
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, cycle, islice
from statistics import median, quantiles
from threading import Barrier, Event

import logkiln
from benchmarks.corpus import Corpus, LogSet
from benchmarks.measure import peak_memory, timed
from benchmarks.report import at_least, at_most, megabytes, table, targets
from logkiln.remote.connection import Remote
from logkiln.storing.uploading import Upload, push
from logkiln_proto.v1 import logkiln_pb2 as pb
from scripts.local_server import local_server

BUILDERS, LOG_BYTES, BUILD_SECONDS = 64, 50_000, 20
FOLLOWERS, LINE_SECONDS, LISTINGS = 200, 0.2, 100
STALLED_CLIENTS, STALLED_BYTES = 500, 3_000_000
CATALOG_LOGS, PACKAGES, FIRST_TIME = 1_000_000, 20_000, 1_700_000_000
PAGE_LOGS, REPEATS = 100, 9


def section(corpus: Corpus) -> None:
    with corpus.workspace() as work, local_server(work / "data", quiet=True) as server:
        peaks: dict[str, int] = {}

        def watched(stage: str, work: Callable[[], object]) -> float:
            with peak_memory(server) as peak:
                seconds = timed(work)
            peaks[stage] = peak.result()
            return seconds

        waits: list[float] = []
        lags: list[float] = []
        queries: dict[str, list[float]] = {}
        building = watched(f"{BUILDERS} builders", partial(build, _texts(corpus.main), waits))
        listing = f"ls, beside {FOLLOWERS} followers"
        watched(f"{FOLLOWERS} followers", lambda: queries.update({listing: follow(lags)}))
        watched(f"{STALLED_CLIENTS} clients stalled in mid-log", stall)
        filling = watched(f"Importing {CATALOG_LOGS:,} logs", fill)
        watched("Queries", lambda: queries.update(query(corpus.main)))

    print(f"{BUILDERS} builders send logs of {LOG_BYTES // 1000} kB from `{corpus.main.name}`, one at a time.\n")
    rate = len(waits) / building
    table(
        ["Load", "Logs a second", "Median wait, ms", "99th percentile, ms"],
        [
            ["Builders", f"{rate:,.0f}", _ms(median(waits)), _ms(quantiles(waits, n=100)[-1])],
            [
                f"Live lines, to {FOLLOWERS} followers",
                "",
                _ms(median(lags)),
                _ms(quantiles(lags, n=100)[-1]),
            ],
            ["Import of one-line logs", f"{CATALOG_LOGS / filling:,.0f}", "", ""],
        ],
    )
    print(f"Calls on an open connection, each with other arguments. A page is {PAGE_LOGS} logs.\n")
    table(["Query", "Median, ms", "Slowest, ms"], [[name, _ms(median(t)), _ms(max(t))] for name, t in queries.items()])
    table(["Server, all processes", "Peak MB"], [[stage, megabytes(peak)] for stage, peak in peaks.items()])
    targets(
        at_least(f"{BUILDERS} builders", rate, 200, " logs/s"),
        *(at_most(name, median(times) * 1000, 50, " ms") for name, times in queries.items()),
        at_most("Peak memory, server", max(peaks.values()) / 1e6, 2000, " MB"),
    )


def build(texts: list[bytes], waits: list[float]) -> None:
    """Each builder has a connection of its own, and makes one call for each log."""
    numbers, deadline = count(), time.monotonic() + BUILD_SECONDS

    def builder(_: int) -> None:
        with closing(Remote()) as remote:
            while time.monotonic() < deadline:
                number = next(numbers)
                upload = Upload(f"builds/{number:07}.log", [texts[number % len(texts)]], {"package": f"b{number % 97}"})
                waits.append(timed(partial(_store, remote, iter([upload]))))

    with ThreadPoolExecutor(BUILDERS) as threads:
        list(threads.map(builder, range(BUILDERS)))


def follow(lags: list[float]) -> list[float]:
    """Each builder writes five lines a second to a live log. Another process times `ls`, clear of these threads."""
    names = [f"live/{number:02}.log" for number in range(BUILDERS)]
    with ExitStack() as stack:
        lister = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        server = stack.enter_context(logkiln.connect())
        threads = stack.enter_context(ThreadPoolExecutor(FOLLOWERS + BUILDERS))
        writers = [stack.enter_context(server.writer(name)) for name in names]
        for writer in writers:
            writer.write("started\n")
        while sum(log.records for log in server.ls(name="live/*")) < BUILDERS:
            time.sleep(0.1)
        attached = Barrier(FOLLOWERS + 1, timeout=60)

        def follower(name: str) -> list[float]:
            with logkiln.connect() as own:
                chunks = own.follow(name)
                next(chunks)
                attached.wait()
                return [time.time() - float(line.split()[-1]) for chunk in chunks for line in chunk.splitlines()]

        followers = [threads.submit(follower, name) for name in islice(cycle(names), FOLLOWERS)]
        attached.wait()
        listings, lines = lister.submit(_time_listings), 0
        while not listings.done():
            lines += 1
            for writer in writers:
                writer.write(f"copying /home/builder/src/unit_{lines}.py -> build/lib at {time.time()}\n")
            time.sleep(LINE_SECONDS)
        list(threads.map(lambda writer: writer.close(), writers))
        for each in followers:
            if len(each.result()) != lines:
                raise SystemExit(f"A follower got {len(each.result())} of {lines} lines.")
            lags += each.result()
        return listings.result()


def _time_listings() -> list[float]:
    with logkiln.connect() as server:
        list(server.ls(limit=1))  # connects
        times = []
        for _ in range(LISTINGS):
            time.sleep(0.05)
            times.append(timed(lambda: list(server.ls(limit=PAGE_LOGS))))
        return times


def stall() -> None:
    """Clients send the start of a log and fall silent. Another must still be served."""
    steps = [
        pb.PushStep(start=pb.PushStep.Start()),
        pb.PushStep(begin=pb.PushStep.Begin(name="stalled.log")),
        *[pb.PushStep(chunk=b"waiting\n" * (STALLED_BYTES // 24))] * 3,
    ]
    released = Event()

    def requests(sent: Event) -> Iterator[pb.PushRequest]:
        yield from (pb.PushRequest(steps=[step]) for step in steps)
        sent.set()
        released.wait()

    with ExitStack() as stack:
        stack.callback(released.set)
        sent = [Event() for _ in range(STALLED_CLIENTS)]
        for event in sent:
            stack.callback(stack.enter_context(closing(Remote())).start("Push", requests(event)).cancel)
        if not all(event.wait(120) for event in sent):
            raise SystemExit("The server did not take the stalling clients' chunks.")
        _store(stack.enter_context(closing(Remote())), iter([Upload("beside-the-stalled.log", [b"done\n"])]))
        time.sleep(2)


def fill() -> None:
    """Laid out as piwheels' are: numbered in the order of their times, with a package and a status."""

    def upload(number: int) -> Upload:
        labels = {"package": f"p{number * 7919 % PACKAGES}", "status": "passed" if number % 7 else "failed"}
        return Upload(_name(number), [b"build %d took %d s\n" % (number, number % 600)], labels, _time(number))

    with closing(Remote()) as remote:
        _store(remote, map(upload, range(CATALOG_LOGS)))


def query(logs: LogSet) -> dict[str, list[float]]:
    choose = random.Random(1).randrange
    with logkiln.connect() as server:
        server.push(logs.folder)
        names = [str(file.relative_to(logs.folder)) for file in logs.files]
        built = [log.name for log in server.ls(name="builds/*")]

        def page(**filters: object) -> None:
            if not list(server.ls(limit=PAGE_LOGS, **filters)):
                raise SystemExit(f"No log was listed for {filters}.")

        def since(share: int) -> int:
            return _time(CATALOG_LOGS - CATALOG_LOGS // share - choose(100))

        calls: dict[str, Callable[[], object]] = {
            "cat, a one-line log": lambda: server.cat(_name(choose(CATALOG_LOGS))),
            "cat, a builder's log": lambda: server.cat(built[choose(len(built))]),
            f"cat, a log of `{logs.name}`": lambda: server.cat(names[choose(len(names))]),
            "ls, a rare label": lambda: page(labels={"package": f"p{choose(PACKAGES)}"}),
            "ls, a common label": lambda: page(labels={"status": "failed"}, after=_name(choose(CATALOG_LOGS // 2))),
            "ls, both labels": lambda: page(labels={"package": f"p{choose(PACKAGES)}", "status": "passed"}),
            "ls, a folder": lambda: page(name=_name(choose(CATALOG_LOGS))[:10] + "*"),
            "ls, a name's end": lambda: page(name=f"*{choose(100):02}.txt"),
            "ls, the newest 0.1%": lambda: page(since=since(1000)),
            "ls, the newest 2%": lambda: page(since=since(50)),
            "ls, the newest half": lambda: page(since=since(2)),
            "ls, failed among the newest 2%": lambda: page(since=since(50), labels={"status": "failed"}),
        }
        return {name: [timed(call) for _ in range(REPEATS)] for name, call in calls.items()}


def _texts(logs: LogSet) -> list[bytes]:
    """Pieces from all over the set."""
    with logs.solid.open("rb") as solid:
        pieces = []
        for start in range(0, max(logs.size - LOG_BYTES, 1), max(logs.size // 1000, LOG_BYTES)):
            solid.seek(start)
            pieces.append((text := solid.read(LOG_BYTES)) * (LOG_BYTES // len(text)))
        return pieces


def _store(remote: Remote, uploads: Iterator[Upload]) -> None:
    for upload, outcome in push(remote, uploads):
        if outcome is not True:
            raise SystemExit(f"{upload.name} was not stored: {outcome}")


def _name(number: int) -> str:
    digits = f"{number:012}"
    return f"{digits[:4]}/{digits[4:8]}/{digits[8:]}.txt"


def _time(number: int) -> int:
    return FIRST_TIME + 30 * number


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.1f}"
