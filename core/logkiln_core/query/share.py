"""Copies of logs that are fit to publish."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from logkiln_core.archive.source import Source
from logkiln_core.encoding import from_text
from logkiln_core.profiles import Level, Profile
from logkiln_core.query.pull import Logs, archived, redacted_further
from logkiln_core.query.texts import chunks_of, texts
from logkiln_core.redaction import RULES_VERSION
from logkiln_proto.v1 import logkiln_pb2 as pb


def share(source: Source, request: pb.ShareRequest) -> Iterator[pb.ShareResponse]:
    copies = shared(source, request.filters)
    if request.archive:
        for data, logs, size in archived(copies, Level.DEFAULT):
            yield pb.ShareResponse(data=data, logs=logs, size=size)
        return
    size = 0
    for logs, (log, text) in enumerate(copies, 1):
        size += log.size
        yield pb.ShareResponse(name=log.name, logs=logs, size=size)
        for data in from_text(log.encoding, text):
            yield from (pb.ShareResponse(data=chunk, logs=logs, size=size) for chunk in chunks_of(data))


def shared(source: Source, filters: pb.Filters) -> Logs:
    """The logs under the strict profile and a key that is then forgotten, without labels."""
    redactor = source.redactor(Profile.STRICT).rekey()
    names: dict[str, int] = {}
    for log, text in texts(source, filters):
        name = redactor.redact_name(log.name)
        while name in names:  # masks can make two names alike
            names[name] += 1
            name = str((path := PurePosixPath(name)).with_stem(f"{path.stem}-{names[name]}"))
        names[name] = 1
        copy = pb.Log(name=name, time=log.time, size=log.size, encoding=log.encoding)
        copy.profile, copy.rules_version = pb.PROFILE_STRICT, RULES_VERSION
        yield copy, redacted_further(log.name, text, redactor)
