"""Raw size over stored size, without redaction."""

import json
import shutil
from pathlib import Path
from statistics import geometric_mean

from benchmarks.corpus import Corpus, LogSet, size_of
from benchmarks.measure import PATH, run
from benchmarks.report import at_least, at_most, table, targets
from logkiln import Level

XZ = "xz -9, solid"
SMALL_LOG_BYTES = 8000

# {0} is the folder, {1} the solid file and {2} the output.
COMMANDS = {
    "gzip -6": "gzip -6 -n -r -c {0} > {2}",
    "zstd -3": "zstd -3 -q -r -c {0} > {2}",
    "zstd -19 --long, solid": "zstd -19 --long=27 -T0 -q {1} -o {2}",
    XZ: "xz -9 -T1 -c {1} > {2}",
} | {level.value: f"logkiln pack {{0}} --redact none --level {level} -o {{2}}" for level in Level}


def section(corpus: Corpus) -> None:
    ratios = {logs.name: _ratios(logs, corpus) for logs in corpus.ratio_sets}
    tools = list(next(iter(ratios.values())))
    means = {tool: geometric_mean(row[tool] for row in ratios.values()) for tool in tools}
    print(f"{__doc__} gzip and zstd -3 compress each file by itself.\n")
    if not _has_clp():
        print("Install yscope-clp-core to compare with clp-s as well.\n")
    table(
        ["Set", *tools, "default / xz", "best / xz"],
        [
            [name, *(f"{row[tool]:.1f}" for tool in tools), *(f"{row[t] / row[XZ]:.2f}" for t in ("default", "best"))]
            for name, row in (ratios | {"Geometric mean": means}).items()
        ],
    )
    small = {logs.name: _small_log(logs, corpus) for logs in corpus.ratio_sets}
    table(
        ["One 8 kB log from", "gzip -9, bytes", "logkiln, bytes", "logkiln / gzip"],
        [[name, f"{gzip:,}", f"{ours:,}", f"{ours / gzip:.2f}"] for name, (gzip, ours) in small.items()],
    )
    targets(
        at_least("best against xz, geometric mean", means["best"] / means[XZ], 1.40),
        at_least("best against xz, worst set", min(row["best"] / row[XZ] for row in ratios.values()), 1.02),
        at_least("default against xz, geometric mean", means["default"] / means[XZ], 1.10),
        at_most("One 8 kB log against gzip -9, worst set", max(ours / gzip for gzip, ours in small.values()), 1),
    )


def _ratios(logs: LogSet, corpus: Corpus) -> dict[str, float]:
    ratios = {}
    with corpus.workspace() as work:
        if _has_clp():
            _wrap_in_json(logs, work / "lines.jsonl")
            for level in (3, 19):
                run("clp-s c --compression-level {} {} {}", level, work / f"clp-{level}", work / "lines.jsonl")
                ratios[f"clp-s {level}"] = logs.size / size_of(work / f"clp-{level}")
        for tool, command in COMMANDS.items():
            run(command, logs.folder, logs.solid, work / tool)
            ratios[tool] = logs.size / size_of(work / tool)
    return ratios


def _small_log(logs: LogSet, corpus: Corpus) -> tuple[int, int]:
    with corpus.workspace() as work:
        (log := work / "build.log").write_bytes(logs.sample(SMALL_LOG_BYTES))
        run("gzip -9 -k {0} && logkiln pack {0} --redact none -o {1}", log, work / "build.kiln")
        return size_of(work / "build.log.gz"), size_of(work / "build.kiln")


def _has_clp() -> bool:
    return shutil.which("clp-s", path=PATH) is not None


def _wrap_in_json(logs: LogSet, path: Path) -> None:
    """clp-s reads only JSON, so it gets each line as an object."""
    with logs.solid.open(encoding="utf-8", errors="replace", newline="\n") as lines, path.open("w") as wrapped:
        wrapped.writelines(json.dumps({"message": line.removesuffix("\n")}) + "\n" for line in lines)
