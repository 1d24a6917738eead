"""The `[live]` table of the configuration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LiveSettings:
    pass
