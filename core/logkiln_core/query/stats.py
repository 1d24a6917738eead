"""Where the bytes go."""

from collections import Counter
from collections.abc import Iterator

from logkiln_core.archive.frames import PARTS
from logkiln_core.archive.index import text_size
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent, Source
from logkiln_core.query.scan import by_segment
from logkiln_proto.v1 import logkiln_pb2 as pb


def stats(source: Source, request: pb.StatsRequest) -> Iterator[pb.StatsResponse]:
    total = pb.StatsResponse()
    for log in source.logs(request.filters):
        total.logs += 1
        total.records += log.records
        total.size += log.size
    parts: Counter[str] = Counter()
    for shares in by_segment(source, source.extents(request.filters), _shares):
        total.segments += 1
        parts.update(shares)
    total.parts.update(parts)
    total.stored_size = parts.total()
    yield total


def _shares(segment: Segment, extents: list[Extent]) -> dict[str, int]:
    """The part of each frame that these extents account for, going by their text."""
    entries, sizes = segment.index.entries, list(map(len, segment.stored.frames))
    selected = sum(text_size(entries[extent.entry]) + 1 for extent in extents)
    share = selected / (segment.text_size + len(entries))
    sizes[0] += segment.overhead
    names = ["index", *PARTS] if len(sizes) > 1 else ["small segments"]
    return {name: round(size * share) for name, size in zip(names, sizes, strict=False)}
