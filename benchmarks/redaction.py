"""Redaction's speed beside a secret scanner's, as bytes over CPU time."""

import resource
import shutil
import time
from pathlib import Path

from benchmarks.corpus import Corpus
from benchmarks.measure import PATH, run
from benchmarks.report import at_least, table, targets
from logkiln_core.profiles import Profile
from logkiln_core.redaction import Redactor

KINGFISHER = "kingfisher scan --no-validate --no-update-check --git-history none --jobs 1 {}"
EACH, JOINED = "logkiln, log by log", "logkiln redact, all as one log"


def section(corpus: Corpus) -> None:
    logs = corpus.main
    seconds = {
        EACH: _engine_seconds(logs.files, Profile.STANDARD),
        JOINED: _command_seconds("logkiln redact {}", logs.solid),
        "logkiln, log by log, strict": _engine_seconds(logs.files, Profile.STRICT),
    }
    print(f"Bytes over CPU time on {logs}. Kingfisher only finds secrets.\n")
    if shutil.which("kingfisher", path=PATH):
        seconds["Kingfisher"] = _command_seconds(KINGFISHER, logs.folder, statuses=(0, 200))  # 200: it has findings
    else:
        print("Install kingfisher-bin to compare with it.\n")
    speeds = {name: logs.size / taken / 1e6 for name, taken in seconds.items()}
    rows = [[name, f"{speeds[name]:,.1f}", f"{taken / seconds[EACH]:,.1f}"] for name, taken in seconds.items()]
    table(["Program", "MB/s", "Time, relative"], rows)
    targets(*(at_least(name, speeds[name], 100, " MB/s") for name in (EACH, JOINED)))


def _command_seconds(command: str, path: Path, statuses: tuple[int, ...] = (0,)) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, path, statuses=statuses)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _engine_seconds(files: list[Path], profile: Profile) -> float:
    redactor, started = Redactor(profile), time.process_time()
    for file in files:
        for _ in redactor.redact([file.read_bytes()]):
            pass
    return time.process_time() - started
