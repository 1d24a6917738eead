"""Invented builds, and ways to look at a data folder that do not rely on the server's own account of it."""

import io
import random
import time

import zstandard

from logkiln_core import archive


def build(project, number, lines=300):
    """Builds of one project share most of their lines."""
    shared, own = random.Random(project), random.Random(f"{project}{number}")
    words = ["".join(shared.choices("abcdefghijklmnop", k=9)) for _ in range(lines)]
    return "".join(f"compiling {project}/{word}.c took {own.randrange(9)} ms\n" for word in words).encode()


def push(client, name, text, **more):
    return client.push(io.BytesIO(text), name=name, **more)


def contents(client):
    return {log.name: b"".join(chunks) for log, chunks in client.contents()}


def names(client):
    return [log.name for log in client.ls()]


def segments(data):
    return sorted((data / "segments").glob("*.kiln"))


def stored_size(data):
    return sum(path.stat().st_size for path in segments(data))


def all_that_is_in(data):
    """The bytes of every file, with segments and ledgers decoded."""
    found = [path.read_bytes() for path in data.rglob("*") if path.is_file()]
    found += [zstandard.decompress(path.read_bytes()) for path in (data / "ledgers").iterdir()]
    for path in segments(data):
        (segment,) = archive.read_segments(path.read_bytes(), path.name)
        found.append(segment.index.SerializeToString())
        found += [segment.text(entry).tobytes() for entry in range(len(segment.index.entries))]
    return b"\0".join(found)


def eventually(holds, seconds=90):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)
