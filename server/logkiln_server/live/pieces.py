"""Writing and reading the pieces of live logs, and joining them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from logkiln_core.archive import file as archive
from logkiln_core.archive.draft import Draft
from logkiln_core.errors import KilnError
from logkiln_core.limits import SEGMENT_LINES
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store import live, rows
from logkiln_server.store.arrival import Written
from logkiln_server.store.live import Head, Span
from logkiln_server.store.rows import Part
from logkiln_server.store.store import Store


class Piece(NamedTuple):
    log: pb.Log
    part: int
    text: bytes


@contextmanager
def entering(store: Store, written: Sequence[Written]) -> Iterator[tuple[Connection, list[Part]]]:
    """A transaction in which new segments enter the catalog. Those that no log takes up are retired."""
    try:
        with store.database.writing() as connection:
            numbers = [rows.insert_segment(connection, segment) for segment in written]
            yield (
                connection,
                [
                    Part(number, place, entry)
                    for number, segment in zip(numbers, written, strict=True)
                    for place, entry in enumerate(segment.contents.entries)
                ],
            )
            rows.retire_if_unused(connection, numbers)
    finally:
        with suppress(KilnError, OSError):  # the next start settles them
            store.settle([segment.blob for segment in written])


def write(store: Store, pieces: Iterable[Piece]) -> Written:
    """One segment, with as many of the first pieces as fit."""
    draft = Draft(Level.FAST)
    for log, part, text in pieces:
        if not draft.takes_entries or len(draft.append(np.frombuffer(text, np.uint8))):
            break
        draft.end_entry(log, part, continued=False)
    segment = draft.encode()
    return Written(store.blobs.put(data := archive.standalone(segment)), len(data), segment.index)


def text_of(store: Store, span: Span) -> bytes:
    return store.segment(span.segment).text(span.entry).tobytes()


@contextmanager
def reading(store: Store, log: int, start: int = 0) -> Iterator[tuple[Head, list[Span]] | None]:
    """A log and its extents from that byte on, which stay on disk until the block ends."""
    hold = store.holds.new()
    try:
        with store.database.reading() as connection:
            found = live.snapshot(connection, log, start)
        yield found
    finally:
        del hold  # or a traceback would keep it


def join(store: Store, log: int, start: int) -> None:
    """Move a live log's pieces from that byte on into a segment of their own, so that shared ones can be deleted."""
    with reading(store, log) as found:
        if not found or found[0].log.state != pb.STATE_LIVE:
            return
        head, spans = found
        offsets = [*(span.first_byte for span in spans), head.log.size]
        first = next((at for at, span in enumerate(spans) if span.first_byte >= start), len(spans) - 1)
        # Earlier pieces come along while they are no larger, so a log has few, and each byte is seldom moved.
        while first and head.log.size - offsets[first - 1] <= min(
            2 * (head.log.size - offsets[first]), limits.JOINED_BYTES
        ):
            first -= 1
        last = first + 1
        while last < len(spans) and offsets[last + 1] - offsets[first] <= limits.JOINED_BYTES:
            if spans[last].first_record + spans[last].records - spans[first].first_record >= SEGMENT_LINES:
                break
            last += 1
        text = b"".join(text_of(store, span) for span in spans[first:last])
    with entering(store, [write(store, [Piece(head.log, spans[first].part, text)])]) as (connection, [piece]):
        live.join(connection, head, spans[first:], last - first, piece)
