"""Decodes logs and compares them with their checksums."""

from collections.abc import Iterator
from functools import partial

from logkiln_core import limits
from logkiln_core.archive.source import Extent, Source
from logkiln_core.errors import DamagedError
from logkiln_core.query.scan import ahead, batches, runs
from logkiln_proto.v1 import logkiln_pb2 as pb


def verify(source: Source, request: pb.VerifyRequest) -> Iterator[pb.VerifyResponse]:
    name, size, damage = None, 0, None
    response = pb.VerifyResponse()

    def conclude() -> None:
        if damage:
            response.damaged.add(name=name, reason=damage)
        elif name is not None:
            response.logs += 1
            response.size += size

    for results in ahead(partial(_check, source), runs(source.extents(request.filters))):
        for batch in batches(results, limits.CHUNK_BYTES // (4 * limits.NAME_BYTES)):
            for extent, result in batch:
                if extent.name != name:
                    conclude()
                    name, size, damage = extent.name, 0, None
                if isinstance(result, DamagedError):
                    damage = str(result)
                else:
                    size += result
            yield response
            response = pb.VerifyResponse()
    conclude()
    yield response


def _check(source: Source, run: list[Extent]) -> list[tuple[Extent, int | DamagedError]]:
    """The size of each extent, or what is wrong with it."""
    results: list[tuple[Extent, int | DamagedError]] = []
    try:
        segment = source.segment(run[0].segment)
        segment.decoded()
    except DamagedError as error:
        return [(extent, error) for extent in run]
    for extent in run:
        try:
            segment.text(extent.entry)
            results.append((extent, segment.index.entries[extent.entry].log.size))
        except DamagedError as error:
            results.append((extent, error))
    return results
