"""The `[upkeep]` table of the configuration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class UpkeepSettings:
    pass
