"""Whether ten times the input takes ten times as long, in bounded memory."""

import random
import string
from collections.abc import Callable
from pathlib import Path

from benchmarks.corpus import Corpus, LogSet, size_of
from benchmarks.measure import Cost, run
from benchmarks.report import at_most, megabytes, memory_target, table, targets

Maker = Callable[[Path, int, LogSet], None]

_CHUNK_BYTES = 1_000_000
_LINEAR = 1.25  # how much dearer a byte may get, which leaves room for noise


def one_log(path: Path, size: int, logs: LogSet) -> None:
    with path.open("wb") as log, logs.solid.open("rb") as solid:
        while rest := size - log.tell():
            if not log.write(solid.read(min(rest, _CHUNK_BYTES))):
                solid.seek(0)


def many_logs(folder: Path, size: int, logs: LogSet) -> None:
    folder.mkdir()
    number = 0
    while size > 0:
        file = logs.files[number % len(logs.files)]
        (folder / f"{number:08}.log").symlink_to(file)
        size -= size_of(file)
        number += 1


def random_bytes(path: Path, size: int, _: LogSet) -> None:
    path.write_bytes(random.Random(1).randbytes(size))


def distinct_templates(path: Path, count: int, _: LogSet) -> None:
    choose = random.Random(1).choices
    words = ["".join(choose(string.ascii_lowercase, k=7)) for _ in range(5000)]
    with path.open("w") as log:
        log.writelines(f"{' '.join(choose(words, k=6))} took {number % 997} ms\n" for number in range(count))


INPUTS: dict[str, tuple[Maker, int]] = {
    "One 2 GB log": (one_log, 2_000_000_000),
    "5 GB of logs": (many_logs, 5_000_000_000),
    "200 MB of random bytes": (random_bytes, 200_000_000),
    "A million distinct templates": (distinct_templates, 1_000_000),
}


def section(corpus: Corpus) -> None:
    print("Each input beside a tenth of it, with default settings and start-up included.", end=" ")
    print(f"Logs are repeated from `{corpus.main.name}`.\n")
    rows, wanted = [], []
    for name, (make, amount) in INPUTS.items():
        (small_size, small), (size, whole) = (_costs(corpus, make, part) for part in (amount // 10, amount))
        for command, (seconds, peak) in whole.items():
            what, before = f"{name}: {command}", small[command]
            rows.append([what, f"{before.seconds:.1f}", f"{seconds:.1f}", *map(megabytes, (before.peak_bytes, peak))])
            if command != "gzip -6":
                growth = (seconds / size) / (before.seconds / small_size)
                wanted += at_most(f"Time a byte against the tenth, {what}", growth, _LINEAR), memory_target(what, peak)
    table(["Input", "Seconds, a tenth", "Seconds", "Peak MB, a tenth", "Peak MB"], rows)
    targets(*wanted)


def _costs(corpus: Corpus, make: Maker, amount: int) -> tuple[int, dict[str, Cost]]:
    with corpus.workspace() as work:
        make(logs := work / "logs", amount, corpus.main)
        return size_of(logs), {
            "gzip -6": run("gzip -6 -f -r -c {}", logs),
            "pack": run("logkiln pack {} -o {}", logs, work / "archive"),
            "unpack": run("logkiln unpack -a {} -o {}", work / "archive", work / "unpacked"),
        }
