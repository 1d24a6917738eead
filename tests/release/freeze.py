"""Writes the frozen files of a new format, once: `python -m tests.release.freeze tests/release/format-N`."""

import hashlib
import io
import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import logkiln
from scripts.local_server import local_server
from tests.kilns import made_up_log

ODD_LOGS = {
    "odd/empty.log": b"",
    "odd/every byte.log": bytes(range(256)),
    "odd/no newlines.log": b"".join(b"2026-09-07T06:24:%02d,706 step %d " % (n, n) for n in range(60)),
    "odd/progress.log": b"".join(b"fetch %d%%\r" % n for n in range(101)) + b"\r\ndone",
    "odd/\xe9t\xe9.log": "\ufeffcaf\xe9 \U0001f525\r\n".encode("utf-16-le") + b"x",
    "odd/big-endian.log": "\ufefftook 12 ms\r\n".encode("utf-16-be"),
    "odd/values.log": made_up_log(1, lines=2000),
    "two segments.log": (b"still waiting, " * 60 + b"\n") * 80_000,
}
TIME = "2026-03-01T12:00"


def described(reader: logkiln.Reader) -> list[dict[str, object]]:
    return [
        log._asdict() | {"time": log.time.isoformat(), "sha256": hashlib.sha256(b"".join(chunks)).hexdigest()}
        for log, chunks in reader.contents()
    ]


def fill(server: logkiln.Server, odd: Path) -> None:
    """Leaves compacted and fresh segments, entries that are out of use, and logs in each finished state."""
    server.push(odd, time=TIME)
    server.push("examples", time=TIME, labels={"branch": "main"}, redact="standard")
    server.compact()
    server.label({"result": "failure"}, names=["shop-api/413.log"])
    server.push(io.BytesIO(b"second try\n"), name="odd/progress.log", replace=True)
    server.push(io.BytesIO(b"built by demo.user@example.com\n"), name="fresh.log", redact="strict")
    with server.writer("live/complete.log") as log:
        log.write("all of it\n")
    with suppress(InterruptedError), server.writer("live/incomplete.log") as log:
        log.write("the start\n")
        raise InterruptedError


def main(folder: Path) -> None:
    folder.mkdir()
    facts: dict[str, object] = {}
    with TemporaryDirectory() as scratch:
        odd, data = Path(scratch, "odd"), Path(scratch, "data")
        for name, content in ODD_LOGS.items():
            (odd / name).parent.mkdir(parents=True, exist_ok=True)
            (odd / name).write_bytes(content)
        logkiln.pack(odd, folder / "odd.kiln", redact="none", level="best", time=TIME)
        logkiln.pack("examples", folder / "small.kiln", labels={"branch": "main"}, time=TIME)
        for name in ("odd.kiln", "small.kiln"):
            with logkiln.open_archive(folder / name) as archive:
                facts[name] = described(archive)
                assert name != "odd.kiln" or all(archive.cat(log) == content for log, content in ODD_LOGS.items())
        with local_server(data, "--redact", "none"), logkiln.connect() as server:
            fill(server, odd)
            facts |= {
                "data": described(server),
                "read token": server.create_token("reader", "read"),
                "pseudonyms": server.pseudonym("demo.user@example.com"),
            }
        shutil.copytree(data, folder / "data")
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
