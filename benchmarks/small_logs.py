"""The cost of each file, on many small logs cut from the main set."""

from pathlib import Path

from benchmarks.corpus import Corpus, LogSet
from benchmarks.measure import run
from benchmarks.report import at_least, megabytes, table, targets
from scripts.local_server import local_server

LOGS = 50_000
LOG_BYTES = 5000


def section(corpus: Corpus) -> None:
    with corpus.workspace() as work:
        count = _cut(corpus.main, logs := work / "logs")
        costs = {
            "gzip -6": run("gzip -6 -r -c {} > {}", logs, work / "gzip"),
            "pack": run("logkiln pack {} --redact none -o {}", logs, work / "exact"),
            "pack, redacted": run("logkiln pack {} -o {}", logs, work / "redacted"),
            "unpack": run("logkiln unpack -a {} -o {}", work / "exact", work / "unpacked"),
        }
        with local_server(work / "data", quiet=True) as server:
            costs["push, redacted"] = run("logkiln push {}", logs, server=server)
    print(f"{count:,} logs of about {LOG_BYTES // 1000} kB, cut from `{corpus.main.name}`.\n")
    gzip = costs["gzip -6"].seconds
    table(
        ["Command", "Seconds", "Logs a second", "Against gzip -6", "Peak MB"],
        [
            [name, f"{seconds:.2f}", f"{count / seconds:,.0f}", f"{gzip / seconds:.2f}x", megabytes(peak)]
            for name, (seconds, peak) in costs.items()
        ],
    )
    targets(*(at_least(name, count / costs[name].seconds, 3000, " logs/s") for name in ("pack", "pack, redacted")))


def _cut(logs: LogSet, folder: Path) -> int:
    with logs.solid.open("rb") as solid:
        for number in range(LOGS):
            if not (text := solid.read(LOG_BYTES) + solid.readline(LOG_BYTES)):
                return number
            path = folder / f"{number // 1000:02}" / f"{number:05}.log"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
    return LOGS
