"""Lists logs."""

from collections.abc import Iterator

from logkiln_core import limits
from logkiln_core.archive.source import Source
from logkiln_core.query.scan import limited, messages
from logkiln_proto.v1 import logkiln_pb2 as pb

_FIRST_BYTES = 64 * limits.KIB  # a page of logs is ready at once, and goes as one message


def ls(source: Source, request: pb.LsRequest) -> Iterator[pb.LsResponse]:
    logs = limited(source.logs(request.filters, request.after), request.limit)
    return (pb.LsResponse(logs=page) for page in messages(logs, _FIRST_BYTES))
