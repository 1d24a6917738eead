"""Which logs a query reads."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypedDict

from logkiln_core.times import When, to_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb

_NO_NAME = "/"  # a glob that no log matches, as names are relative


class Filters(TypedDict, total=False):
    """Keywords of every query. A log must meet all that are given."""

    name: str | None
    """A glob for the whole name; `*` also matches `/`."""
    names: Collection[str] | None
    """Exact names, each of which must exist."""
    labels: Mapping[str, str]
    since: When | None
    until: When | None
    """The first moment that is left out."""


def to_message(filters: Filters) -> pb.Filters:
    if unknown := filters.keys() - Filters.__annotations__.keys():  # a misspelt filter must not select everything
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if isinstance(filters.get("labels"), str | list):
        raise TypeError("labels takes a mapping, such as {'branch': 'main'}")
    glob, names = filters.get("name"), filters.get("names")
    return pb.Filters(
        name=_NO_NAME if glob == "" or (names is not None and not names) else glob or "",  # nor must an empty one
        names=listed(names or ()),
        labels=filters.get("labels"),
        since=to_seconds(filters.get("since")),
        until=to_seconds(filters.get("until")),
    )


def listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
