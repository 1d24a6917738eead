"""Queries through a running server and on an archive, beside ripgrep over compressed files."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import logkiln
from benchmarks.corpus import Corpus, LogSet
from benchmarks.measure import PATH, median_run, median_time, run, timed
from benchmarks.report import Target, at_least, at_most, table, targets
from logkiln import Reader
from scripts.local_server import local_server

# A pattern, and how many times as fast as the pipeline it must be.
PATTERNS = {
    "Rare literal": ("Connection reset", 10),
    "Common literal": ("WARNING", 2),
    "Regex": (r"Tests run: \d+, Failures: [1-9]", 2),
}
_FOUND_OR_NOT = (0, 1)


class Timing(NamedTuple):
    cold: float
    warm: float
    results: int


def section(corpus: Corpus) -> None:
    if not shutil.which("rg", path=PATH):
        print("Skipped: install ripgrep to compare with it.\n")
        return
    print(f"On {corpus.main}, without redaction. Every tool delivers the matching lines.\n")
    with corpus.workspace() as work:
        wanted = _through_a_server(corpus.main, work) + _on_an_archive(corpus.main, work)
    targets(*wanted)


def _through_a_server(logs: LogSet, work: Path) -> list[Target]:
    run("zstd -9 --long=27 -T0 -q {} -o {}", logs.solid, work / "solid.zst")
    with local_server(work / "data", "--redact", "none", quiet=True):
        run("logkiln push {}", logs.folder)
    rows, wanted, pipelines = [], [], []

    def add(query: str, ours: Timing, peer: float, peer_results: str = "") -> None:
        times = (f"{seconds * 1000:,.1f}" for seconds in (peer, ours.cold, ours.warm))
        speeds = (f"{peer / seconds:.1f}x" for seconds in (ours.cold, ours.warm))
        rows.append([query, *times, *speeds, f"{ours.results:,}", peer_results])

    for kind, (pattern, factor) in PATTERNS.items():
        command = "zstd -dc {} | rg -a -n -e {} > {}"
        pipelines.append(peer := median_run(command, work / "solid.zst", pattern, work / "out", statuses=_FOUND_OR_NOT))
        ours = _query(work, lambda reader, pattern=pattern: sum(1 for _ in reader.grep(pattern)))
        add(f"{kind}: `{pattern}`", ours, peer, _lines_in(work / "out"))
        wanted.append(at_least(f"{kind}, warm, against the pipeline", peer / ours.warm, factor))
    templates = _query(work, lambda reader: sum(1 for _ in reader.templates()))
    add("`templates`, all of them", templates, min(pipelines))
    name = logs.typical.relative_to(logs.folder).as_posix()
    cat = _query(work, lambda reader: reader.cat(name).count(b"\n"))
    add("`cat` of the median log, beside `gzip -dc`", cat, median_run("gzip -dc {}", logs.gzipped / f"{name}.gz"))
    print("Through a server and the Python client, beside `zstd -dc | rg` on the solid file.", end=" ")
    print("Cold is the first query after the server starts.\n")
    table(["Query", "Peer ms", "Cold ms", "Warm ms", "Speed, cold", "Speed, warm", "Results", "Peer's results"], rows)
    return [
        *wanted,
        at_least("templates, warm, against the pipeline", min(pipelines) / templates.warm, 2),
        at_most("cat, cold", cat.cold * 1000, 100, " ms"),
        at_most("cat, warm", cat.warm * 1000, 10, " ms"),
    ]


def _query(work: Path, ask: Callable[[Reader], int]) -> Timing:
    with local_server(work / "data", "--redact", "none", quiet=True), logkiln.connect() as reader:
        list(reader.ls(limit=1))  # connects, and decodes nothing
        return Timing(timed(lambda: ask(reader)), median_time(lambda: ask(reader)), ask(reader))


def _on_an_archive(logs: LogSet, work: Path) -> list[Target]:
    run("logkiln pack {} --redact none -o {}", logs.folder, work / "logs.kiln")
    commands = {"rg -z -a -n -uu -e {} {} > {}": logs.gzipped, "logkiln grep -e {} -a {} > {}": work / "logs.kiln"}
    rows, wanted = [], []
    for kind, (pattern, _) in PATTERNS.items():
        (peer, peer_lines), (ours, lines) = (
            (median_run(line, pattern, data, work / "out", repeats=3, statuses=_FOUND_OR_NOT), _lines_in(work / "out"))
            for line, data in commands.items()
        )
        rows.append([kind, f"{peer:.2f}", f"{ours:.2f}", f"{peer / ours:.2f}x", lines, peer_lines])
        wanted.append(at_least(f"{kind}, on an archive, against rg -z", peer / ours, 1))
    print("The whole `logkiln grep` process on an archive, beside `rg -z` on gzipped files.\n")
    table(["Query", "rg -z, seconds", "logkiln, seconds", "Speed", "Results", "Peer's results"], rows)
    return wanted


def _lines_in(path: Path) -> str:
    return format(path.read_bytes().count(b"\n"), ",")
