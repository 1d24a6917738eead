"""How long the smallest jobs take, which is mostly the time to start."""

from benchmarks.corpus import Corpus
from benchmarks.measure import median_run, run
from benchmarks.report import at_most, table, targets
from scripts.local_server import local_server

REPEATS = 9

# A command, and the seconds that it may take. {0} is a small log and {1} an archive.
BUDGETS = {
    "--help": ("logkiln --help", 0.25),
    "ls, remote": ("logkiln ls", 0.4),
    "cat, remote": ("logkiln cat build.log", 0.4),
    "redact": ("logkiln redact {0}", 0.4),
    "pack": ("logkiln pack {0} --force -o {1}", 0.9),
}


def section(corpus: Corpus) -> None:
    print(f"Whole commands on one small log; the median of {REPEATS} runs.\n")
    with corpus.workspace() as work, local_server(work / "data", quiet=True):
        (log := work / "build.log").write_bytes(corpus.main.sample(8000))
        run("logkiln push {}", log)
        python = median_run("python -c pass", repeats=REPEATS)
        times = {name: median_run(line, log, work / "kiln", repeats=REPEATS) for name, (line, _) in BUDGETS.items()}
        first = run("NUMBA_CACHE_DIR={} logkiln pack {} --force -o {}", work / "cache", log, work / "kiln").seconds
    table(
        ["Command", "Seconds", "Against Python alone"],
        [[name, f"{time:.3f}", f"{time / python:.1f}x"] for name, time in ({"python -c pass": python} | times).items()],
    )
    targets(
        *(at_most(name, times[name], budget, " s") for name, (_, budget) in BUDGETS.items()),
        at_most("The first pack after installing, which compiles", first, 20, " s"),
    )
