"""Encoding logs into new, pending blobs. Uploads and upkeep both do it, in their worker processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from logkiln_core.archive import file as archive
from logkiln_core.archive.packing import EncodedSegment, SegmentWriter
from logkiln_core.errors import KilnError
from logkiln_core.profiles import Level
from logkiln_server.store.arrival import Written
from logkiln_server.store.blobs import Blobs


@contextmanager
def new_segments(
    blobs: Blobs, level: Level, check: Callable[[bytes], None] | None = None
) -> Iterator[tuple[SegmentWriter, list[Written]]]:
    """The list is complete once the block has ended. If that fails, no blob is left. `check` sees each one first."""
    written: list[Written] = []

    def write(segment: EncodedSegment) -> None:
        data = archive.standalone(segment)
        if check:
            check(data)
        written.append(Written(blobs.put(data), len(data), segment.index))

    try:
        with SegmentWriter(write, level) as writer:
            yield writer, written
    except Exception:
        discard(blobs, written)
        raise


def discard(blobs: Blobs, written: Iterable[Written]) -> None:
    with suppress(KilnError, OSError):  # they are pending, so they are collected in the end
        for segment in written:
            blobs.delete(segment.blob)
