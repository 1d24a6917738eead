import argparse
import os
import platform
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import benchmarks
from benchmarks import (
    bulk,
    cluster,
    compaction,
    explaining,
    farm,
    grouping,
    redaction,
    scale,
    search,
    size,
    small_logs,
    speed,
    startup,
    web,
)
from benchmarks.corpus import Corpus
from benchmarks.measure import run

Section = Callable[[Corpus], None]


SECTIONS: dict[str, Section] = {
    "size": size.section,
    "speed": speed.section,
    "small-logs": small_logs.section,
    "startup": startup.section,
    "search": search.section,
    "grouping": grouping.section,
    "redaction": redaction.section,
    "why": explaining.why_section,
    "diff": explaining.diff_section,
    "farm": farm.section,
    "compaction": compaction.section,
    "web": web.section,
    "bulk": bulk.section,
    "cluster": cluster.section,
    "scale": scale.section,
}
ON_REQUEST = {"bulk", "cluster", "farm", "scale"}  # they take minutes, or write many gigabytes
PEERS = ("gzip", "zstd", "xz")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=benchmarks.__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("examples"), help="logs, or a folder of named sets"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=SECTIONS,
        default=[name for name in SECTIONS if name not in ON_REQUEST],
        metavar="SECTION",
        help=f"any of {', '.join(SECTIONS)}; by default all but {', '.join(sorted(ON_REQUEST))}",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw size against speed; needs matplotlib")
    args = parser.parse_args()
    SECTIONS["speed"] = partial(speed.section, chart=args.chart)
    if not args.folder.is_dir():
        parser.error(f"{args.folder} is not a folder")
    if missing := [peer for peer in PEERS if not shutil.which(peer)]:
        parser.error(f"install the programs to compare with: {', '.join(missing)}")
    sys.stdout.reconfigure(line_buffering=True)
    run("{} -c 'from logkiln_core.warm_up import warm_up; warm_up()'", sys.executable)
    with TemporaryDirectory(prefix="logkiln-bench-") as scratch:
        corpus = Corpus(args.folder.resolve(), Path(scratch))
        if not corpus.main.size:
            parser.error(f"there are no logs in {args.folder}")
        print(f"# Benchmarks\n\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.\n")
        if not corpus.is_complete:
            print("The targets are set for the whole benchmark corpus, and are only a guide on these logs.\n")
        for name in args.only:
            print(f"## {name.replace('-', ' ').capitalize()}\n")
            SECTIONS[name](corpus)


if __name__ == "__main__":
    main()
