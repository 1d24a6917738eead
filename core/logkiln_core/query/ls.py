"""Lists logs."""

from collections.abc import Iterator
from itertools import islice

from logkiln_core import limits
from logkiln_core.archive.source import Source
from logkiln_core.errors import DamagedError
from logkiln_proto.v1 import logkiln_pb2 as pb


def ls(source: Source, request: pb.LsRequest) -> Iterator[pb.LsResponse]:
    page: list[pb.Log] = []
    size = 0
    try:
        for log in islice(source.logs(request.filters, request.after), min(request.limit, 1 << 62) or None):
            page.append(log)
            size += log.ByteSize()
            if size > limits.CHUNK_BYTES // 16:
                yield pb.LsResponse(logs=page)
                page, size = [], 0
    except DamagedError:
        yield pb.LsResponse(logs=page)  # what can be saved
        raise
    yield pb.LsResponse(logs=page)
