"""A tour of logkiln on the logs in examples/, with a server of its own that is gone afterwards."""

import gzip
import json
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.local_server import local_server

EXAMPLES = Path("examples")
SAMPLE = "shop-api/413.log"


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


def show(*args: str | Path) -> None:
    print(f"$ logkiln {shlex.join(map(str, args))}", flush=True)
    subprocess.run([sys.executable, "-m", "logkiln", *args], check=True)


def output_of(*args: str | Path) -> bytes:
    return subprocess.run([sys.executable, "-m", "logkiln", *args], check=True, stdout=subprocess.PIPE).stdout


def files_in(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def compare_sizes(originals: dict[str, bytes]) -> None:
    raw = sum(map(len, originals.values()))
    sizes = {
        "as they were": raw,
        "gzip -6, each file": sum(len(gzip.compress(log, 6)) for log in originals.values()),
        "logkiln": json.loads(output_of("stats", "--json"))["stored_size"],
    }
    for how, size in sizes.items():
        print(f"{how:20}{size:8,} bytes{raw / size:6.1f}x")


def compare_lines(original: bytes, stored: bytes) -> None:
    changed = [pair for pair in zip(original.splitlines(), stored.splitlines(), strict=True) if pair[0] != pair[1]]
    for before, after in changed[:3]:
        print(f"pushed: {before.decode()}\nstored: {after.decode()}")


def prove_reconstruction(originals: dict[str, bytes], scratch: Path) -> None:
    show("verify")
    show("pack", EXAMPLES, "--redact", "none", "-o", scratch / "exact.kiln")
    show("unpack", "-a", scratch / "exact.kiln", "-o", scratch / "restored")
    if files_in(scratch / "restored") != originals:
        sys.exit("The restored logs differ from the originals.")
    print(f"All {len(originals)} restored logs equal the originals, byte for byte.")


def main() -> None:
    originals = files_in(EXAMPLES)
    with TemporaryDirectory(prefix="logkiln-demo-") as scratch:
        step("Start a server on a free port")
        with local_server(Path(scratch, "data")):
            step("Push the example logs")
            show("push", EXAMPLES, "--label", "branch=main")
            show("ls", "--long")
            step("Their size beside gzip")
            compare_sizes(originals)
            step("Secrets and identities never reach the disk")
            compare_lines(originals[SAMPLE], output_of("cat", SAMPLE))
            step("The most frequent templates")
            show("templates", "--limit", "6")
            step("Search without unpacking")
            show("grep", "-i", "error|timed out")
            step("Stored logs match their checksums, and without redaction the input comes back exactly")
            prove_reconstruction(originals, Path(scratch))
    step("The server has stopped, and its data is removed")


if __name__ == "__main__":
    main()
