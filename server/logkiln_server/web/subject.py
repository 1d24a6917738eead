"""The one log that a request is about: a stored log by its name, or a copy by its link."""

import asyncio
from typing import Any, NamedTuple
from urllib.parse import quote

from sqlalchemy import Row
from starlette.requests import Request
from xxhash import xxh3_64_hexdigest

from logkiln_core.archive.source import Source
from logkiln_core.errors import NotFoundError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store import live
from logkiln_server.store.live import Head
from logkiln_server.store.store import Store
from logkiln_server.web import links
from logkiln_server.web.site import site_of


class Subject(NamedTuple):
    source: Source
    log: pb.Log
    version: str  # changes whenever the text does, other than by growing


def address(request: Request, part: str) -> str:
    """Where a part of the request's log is: `raw`, `lines`, `why` or `state`."""
    if secret := request.path_params.get("secret"):
        return f"{links.PREFIX}{quote(secret)}/{part}"
    return f"/{part}/{quote(request.path_params['name'])}"


async def subject_of(request: Request) -> Subject:
    site = site_of(request)
    if "secret" not in request.path_params:
        head = await head_of(request)
        return Subject(site.store, head.log, version_of(head))
    link, head = await link_of(request)
    while True:
        copy, before = await site.copies.of(head, link.hash), head
        link, head = await link_of(request)  # the link may have ended, or the log changed, while the copy was made
        if version_of(head) == version_of(before):
            return Subject(copy, copy.log, f"{head.rewrites}.{head.seals}" if copy.log.state else copy.version)


async def head_of(request: Request) -> Head:
    return await asyncio.to_thread(_named, site_of(request).store, request.path_params["name"])


async def link_of(request: Request) -> tuple[Row[Any], Head]:
    return await asyncio.to_thread(_linked, site_of(request).store, request.path_params["secret"])


def version_of(head: Head) -> str:
    return xxh3_64_hexdigest(repr((head.id, head.log.time, head.rewrites, head.seals)).encode())


def _named(store: Store, name: str) -> Head:
    with store.database.reading() as connection:
        head = live.by_name(connection, name)
    if not head:
        raise NotFoundError(f"no log is named {name[:200]!r}")
    return head


def _linked(store: Store, secret: str) -> tuple[Row[Any], Head]:
    link = links.find(store.database, secret)
    with store.database.reading() as connection:
        return link, live.by_id(connection, link.log) or links.gone()
