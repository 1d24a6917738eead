"""The `[live]` table of the configuration."""

import math
from dataclasses import dataclass

from logkiln_server import limits


@dataclass(frozen=True)
class LiveSettings:
    # How long a writer may stay silent before its log is sealed as incomplete.
    abandon_seconds: float = 300
    # The pause between rounds of storing new lines. Each round writes a segment.
    round_seconds: float = limits.ROUND_SECONDS

    def __post_init__(self) -> None:
        if not 1 <= self.abandon_seconds < math.inf:
            raise ValueError("abandon_seconds must be 1 or more")
        if not limits.BUSY_ROUND_SECONDS <= self.round_seconds <= self.abandon_seconds:
            raise ValueError(f"round_seconds must be from {limits.BUSY_ROUND_SECONDS} to abandon_seconds")
