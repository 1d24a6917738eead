"""Redaction's speed beside a secret scanner's, and its scores on planted cases.

    python -m benchmarks.redaction CORPUS [TOOLS]

CORPUS is a folder of logs, or of such sets, in which case `large` is timed. TOOLS holds plant.py and score.py.
Speeds are bytes over CPU time. The peers (PyPI: kingfisher-bin, detect-secrets) are used if they are on the PATH.
"""

import argparse
import importlib
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.corpus import files_in
from benchmarks.report import at_least, table, targets
from logkiln_core.encoding import to_text
from logkiln_core.redaction import Redactor

PEERS = {
    "kingfisher": ["scan", "--no-validate", "--no-update-check", "--git-history", "none", "--jobs", "1"],
    "detect-secrets": ["scan", "--no-verify", "--all-files"],
}
CARRIERS = ("piwheels", "travis", "actions", "windows")
SMALL_LOG = 5000
EACH, JOINED = "logkiln, log by log", "logkiln redact, all as one log"


def command_seconds(command: list[str], folder: Path | None = None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode not in (0, 200):  # Kingfisher's status when it has findings
        sys.exit(f"{command[0]} failed: {done.stderr.decode(errors='replace')[-500:]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def engine_seconds(logs: Iterable[bytes]) -> float:
    redactor, start = Redactor(), time.process_time()
    for log in logs:
        for _ in redactor.redact([log]):
            pass
    return time.process_time() - start


def report_speed(folder: Path) -> None:
    paths = files_in(folder)
    size = sum(path.stat().st_size for path in paths)
    print(f"{len(paths):,} logs, {size / 1e6:,.0f} MB")
    seconds = {EACH: engine_seconds(map(Path.read_bytes, paths))}
    with tempfile.NamedTemporaryFile() as joined:
        joined.writelines(map(Path.read_bytes, paths))
        joined.flush()
        seconds[JOINED] = command_seconds([sys.executable, "-m", "logkiln", "redact", joined.name])
    for peer, options in PEERS.items():
        if program := shutil.which(peer):
            seconds[peer] = command_seconds([program, *options, "."], folder)
            break
    else:
        print(f"No peer is installed: {', '.join(PEERS)}")
    ours = seconds[EACH]
    rows = [[name, f"{size / taken / 1e6:,.1f}", f"{taken / ours:,.1f}"] for name, taken in seconds.items()]
    table(["Program", "MB/s", "Time, relative"], rows)
    small = [path.read_bytes()[:SMALL_LOG] for path in paths]
    print(f"The first 5 kB of each log: {len(small) / engine_seconds(small):,.0f} logs a second\n")
    targets(*(at_least(name, size / seconds[name] / 1e6, 100, " MB/s") for name in (EACH, JOINED)))


def report_scores(corpus: Path, tools: Path, seeds: int) -> None:
    sys.path.insert(0, str(tools))
    sys.dont_write_bytecode = True
    plant, score = importlib.import_module("plant"), importlib.import_module("score")
    redactor, total, missed = Redactor(), Counter(), Counter()
    for folder in [corpus / name for name in CARRIERS if (corpus / name).is_dir()] or [corpus]:
        paths = files_in(folder)
        for seed in range(seeds):
            carrier = b"".join(to_text([paths[seed % len(paths)].read_bytes()])[1]).decode(errors="surrogateescape")
            log, key = plant.plant(carrier, seed)
            redacted = b"".join(redactor.redact([log.encode(errors="surrogateescape")]))
            for group, kind, passed in score.outcomes(key, redacted.decode(errors="surrogateescape")):
                total[group] += 1
                missed[group, kind] += not passed
    for group, label in score.LABELS.items():
        kinds = {kind: count for (within, kind), count in missed.items() if within == group and count}
        good = total[group] - sum(kinds.values())
        print(f"{label}: {good}/{total[group]} ({good / total[group]:.2%})", kinds or "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tools", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=10, help="planted logs for each set of carriers")
    args = parser.parse_args()
    report_speed(args.corpus / "large" if (args.corpus / "large").is_dir() else args.corpus)
    if args.tools:
        report_scores(args.corpus, args.tools, args.seeds)


if __name__ == "__main__":
    main()
