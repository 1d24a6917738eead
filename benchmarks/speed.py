"""Time and peak memory of whole commands."""

from functools import partial
from pathlib import Path

from benchmarks.chart import draw
from benchmarks.corpus import Corpus, LogSet, size_of
from benchmarks.measure import Cost, run, typical_run
from benchmarks.report import at_least, megabytes, memory_target, table, targets
from logkiln import Level
from scripts.local_server import local_server

GZIP, XZ, GUNZIP, PUSH, UNPACK = "gzip -6", "xz -9, solid", "gzip -d", "push, redacted", "unpack"
DEFAULT, REDACTED = "pack default", "pack default, redacted"

# {0} is the folder, {1} the solid file and {2} the output.
COMMANDS = {
    GZIP: "gzip -6 -r -c {0} > {2}",
    "zstd -3": "zstd -3 -q -r -c {0} > {2}",
    "zstd -9 --long, solid": "zstd -9 --long=27 -T0 -q {1} -o {2}",
    XZ: "xz -9 -T1 -c {1} > {2}",
} | {
    f"pack {level}{note}": f"logkiln pack {{0}} --level {level} --redact {profile} -o {{2}}"
    for note, profile in {"": "none", ", redacted": "standard"}.items()
    for level in Level
}


def section(corpus: Corpus, chart: Path | None = None) -> None:
    logs = corpus.main
    print(f"Whole commands on {logs}. Memory is that of all their processes; for `push`, also the server's.\n")
    writing, stored = {}, {}
    with corpus.workspace() as work:
        for name, command in COMMANDS.items():
            clear = partial(run, "rm -f {}", work / name)
            writing[name] = typical_run(clear, command, logs.folder, logs.solid, work / name)
            stored[name] = size_of(work / name)
        with local_server(work / "data", quiet=True) as server:
            writing[PUSH] = run("logkiln push {}", logs.folder, server=server)
        stored[PUSH] = size_of(work / "data")
        gzipped, unpacked = work / "gzipped", work / "unpacked"
        copy = partial(run, "rm -rf {1} && cp -R {0} {1}", logs.gzipped, gzipped)
        clear = partial(run, "rm -rf {}", unpacked)
        reading = {
            GUNZIP: typical_run(copy, "gzip -d -k -r {}", gzipped),
            UNPACK: typical_run(clear, "logkiln unpack -a {} -o {}", work / DEFAULT, unpacked),
        }
        if not logs.equals(unpacked):
            raise SystemExit("The unpacked logs differ from the originals.")
    table(
        ["Storing", "Seconds", "MB/s", "Against gzip", "Peak MB", "Ratio"],
        [[name, *_row(logs, cost, writing[GZIP]), f"{logs.size / stored[name]:.1f}"] for name, cost in writing.items()],
    )
    table(
        ["Restoring", "Seconds", "MB/s", "Against gzip", "Peak MB"],
        [[name, *_row(logs, cost, reading[GUNZIP])] for name, cost in reading.items()],
    )
    if chart:
        points = {name: (logs.size / writing[name].seconds / 1e6, logs.size / stored[name]) for name in COMMANDS}
        draw(points, f"{logs.size / 1e6:,.0f} MB of build logs", chart)
    costs = writing | reading
    speeds = [("pack fast", GZIP, 2.5), (DEFAULT, GZIP, 1.5), ("pack best", XZ, 3)]
    speeds += [(REDACTED, GZIP, 1), (PUSH, GZIP, 0.6), (UNPACK, GUNZIP, 1)]
    targets(
        *(at_least(f"{ours} against {peer}", costs[peer].seconds / costs[ours].seconds, n) for ours, peer, n in speeds),
        *(memory_target(name, costs[name].peak_bytes) for name in (DEFAULT, REDACTED)),
    )


def _row(logs: LogSet, cost: Cost, peer: Cost) -> list[str]:
    speed = logs.size / cost.seconds / 1e6
    return [f"{cost.seconds:.2f}", f"{speed:,.1f}", f"{peer.seconds / cost.seconds:.2f}x", megabytes(cost.peak_bytes)]
