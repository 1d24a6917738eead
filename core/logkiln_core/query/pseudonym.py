"""What a known user, host or address is called in the stored logs."""

from collections.abc import Iterator

from logkiln_core.archive.source import Source
from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb


def pseudonym(source: Source, request: pb.PseudonymRequest) -> Iterator[pb.PseudonymResponse]:
    if not request.value.strip():
        raise InvalidError("give the user, host or address whose pseudonym is wanted")
    yield pb.PseudonymResponse(pseudonyms=source.redactor(Profile.STRICT).pseudonym(request.value.strip()))
