"""What the store is handed when logs arrive."""

import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple, Self

from logkiln_core.errors import KilnError
from logkiln_proto.v1 import archive_pb2
from logkiln_proto.v1 import logkiln_pb2 as pb

# True if the log was stored, False if it was there already, else why it was refused.
Outcome = bool | KilnError


class Arrival(NamedTuple):
    """A log that was received whole."""

    log: pb.Log
    digest: bytes  # of the unredacted content, so never stored as it is
    replace: bool
    sent_size: int = 0
    redactions: Mapping[str, int] = MappingProxyType({})  # values removed, by kind

    @classmethod
    def of(cls, begin: pb.PushStep.Begin, profile: pb.Profile.ValueType, digest: bytes, size: int = 0) -> Self:
        when = begin.time if begin.HasField("time") else int(time.time())
        log = pb.Log(name=begin.name, labels=begin.labels, time=when, profile=profile)
        return cls(log, digest, begin.replace, size)


class Written(NamedTuple):
    """A segment that is durable, but not yet in the catalog."""

    blob: str
    size: int
    contents: archive_pb2.SegmentIndex
