"""The `[live]` table of the configuration."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class LiveSettings:
    # How long a writer may stay silent before its log is sealed as incomplete.
    abandon_seconds: float = 300

    def __post_init__(self) -> None:
        if not 1 <= self.abandon_seconds < math.inf:
            raise ValueError("abandon_seconds must be 1 or more")
