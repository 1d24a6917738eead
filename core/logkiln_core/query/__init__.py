"""Every query, written once over a Source. Each takes the request of its RPC and yields the responses."""

from collections.abc import Collection, Iterator
from importlib import import_module
from typing import Any

from logkiln_core.archive.source import Source
from logkiln_core.errors import NotFoundError
from logkiln_proto.v1 import logkiln_pb2 as pb


def run(method: str, source: Source, request: Any) -> Iterator[Any]:
    """Answer as the RPC of that name does. A query's module loads on first use, since each has its own kernels."""
    name = method.lower()
    query = getattr(import_module(f"{__name__}.{name}"), name)
    if "filters" in request.DESCRIPTOR.fields_by_name:
        require(source, request.filters.names)
    yield from query(source, request)


def require(source: Source, names: Collection[str]) -> None:
    if names and (missing := set(names) - {log.name for log in source.logs(pb.Filters(names=names))}):
        raise NotFoundError(f"no log is named {min(missing)!r}")
