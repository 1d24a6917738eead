"""Grouping accuracy and time on a folder of Loghub CSV files, beside Drain3 with its defaults.

A line counts when its group holds exactly the lines that share its `EventId`, as labelled by the Loghub authors.
logkiln packs the `Content` column as a log, and answers as it does for `cat --json`. Packing is not timed.
"""

import csv
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.corpus import Corpus
from benchmarks.report import at_least, table, targets
from logkiln_core.archive.file import Archive, ArchiveWriter
from logkiln_core.profiles import Level
from logkiln_core.query.scan import records_of
from logkiln_core.query.templates import label_records
from logkiln_proto.v1 import logkiln_pb2 as pb

Grouper = Callable[[list[str]], tuple[Sequence[Hashable], float]]  # the group of each line, and CPU seconds


class Score(NamedTuple):
    accuracy: float
    seconds: float


def with_logkiln(lines: list[str]) -> tuple[Sequence[Hashable], float]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "log.kiln")
        with path.open("wb") as file, ArchiveWriter(file.write, Level.FAST) as writer:
            writer.add(pb.Log(name="log"), ["".join(f"{line}\n" for line in lines).encode()])
        started = time.process_time()
        archive = Archive(path)
        extents = list(archive.extents(pb.Filters()))
        label, groups = label_records(archive, extents), []
        for extent in extents:
            segment = archive.segment(extent.segment)
            groups += label(segment, records_of(segment, [extent]))[1]
        archive.close()
        return groups, time.process_time() - started


def with_drain(lines: list[str]) -> tuple[Sequence[Hashable], float]:
    from drain3.drain import Drain

    started, drain = time.process_time(), Drain()
    return [drain.add_log_message(line)[0].cluster_id for line in lines], time.process_time() - started


def accuracy(found: Sequence[Hashable], truth: Sequence[Hashable]) -> float:
    found_sizes, true_sizes = Counter(found), Counter(truth)
    pairs = Counter(zip(found, truth, strict=True))
    right = sum(size for (ours, true), size in pairs.items() if found_sizes[ours] == size == true_sizes[true])
    return right / len(truth)


def score(grouper: Grouper, path: Path) -> Score:
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        rows = list(csv.DictReader(file))
    lines = [row["Content"] for row in rows]
    grouper([*lines[:10], "warming up"])  # loading and compiling are not timed
    found, seconds = grouper(lines)
    return Score(accuracy(found, [row["EventId"] for row in rows]), seconds)


def section(corpus: Corpus) -> None:
    if not (logs := corpus.needed("loghub")):
        return
    paths = sorted(logs.folder.glob("*.csv"))
    groupers: dict[str, Grouper] = {"logkiln": with_logkiln}
    if find_spec("drain3"):
        groupers["Drain3"] = with_drain
    else:
        print("Install drain3 to compare with it.\n")
    scores = {path.stem: [score(grouper, path) for grouper in groupers.values()] for path in paths}
    scores["Mean"] = [Score(*map(mean, zip(*tool, strict=True))) for tool in zip(*scores.values(), strict=True)]
    table(
        ["System", *(f"{tool}, {what}" for tool in groupers for what in ("accuracy", "CPU ms"))],
        [
            [system, *(cell for each in row for cell in (f"{each.accuracy:.3f}", f"{each.seconds * 1000:.1f}"))]
            for system, row in scores.items()
        ],
    )
    targets(at_least("Mean grouping accuracy", scores["Mean"][0].accuracy, 0.90, ""))
