"""The `[upkeep]` table of the configuration."""

from dataclasses import dataclass, field

from logkiln_core.errors import InvalidError
from logkiln_core.times import span_seconds


@dataclass(frozen=True)
class Rule:
    """Of the logs that `name` and `labels` select, those go that meet every condition given."""

    name: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    older_than: str | None = None
    keep_last: int | None = None
    per_label: str | None = None
    per_folder: bool = False

    def __post_init__(self) -> None:
        if self.older_than is None and self.keep_last is None:
            raise ValueError("a retention rule needs older_than or keep_last")
        if self.older_than is not None and _seconds(self.older_than) < 1:
            raise ValueError("older_than must be a second or more")
        if self.keep_last is not None and self.keep_last < 1:
            raise ValueError("keep_last must be 1 or more")
        if "" in (self.name, self.per_label):
            raise ValueError("name and per_label must not be empty")
        if (self.per_label or self.per_folder) and (not self.keep_last or (self.per_label and self.per_folder)):
            raise ValueError("either per_label or per_folder can be given, and only with keep_last")


@dataclass(frozen=True)
class UpkeepSettings:
    compact: bool = True  # in the background
    group_by: str | None = None  # the label that related logs share
    compact_after: str = "30s"
    idle_after: str = "5m"
    expire_every: str = "1h"
    retention: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        for span in (self.compact_after, self.idle_after, self.expire_every):
            _seconds(span)


def _seconds(span: str) -> float:
    try:
        return span_seconds(span)
    except InvalidError as error:
        raise ValueError(str(error)) from None
