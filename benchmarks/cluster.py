"""A store in S3 and PostgreSQL, on loopback, beside the embedded one, with the requests to S3 that each step makes."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import psutil
from prometheus_client.parser import text_string_to_metric_families

import logkiln
from benchmarks.corpus import Corpus, LogSet
from benchmarks.measure import timed
from benchmarks.report import table
from scripts.local_server import local_server

PATTERN = r"(?i)segmentation fault|undefined reference"
SMALL_LOGS = 20_000
_LEDGER_SECONDS = 6  # an upload's ledger follows within this long, and counts among its requests


class Step(NamedTuple):
    seconds: float
    cpu: float  # of the server and its workers
    requests: Counter[str]


def section(corpus: Corpus) -> None:
    import psycopg

    from scripts.services import running

    logs, small = corpus.main, _small_logs(corpus.new_path())
    os.environ["LOGKILN_UPKEEP_COMPACT"] = "false"
    with corpus.workspace() as work, running() as services:
        os.environ.update(services.environment)
        place = services.new_place()
        embedded = measure(logs, small, work / "embedded", (), Counter)
        shared = measure(logs, small, work / "shared", place.options, lambda: _requests(services.s3_metrics_port))
        with psycopg.connect(place.catalog) as connection:
            sizes = "SELECT sum(pg_total_relation_size(t)) FROM unnest('{logs,labels,extents}'::regclass[]) t"
            (catalog_bytes,) = connection.execute(f"SELECT ({sizes}) / count(*) FROM logs").fetchone()
            stored = connection.execute("SELECT sum(size), count(*) FROM segments WHERE level = 'best'").fetchone()
    del os.environ["LOGKILN_UPKEEP_COMPACT"]

    print(f"{logs}, standard redaction. Cold is after a restart, and includes loading the code that the step needs.\n")
    table(
        ["Step", "Embedded, s", "Shared, s", "Against embedded", "Shared, CPU s", "Requests to S3"],
        [
            [
                name,
                f"{embedded[name].seconds:.3f}",
                f"{step.seconds:.3f}",
                f"{step.seconds / embedded[name].seconds:.2f}x",
                f"{step.cpu:.2f}",
                ", ".join(f"{count} {kind}" for kind, count in sorted(step.requests.items())) or "none",
            ]
            for name, step in shared.items()
        ],
    )
    print(f"Compacted: {int(stored[0]):,} bytes in {stored[1]} segments, for {len(logs.files):,} logs.")
    print(f"PostgreSQL, with its indexes: {catalog_bytes:.0f} bytes for each log with two labels.\n")


def measure(
    logs: LogSet, small: Path, data: Path, options: tuple[str, ...], requests: Callable[[], Counter[str]]
) -> dict[str, Step]:
    steps: dict[str, Step] = {}
    name = logs.typical.relative_to(logs.folder).as_posix()

    @contextmanager
    def serving() -> Iterator[tuple[logkiln.Server, Callable[..., None]]]:
        with local_server(data, *options, quiet=True) as pid, logkiln.connect() as server:

            def step(title: str, work: Callable[[], object], settle: float = 0.1) -> None:
                before, cpu = requests(), _cpu(pid)
                seconds = timed(work)
                cpu = _cpu(pid) - cpu
                time.sleep(settle if options else 0)
                steps[title] = Step(seconds, cpu, requests() - before)

            yield server, step

    with serving() as (server, step):
        step("push, all", lambda: server.push(logs.folder), _LEDGER_SECONDS)
        step("push, one log", lambda: server.push(logs.typical, name="one more"), _LEDGER_SECONDS)
        step("compact", server.compact)
    with serving() as (server, step):
        for state in ("cold", "cached"):
            step(f"cat, one log, {state}", lambda: server.cat(name))
    with serving() as (server, step):
        for state in ("cold", "cached"):
            step(f"grep, all, {state}", lambda: list(server.grep(PATTERN)))
        labels = {"project": "image-tiles", "status": "passed"}
        step(f"push, {SMALL_LOGS:,} one-line logs", lambda: server.push(small, labels=labels), _LEDGER_SECONDS)
    return steps


def _small_logs(folder: Path) -> Path:
    (jobs := folder / "example-org/image-tiles/linux-x86_64").mkdir(parents=True)
    for number in range(SMALL_LOGS):
        (jobs / f"{number:08}.log").write_text(f"build {number} passed\n")
    return folder


def _cpu(pid: int) -> float:
    server = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children(recursive=True)))


def _requests(port: int) -> Counter[str]:
    """As the S3 server has counted them."""
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics")
    counts = Counter[str]()
    for family in text_string_to_metric_families(connection.getresponse().read().decode()):
        for sample in family.samples:
            if sample.name == "SeaweedFS_s3_request_total":
                counts[sample.labels["type"]] += int(sample.value)
    connection.close()
    return counts
