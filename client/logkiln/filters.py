"""Which logs a query reads."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from logkiln.times import When, to_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb


class Filters(TypedDict, total=False):
    """Keywords of every query. A log must meet all that are given."""

    name: str | None
    """A glob for the whole name; `*` also matches `/`."""
    names: Iterable[str]
    """Exact names, each of which must exist."""
    labels: Mapping[str, str]
    since: When | None
    until: When | None
    """The first moment that is left out."""


def to_message(filters: Filters) -> pb.Filters:
    if unknown := filters.keys() - Filters.__annotations__.keys():  # a misspelt filter must not select everything
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return pb.Filters(
        glob=filters.get("name") or "",
        names=listed(filters.get("names", ())),
        labels=filters.get("labels"),
        since=to_seconds(filters.get("since")),
        until=to_seconds(filters.get("until")),
    )


def listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
