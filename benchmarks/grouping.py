"""Grouping accuracy and time on a folder of Loghub CSV files, beside Drain3 with its defaults.

A line counts when its group holds exactly the lines that share its `EventId`, as labelled by the Loghub authors.
"""

import argparse
import csv
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from logkiln_core.templates.grouping import group
from logkiln_core.templates.template import Texts, ids_of, templates_of


class Score(NamedTuple):
    accuracy: float
    seconds: float


def with_logkiln(lines: list[str]) -> Sequence[Hashable]:
    templates = templates_of(*Texts.of([line.encode() for line in lines]))
    ids, firsts, numbers = np.unique(ids_of(templates.strings()), return_index=True, return_inverse=True)
    return group(templates.take(firsts), ids).groups[numbers].tolist()


def with_drain(lines: list[str]) -> Sequence[Hashable]:
    from drain3.drain import Drain

    drain = Drain()
    return [drain.add_log_message(line)[0].cluster_id for line in lines]


def accuracy(found: Sequence[Hashable], truth: Sequence[Hashable]) -> float:
    found_sizes, true_sizes = Counter(found), Counter(truth)
    pairs = Counter(zip(found, truth, strict=True))
    return sum(size for (ours, true), size in pairs.items() if found_sizes[ours] == size == true_sizes[true]) / len(truth)


def score(grouper: Callable[[list[str]], Sequence[Hashable]], path: Path) -> Score:
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        rows = list(csv.DictReader(file))
    lines = [row["Content"] for row in rows]
    grouper(lines[:10])  # loading and compiling are not timed
    started = time.process_time()
    found = grouper(lines)
    seconds = time.process_time() - started
    return Score(accuracy(found, [row["EventId"] for row in rows]), seconds)


def run(folder: Path) -> dict[str, dict[str, Score]]:
    """The score of each tool on each system, and its mean. Drain3 is left out unless it is installed."""
    groupers = {"logkiln": with_logkiln} | ({"Drain3": with_drain} if find_spec("drain3") else {})
    results = {}
    for tool, grouper in groupers.items():
        scores = {path.stem: score(grouper, path) for path in sorted(folder.glob("*.csv"))}
        results[tool] = scores | {"mean": Score(*map(mean, zip(*scores.values(), strict=True)))}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files with the columns Content and EventId")
    folder = parser.parse_args().folder
    if not any(folder.glob("*.csv")):
        parser.error(f"no CSV files in {folder}")
    results = run(folder)
    print(f"{'':12}" + "".join(f"{tool:>10}{'CPU ms':>8}" for tool in results))
    for system in results["logkiln"]:
        scores = [by_system[system] for by_system in results.values()]
        print(f"{system:12}" + "".join(f"{each.accuracy:10.3f}{each.seconds * 1000:8.1f}" for each in scores))
    if "Drain3" not in results:
        print("Install drain3 to compare with it.")


if __name__ == "__main__":
    main()
