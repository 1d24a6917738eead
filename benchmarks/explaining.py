"""How often `why` shows the cause of a failure, and how much `diff` prints, each beside simpler ways.

The set `failures` has a `causes.json` with the text that explains each log, as labelled by the LogChunks authors.
Each folder of the set `breakages` holds a `pass.log` and a `fail.log`.
"""

import json
import re
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from posixpath import dirname
from statistics import mean, median
from typing import Any

from benchmarks.corpus import Corpus
from benchmarks.measure import run
from benchmarks.report import at_least, table, targets
from logkiln_core import query
from logkiln_core.archive.file import Archive
from logkiln_proto.v1 import logkiln_pb2 as pb

_COLOUR = re.compile(r"\x1b?\[[0-9;]*[mK]")  # the labels have lost the escape byte
_LINES = 30


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", _COLOUR.sub("", text))


def shows(cause: str, lines: Iterable[bytes]) -> bool:
    """Whether one of the cause's first three lines of at least 12 letters and digits is there."""
    wanted = [line for line in map(_letters, cause.splitlines()) if len(line) >= 12][:3]
    found = "\n".join(_letters(line.decode(errors="replace")) for line in lines)
    return any(line in found for line in wanted)


def held_out(names: Iterable[str]) -> set[str]:
    """Every second project. The weights and cues were chosen on the others."""
    return set(sorted(set(map(dirname, names)))[1::2])


def why_section(corpus: Corpus) -> None:
    _on_packed(corpus, "failures", failures)


def diff_section(corpus: Corpus) -> None:
    _on_packed(corpus, "breakages", breakages)


def _on_packed(corpus: Corpus, name: str, measure: Callable[[Path, Archive], None]) -> None:
    if logs := corpus.needed(name):
        run("logkiln pack {} --level fast -o {}", logs.folder, path := corpus.new_path())
        with closing(Archive(path)) as archive:
            measure(logs.folder, archive)


def failures(folder: Path, archive: Archive) -> None:
    causes: dict[str, str] = json.loads((folder / "causes.json").read_text())

    def why(name: str, among: list[str]) -> list[bytes]:
        (answer,) = query.run("Why", archive, pb.WhyRequest(name=name, filters=pb.Filters(names=among)))
        return [line.text for line in answer.lines]

    def last(name: str, pattern: bytes) -> list[bytes]:
        return list(filter(re.compile(pattern).search, (folder / name).read_bytes().split(b"\n")))[-_LINES:]

    ways: dict[str, Callable[[str], list[bytes]]] = {
        "why": lambda name: why(name, []),
        "why, on the log alone": lambda name: why(name, [name]),
        "The last 30 lines": lambda name: last(name, b""),
        "The last 30 that match error|fail": lambda name: last(name, b"(?i)error|fail"),
    }
    unseen, rows, shares = held_out(causes), [], {}
    for way, explain in ways.items():
        answers = {name: _timed(explain, name) for name in causes}
        hits = {name: shows(causes[name], lines) for name, (lines, _) in answers.items()}
        halves = ([hit for name, hit in hits.items() if (dirname(name) in unseen) == half] for half in (False, True))
        shares[way] = [100 * mean(part or [0]) for part in (list(hits.values()), *halves)]
        rows.append([way, *(f"{share:.1f}%" for share in shares[way]), *_times(answers.values())])
    table(["Cause shown", "All", "Tuning half", "Held-out half", "Median ms", "Most ms"], rows)
    targets(
        at_least("Cause shown", shares["why"][0], 80, "%"),
        at_least("Cause shown, held-out projects", shares["why"][2], 75, "%"),
    )


def breakages(folder: Path, archive: Archive) -> None:
    def ours(pair: str) -> int:
        request = pb.DiffRequest(good=f"{pair}/pass.log", bad=f"{pair}/fail.log")
        return sum(len(answer.changes) for answer in query.run("Diff", archive, request))

    def plain(pair: str) -> int:
        output = subprocess.run(["diff", "-a", "pass.log", "fail.log"], cwd=folder / pair, capture_output=True).stdout
        return len(re.findall(rb"(?m)^[<>]", output))

    pairs = [path.parent.name for path in sorted(folder.glob("*/fail.log"))]
    rows = []
    for way, compare in {"logkiln diff": ours, "diff": plain}.items():
        answers = [_timed(compare, pair) for pair in pairs]
        sizes = [size for size, _ in answers]
        rows.append([way, f"{median(sizes):,.0f}", f"{sum(sizes):,}", *_times(answers)])
    table([f"{len(pairs)} pairs", "Median lines", "All lines", "Median ms", "Most ms"], rows)


def _timed(work: Callable[[str], Any], name: str) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(name), time.perf_counter() - started


def _times(answers: Iterable[tuple[Any, float]]) -> list[str]:
    seconds = [each for _, each in answers]
    return [f"{1000 * figure:,.0f}" for figure in (median(seconds), max(seconds))]
