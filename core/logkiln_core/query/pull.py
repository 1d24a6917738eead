"""Writes an archive of the selected logs."""

from collections.abc import Iterator

from logkiln_core.archive.file import ArchiveWriter
from logkiln_core.archive.source import Source
from logkiln_core.errors import InvalidError, LimitError
from logkiln_core.profiles import Level, Profile
from logkiln_core.query.texts import chunks_of, texts
from logkiln_core.redaction import RULES_VERSION, Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb

Logs = Iterator[tuple[pb.Log, Iterator[bytes]]]


def pull(source: Source, request: pb.PullRequest) -> Iterator[pb.PullResponse]:
    try:
        level = Level[pb.Level.Name(request.level).removeprefix("LEVEL_")]
        profile = Profile.of_rank(request.redact or Profile.NONE.rank)
    except (ValueError, IndexError):
        raise InvalidError("that level or redaction profile is not known") from None
    for data, logs, size in archived(_at_least(source.redactor(profile), texts(source, request.filters)), level):
        yield pb.PullResponse(data=data, logs=logs, size=size)


def archived(logs: Logs, level: Level) -> Iterator[tuple[bytes, int, int]]:
    """The bytes of an archive in chunks, each with the number and the size of the logs taken in so far."""
    written: list[bytes] = []
    count = size = 0
    with ArchiveWriter(written.append, level) as archive:
        for log, text in logs:
            archive.add(log, text)
            count, size = count + 1, size + log.size
            while written:
                yield from ((chunk, count, size) for chunk in chunks_of(written.pop(0)))
    yield from ((chunk, count, size) for data in written for chunk in chunks_of(data))


def _at_least(redactor: Redactor, logs: Logs) -> Logs:
    rank = pb.Profile.ValueType(redactor.profile.rank)
    for stored, text in logs:
        if redactor.profile is Profile.NONE or stored.profile >= rank:
            yield stored, text
            continue
        redactor.check_metadata(stored.name, stored.labels)
        log = pb.Log()
        log.CopyFrom(stored)
        log.profile, log.rules_version = rank, RULES_VERSION
        yield log, redacted_further(log.name, text, redactor)


def redacted_further(name: str, text: Iterator[bytes], redactor: Redactor) -> Iterator[bytes]:
    try:
        yield from redactor.redact(text)
    except (InvalidError, LimitError) as refusal:
        raise type(refusal)(f"{name}: {refusal}") from None
