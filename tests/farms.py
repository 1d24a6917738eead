"""Invented builds, and ways to look at a store that do not rely on the server's own account of it."""

import io
import os
import random
import time
from contextlib import suppress
from functools import partial

import zstandard

from logkiln_core.archive import file as archive
from logkiln_core.archive.packing import SegmentWriter
from logkiln_core.profiles import Level
from logkiln_core.query.texts import texts
from logkiln_core.redaction import Settings
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store.arrival import Arrival, Written
from logkiln_server.store.blobs import FolderBlobs

PLACES = {}  # the shared store of each data folder that has one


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


def blobs_of(data):
    if data not in PLACES:
        return FolderBlobs(data / "segments")
    from logkiln_server.store.s3 import S3Blobs

    assert os.environ["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    return S3Blobs(PLACES[data].blobs)


class _Object:
    """A segment in S3, with what tests use of a Path."""

    def __init__(self, blobs, name):
        self.name, self.read_bytes, self.write_bytes = name, partial(blobs.get, name), partial(blobs.put_as, name)


def segments(data):
    blobs = blobs_of(data)
    return [_Object(blobs, key) if data in PLACES else blobs.folder / key for key in sorted(blobs.keys())]


def stored_size(data):
    return sum(len(path.read_bytes()) for path in segments(data))


def all_that_is_in(data):
    """The bytes of every file, and the rows of a shared catalog, with segments and ledgers decoded."""
    blobs, found = blobs_of(data), _rows(PLACES[data].catalog) if data in PLACES else []
    for path in data.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            found.append(content := path.read_bytes())
            found += [zstandard.decompress(content)] if path.parent.name == "ledgers" and not path.suffix else []
    for key in sorted(blobs.keys()):
        with suppress(FileNotFoundError):
            (segment,) = archive.read_segments(blobs.get(key), key)
            found.append(segment.index.SerializeToString())
            found += [segment.text(entry).tobytes() for entry in range(len(segment.index.entries))]
            found.append(zstandard.decompress(blobs.get_ledger(key)))
    return b"\0".join(found)


def _rows(catalog):
    import psycopg

    with psycopg.connect(catalog) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        return [row.encode() for (name,) in tables for (row,) in connection.execute(f"SELECT t::text FROM {name} t")]


def open_store(data):
    """In this process."""
    from logkiln_server.store.embedded import open_embedded
    from logkiln_server.store.shared import open_shared

    return open_shared(data, *PLACES[data], Settings()) if data in PLACES else open_embedded(data, Settings())


def read(store):
    return {log.name: b"".join(text) for log, text in texts(store, pb.Filters())}


def write(store, log, text):
    encoded = []
    with SegmentWriter(encoded.append, Level.FAST) as writer:
        writer.add(log, [text])
    return Written(store.blobs.put(data := archive.standalone(encoded[0])), len(data), encoded[0].index)


def store_log(store, name, text, **fields):
    store.publish([Arrival(log := pb.Log(name=name, **fields), text, replace=False)], [write(store, log, text)])


def eventually(holds, seconds=90):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)
