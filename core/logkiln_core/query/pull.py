"""Writes an archive of the selected logs."""

from collections.abc import Iterator

from logkiln_core import limits
from logkiln_core.archive import ArchiveWriter
from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Level, Profile
from logkiln_core.query.texts import texts
from logkiln_core.redaction import RULES_VERSION, Redactor
from logkiln_core.source import Source
from logkiln_proto.v1 import logkiln_pb2 as pb


def pull(source: Source, request: pb.PullRequest) -> Iterator[pb.PullResponse]:
    try:
        level, profile = Level(request.level or Level.DEFAULT), Profile.of_rank(request.profile or Profile.NONE.rank)
    except (ValueError, IndexError):
        raise InvalidError("that level or redaction profile is not known") from None
    redactor = Redactor(profile, source.pseudonym_key())
    written = bytearray()
    logs = size = 0

    def responses() -> Iterator[pb.PullResponse]:
        for at in range(0, len(written), limits.CHUNK_BYTES):
            yield pb.PullResponse(data=bytes(written[at : at + limits.CHUNK_BYTES]), logs=logs, size=size)
        written.clear()

    with ArchiveWriter(written.extend, level) as archive:
        for stored, text in texts(source, request.filters):
            log = pb.Log()
            log.CopyFrom(stored)
            if log.profile < request.profile:
                redactor.check_metadata(log.name, log.labels)
                log.profile, log.rules_version, text = request.profile, RULES_VERSION, redactor.redact(text)
            archive.add(log, text)
            logs, size = logs + 1, size + log.size
            yield from responses()
    yield from responses()
