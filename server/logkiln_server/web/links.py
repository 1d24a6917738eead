"""Share links in the catalog, and the Links service. A link refers to a log and a token, and goes with either."""

import asyncio
import logging
import math
import time
from collections.abc import Collection
from secrets import token_hex
from typing import Any, NoReturn

from sqlalchemy import Row, delete, insert, select

from logkiln_core.errors import DeniedError, InvalidError, NotFoundError
from logkiln_core.query import require
from logkiln_proto.v1 import links_pb2 as pb
from logkiln_server import limits
from logkiln_server.access import confirm
from logkiln_server.rpc.calls import Behaviour, Scope, Send, calling_token
from logkiln_server.store import live
from logkiln_server.store.database import Database
from logkiln_server.store.live import Head
from logkiln_server.store.schema import links, logs
from logkiln_server.store.secrets import Token, hash_of
from logkiln_server.store.store import Store
from logkiln_server.web.copies import Copies

log = logging.getLogger(__name__)

PREFIX = "/s/"


async def create(
    database: Database, token: Token, name: str, seconds: float, copies: Copies | None
) -> tuple[pb.Link, str]:
    """Also returns the path of its URL, which is not kept. Its copy is begun at once, to be ready for a visitor."""
    if not 1 <= seconds <= limits.LONGEST_LINK_SECONDS:
        raise InvalidError(f"a link can last from 1 second to {limits.LONGEST_LINK_SECONDS // 86_400} days")
    secret = token_hex(20)
    link, head = await asyncio.to_thread(_insert, database, token, name, seconds, hash_of(secret))
    if copies:
        copies.prepare(head, hash_of(secret))
    log.info("link created", extra={"link": link.id, "token": token.name})
    return link, PREFIX + secret


def _insert(database: Database, token: Token, name: str, seconds: float, hashed: bytes) -> tuple[pb.Link, Head]:
    now = time.time()
    expires = math.ceil(now + seconds)
    row: dict[str, Any] = {"id": token_hex(6), "token": token.name, "created": int(now), "expires": expires}
    with database.writing() as connection:
        confirm(connection, token)
        number = connection.scalar(select(logs.c.id).where(logs.c.name == name).with_for_update())
        if not (number and (head := live.by_id(connection, number))):
            raise NotFoundError(f"no log is named {name[:200]!r}")
        connection.execute(delete(links).where(links.c.expires <= int(now)))
        connection.execute(insert(links), row | {"hash": hashed, "log": number})
    return pb.Link(name=name, **row), head


def find(database: Database, secret: str) -> Row[Any]:
    query = select(links).where(links.c.hash == hash_of(secret), links.c.expires > int(time.time()))
    with database.reading() as connection:
        return connection.execute(query).first() or gone()


def gone() -> NoReturn:
    """A stranger is not told which of these it was."""
    raise NotFoundError("this link has expired, was revoked, or never existed")


def listed(database: Database, names: Collection[str] = ()) -> list[pb.Link]:
    query = select(logs.c.name, *links.c["id", "token", "created", "expires"]).join_from(links, logs)
    query = query.where(links.c.expires > int(time.time())).order_by(logs.c.name, links.c.created, links.c.id)
    with database.reading() as connection:
        rows = connection.execute(query.where(logs.c.name.in_(names)) if names else query)
        return [pb.Link(**row._asdict()) for row in rows]


def may_revoke(token: Token, maker: str) -> bool:
    return token.scope == Scope.ADMIN or token.name == maker


def revoke(database: Database, token: Token, id_or_url: str) -> None:
    secret = id_or_url.strip().rpartition(PREFIX)[2].partition("#")[0].partition("?")[0].partition("/")[0]
    named = (links.c.id == secret) | (links.c.hash == hash_of(secret))
    with database.writing() as connection:
        if not (link := connection.execute(select(links).where(named)).first()):
            raise NotFoundError("no link has that id or URL")  # not quoted, as it may open a log on another server
        if not may_revoke(token, link.token):
            raise DeniedError(f"only the token {link.token!r}, which made this link, or an admin token can revoke it")
        connection.execute(delete(links).where(links.c.id == link.id))
    log.info("link revoked", extra={"link": link.id, "token": token.name})


def behaviours(store: Store, origin: str | None, copies: Copies | None) -> dict[str, Behaviour]:
    """`origin` is where browsers reach the web interface."""

    async def create_link(request: pb.CreateLinkRequest, send: Send) -> None:
        if not origin:
            raise InvalidError("links need the web interface: start the server with --http HOST:PORT")
        seconds = request.expires_in if request.HasField("expires_in") else limits.LINK_SECONDS
        link, path = await create(store.database, calling_token.get(), request.name, seconds, copies)
        await send(pb.CreateLinkResponse(link=link, url=origin.rstrip("/") + path))

    async def list_links(request: pb.ListLinksRequest, send: Send) -> None:
        await asyncio.to_thread(require, store, request.names)
        for link in await asyncio.to_thread(listed, store.database, list(request.names)):
            await send(pb.ListLinksResponse(link=link))

    async def revoke_link(request: pb.RevokeLinkRequest, send: Send) -> None:
        await asyncio.to_thread(revoke, store.database, calling_token.get(), request.link)
        await send(pb.RevokeLinkResponse())

    return {"CreateLink": create_link, "ListLinks": list_links, "RevokeLink": revoke_link}
