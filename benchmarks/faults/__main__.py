import argparse
import shlex
import shutil
import signal
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import mkdtemp

from benchmarks import faults
from benchmarks.faults.model import BrokenPromiseError
from benchmarks.faults.rounds import KINDS, Run
from benchmarks.faults.servers import COMMAND, Server, small_disk
from benchmarks.report import table
from logkiln import KilnError


def kills(servers: list[Server], rounds: int, seed: int, scratch: Path) -> None:
    with Run(servers, seed).started(scratch) as run:
        try:
            for number, kind in enumerate(islice(cycle(KINDS), rounds), 1):
                print(f"round {number}: {kind}", file=sys.stderr)
                run.kill(kind)
            run.calm("send_spooled", *KINDS)
        finally:
            _sum_up(run)
        if missed := run.missed():
            raise BrokenPromiseError(f"too few kills landed in {', '.join(missed)}")
        if (servers[0].data / "segments").is_dir():
            print(f"Verify named a damaged segment with its {run.damage()} logs; the rest were compacted and read.")
        else:
            print("Skipped the damaged segment: segments are not in the data folder.")


def full_disk(rounds: int, seed: int, scratch: Path) -> None:
    with small_disk(scratch / "disk") as disk:
        if not disk:
            print("Skipped the full disk: this system allows neither a mount nor RLIMIT_FSIZE.")
            return
        with Run([Server(scratch / "disk/data", scratch / "full.log")], seed).started(scratch / "full") as run:
            for number, kind in enumerate(islice(cycle(KINDS), rounds), 1):
                print(f"full disk {number}: {kind}", file=sys.stderr)
                run.fill(disk, kind, and_kill=number % 2 == 0)
        print(f"A full disk ({disk.kind}), {rounds} times: {run.refusals} calls were refused, and nothing was lost.")


def _sum_up(run: Run) -> None:
    print(f"Killed: {_counts(run.victims)}. Acknowledged: {_counts(run.model.acknowledged)}.")
    print(f"Clients deserted {run.desertions:,} uploads.\n")
    rows = [[kind, *(str(counts[kind]) for counts in (run.aimed, run.landed, run.writing))] for kind in KINDS]
    table(["Work", "Kills aimed at it", "Kills that landed in it", "Aimed, and in mid-write"], rows)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=faults.__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="kills")
    parser.add_argument(
        "--full-disks", type=int, default=14, metavar="N", help="rounds on an embedded store's full disk"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--server",
        action="append",
        type=shlex.split,
        metavar="COMMAND",
        help="starts a server, given --data and --listen; repeat it for servers that share one empty store",
    )
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, so that no server is left
    scratch = Path(mkdtemp(prefix="logkiln-faults-"))
    commands = args.server or [COMMAND]
    servers = [Server(scratch / f"data-{n}", scratch / f"server-{n}.log", each) for n, each in enumerate(commands)]
    try:
        if args.rounds:
            kills(servers, args.rounds, args.seed, scratch)
        if args.full_disks:
            full_disk(args.full_disks, args.seed, scratch)
    except (BrokenPromiseError, KilnError) as error:
        sys.exit(f"FAILED: {error}\nThe servers' data and logs are in {scratch}.")
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
