"""The work on text, which is done in the worker process: searching it, and writing it anew."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

from logkiln_core import limits
from logkiln_core.archive import file as archive
from logkiln_core.archive.segment import Segment
from logkiln_core.errors import DamagedError, InvalidError, KilnError, LimitError
from logkiln_core.kernels.jit import Bytes
from logkiln_core.profiles import Level
from logkiln_core.query.texts import chunks_of
from logkiln_core.redaction import Redactor, Report
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store import ledgers
from logkiln_server.store.arrival import Written
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.store import read_segment
from logkiln_server.store.writing import new_segments


class Place(NamedTuple):
    blob: str
    fingerprint: int
    entry: int


class Job(NamedTuple):
    log: pb.Log
    places: list[Place]
    redactor: Redactor | None


class Change(NamedTuple):
    altered: bool
    removed: Counter[str]  # values of each kind
    refusal: KilnError | None = None  # why the log cannot be redacted


def keep_in_background() -> None:
    """Make this process take only the time that uploads and queries leave, and the memory of one segment's encoding."""
    os.nice(10)
    limits.THREADS = 1


def rewrite(blobs: Blobs, jobs: Sequence[Job], level: Level) -> tuple[list[Written], dict[str, Change]]:
    """The new segments, and by name what became of each log. A damaged log is in neither."""
    changes: dict[str, Change] = {}
    with new_segments(blobs, level, _prove) as (writer, written):
        for job, text in _texts(blobs, jobs):
            with suppress(DamagedError):
                writer.add(job.log, _transformed(job, text, changes))
    return written, changes


def rehearse(blobs: Blobs, jobs: Sequence[Job]) -> dict[str, Change]:
    """What `rewrite` would change."""
    changes: dict[str, Change] = {}
    for job, text in _texts(blobs, jobs):
        try:
            with suppress(DamagedError):
                for _ in _transformed(job, text, changes):
                    pass
        except (InvalidError, LimitError) as refusal:
            changes[job.log.name] = Change(False, Counter(), refusal)
    return changes


def search_segment(blobs: Blobs, blob: str, redactor: Redactor) -> tuple[bool, list[int], int]:
    """Whether anything in it holds a value; the entries whose text does, in use or not; and its bytes of text."""
    segment = read_segment(blobs, blob)
    logs = [entry.log for entry in segment.index.entries]
    entries = [entry for entry in range(len(logs)) if alters(redactor, [segment.text(entry).tobytes()])]
    described = (text for log in logs for text in description(log.name, log.labels))
    return bool(entries) or mentions(redactor, described), entries, segment.text_size


def search_ledger(blobs: Blobs, blob: str, redactor: Redactor) -> bool:
    if not (ledger := ledgers.read(blobs, blob)):
        return False
    return mentions(redactor, chain.from_iterable(map(description, ledger.logs["name"], ledger.logs["labels"])))


def search_file(path: Path, redactor: Redactor) -> bool:
    """Never call this in the server's own process: closing a database's file there would drop SQLite's locks."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return alters(redactor, iter(partial(file.read, limits.CHUNK_BYTES), b""))
    return False


def alters(redactor: Redactor, text: Iterable[bytes]) -> bool:
    before, after = xxh3_128(), xxh3_128()
    for chunk in redactor.redact(_hashed(text, before)):
        after.update(chunk)
    return before.digest() != after.digest()


def description(name: str, labels: Mapping[str, str]) -> list[str]:
    return [name, *(f"{key}={value}" for key, value in labels.items())]


def mentions(redactor: Redactor, texts: Iterable[str]) -> bool:
    """A bare line break would let the end of one text and the start of the next match as one value."""
    return alters(redactor, ["\0\n\0".join(texts).encode()])


def _texts(blobs: Blobs, jobs: Sequence[Job]) -> Iterator[tuple[Job, Iterator[bytes]]]:
    """Several jobs must fit in memory: their texts are gathered first, so that each segment is decoded once."""
    if len(jobs) == 1:
        yield jobs[0], (chunk for at in jobs[0].places for chunk in chunks_of(_segment(blobs, at).text(at.entry).data))
        return
    by_blob = defaultdict(list)
    for place in (place for job in jobs for place in job.places):
        by_blob[place.blob].append(place)
    found: dict[Place, Bytes] = {}
    for places in by_blob.values():
        with suppress(DamagedError):
            segment = _segment(blobs, places[0])
            segment.decoded()
            for place in places:
                with suppress(DamagedError):
                    found[place] = segment.text(place.entry)
    for job in jobs:
        if all(place in found for place in job.places):
            yield job, (chunk for place in job.places for chunk in chunks_of(found.pop(place).data))


def _segment(blobs: Blobs, place: Place) -> Segment:
    return read_segment(blobs, place.blob, place.fingerprint)


def _transformed(job: Job, text: Iterator[bytes], changes: dict[str, Change]) -> Iterator[bytes]:
    before, after, report = xxh3_128(), xxh3_128(), Report()
    yield from _hashed(job.redactor.redact(_hashed(text, before), report), after) if job.redactor else text
    changes[job.log.name] = Change(before.digest() != after.digest(), report.counts)


def _hashed(chunks: Iterable[bytes], digest: xxh3_128) -> Iterator[bytes]:
    for chunk in chunks:
        digest.update(chunk)
        yield chunk


def _prove(data: bytes) -> None:
    """Decode it all. Each entry is compared with a checksum that was taken of the encoder's input."""
    try:
        (segment,) = archive.read_segments(data, "a new segment")
        for entry in range(len(segment.index.entries)):
            segment.text(entry)
    except DamagedError as error:
        raise AssertionError("the encoder is at fault, and not the stored logs") from error
