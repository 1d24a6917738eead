"""Import and search on a Dask cluster, with one single-thread worker and with two."""

import os
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import logkiln
from benchmarks.corpus import Corpus, LogSet
from benchmarks.measure import timed
from benchmarks.report import at_least, megabytes, table, targets
from scripts.local_cluster import LocalCluster
from scripts.local_server import local_server

REPEATS = 3
PATTERN = r"(?i)segmentation fault|undefined reference"


def section(corpus: Corpus) -> None:
    logs, seconds = corpus.main, {}
    for workers in (1, 2):
        with corpus.workspace() as work:
            seconds[workers] = measure(logs, workers, work)
    print(f"{logs}, standard redaction, the median of {REPEATS} runs. Each worker is held to a core of its own.\n")
    speedups = {task: seconds[1][task] / seconds[2][task] for task in seconds[1]}
    table(
        ["Work", "One worker, MB/s", "Two workers, MB/s", "Two against one"],
        [
            [task, *(megabytes(logs.size / seconds[workers][task]) for workers in (1, 2)), f"{speedup:.2f}x"]
            for task, speedup in speedups.items()
        ],
    )
    targets(at_least("Import by path, two workers against one", speedups["push --by-path"], 1.6))


def measure(logs: LogSet, workers: int, work: Path) -> dict[str, float]:
    from distributed import Client

    (config := work / "logkiln.toml").write_text("[upkeep]\ncompact = false\n")
    with LocalCluster(work / "dask") as cluster:
        cluster.start_scheduler()
        for core in range(workers):
            worker = cluster.start_worker()
            if sys.platform == "linux":  # the encoder has threads of its own, which would borrow the idle core
                cores = sorted(os.sched_getaffinity(0))
                os.sched_setaffinity(worker.pid, {cores[core % len(cores)]})
        with Client(cluster.address) as dask:
            dask.wait_for_workers(workers)
        options = "--config", str(config), "--scheduler", cluster.address, "--backlog", str(logs.folder)
        with local_server(work / "data", *options, quiet=True), logkiln.connect() as server:

            def push(by_path: bool) -> float:
                server.rm(all=True)
                return timed(partial(server.push, logs.folder, by_path=by_path))

            def grep() -> float:
                return timed(lambda: list(server.grep(PATTERN)))

            time.sleep(1)  # for the server to count the workers
            push(True), grep()  # each worker loads its kernels
            runs = {"push --by-path": partial(push, True), "push": partial(push, False), "grep": grep}
            return {task: median(run() for _ in range(REPEATS)) for task, run in runs.items()}
