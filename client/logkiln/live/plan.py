"""The description of a live log."""

import os
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from logkiln.redaction import Redaction
from logkiln_core.names import check_labels, check_name
from logkiln_core.profiles import Profile
from logkiln_core.times import When, to_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.live_pb2 import AppendRequest


class Plan(NamedTuple):
    """What a log is to be, checked before any of it is written."""

    opening: AppendRequest.Open
    secrets: list[str | bytes]

    @classmethod
    def of(
        cls,
        name: str,
        labels: Mapping[str, str] | None,
        when: When | None,
        redact: Profile | str | None,
        secrets: Iterable[str | bytes],
        replace: bool,
    ) -> Self:
        known: list[str | bytes] = [secrets] if isinstance(secrets, str) else list(secrets)
        check_name(name)
        check_labels(labels or {})
        Redaction(Profile.NONE, known).check_metadata(name, labels or {})
        opening = AppendRequest.Open(
            name=name,
            labels=labels,
            time=to_seconds(time.time() if when is None else when),  # a spooled log keeps the time of its build
            replace=replace,
            redact=pb.Profile.ValueType(Profile(redact).rank if redact else 0),
            writer=os.urandom(24),
        )
        return cls(opening, known)

    def check_labels(self, more: Mapping[str, str]) -> None:
        check_labels({**self.opening.labels, **more})
