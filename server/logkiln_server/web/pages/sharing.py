"""Making, listing and revoking share links, with a preview of what a link hides."""

import asyncio
from typing import NamedTuple

import numpy as np
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from logkiln_core import query
from logkiln_core.explain.log import Log
from logkiln_core.redaction import Report
from logkiln_core.times import span_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store import selection
from logkiln_server.store.store import Store
from logkiln_server.web import links
from logkiln_server.web.copies import Copy
from logkiln_server.web.guard import require_token, signed_form
from logkiln_server.web.rendering import mark_of, render
from logkiln_server.web.responses import Values, html, page
from logkiln_server.web.site import site_of
from logkiln_server.web.subject import head_of


class Hidden(NamedTuple):
    kind: str
    total: int
    examples: list[tuple[pb.Line, pb.Line]]  # as stored, and as shared


async def preview(request: Request) -> Response:
    require_token(request)
    site, head = site_of(request), await head_of(request)

    async def hidden() -> Values:
        copy = await site.copies.of(head, b"preview %d" % head.id, Report())
        return await asyncio.to_thread(_hidden, site.store, head.log.name, copy)

    open_links = await asyncio.to_thread(links.listed, site.store.database, [head.log.name])
    return await page(request, "share", hidden(), log=head.log, links=open_links)


async def create(request: Request) -> Response:
    site, seconds = site_of(request), span_seconds((await signed_form(request)).get("expires", ""))
    token, name = require_token(request), request.path_params["name"]
    link, path = await links.create(site.store.database, token, name, seconds, site.copies)
    return html(request, render(request, "link.html", link=link, link_url=site.origin(request) + path), 201)


async def listing(request: Request) -> Response:
    require_token(request)
    open_links = await asyncio.to_thread(links.listed, site_of(request).store.database)
    return html(request, await asyncio.to_thread(render, request, "links.html", links=open_links))


async def revoke(request: Request) -> Response:
    link = (await signed_form(request)).get("revoke", "")
    await asyncio.to_thread(links.revoke, site_of(request).store.database, require_token(request), link)
    return RedirectResponse("/links", 303)


def _hidden(store: Store, name: str, copy: Copy) -> Values:
    stored, shared, kinds = Log.named(store, name), Log.named(copy, copy.log.name), []
    for kind, total in copy.hidden.most_common():
        mark = mark_of(kind)
        search = pb.GrepRequest(patterns=[mark], fixed_strings=True, limit=limits.PREVIEW_CANDIDATES)
        found = query.run("Grep", copy, search)
        lines = [line for response in found for hits in response.hits for line in hits.lines if line <= stored.size]
        records = np.array(lines, np.int64) - 1
        pairs = zip(stored.lines(records), shared.lines(records), strict=True)
        examples = [(old, new) for old, new in pairs if new.text.count(mark.encode()) > old.text.count(mark.encode())]
        step = max(len(examples) // limits.PREVIEW_EXAMPLES, 1)
        kinds.append(Hidden(kind, total, examples[::step][: limits.PREVIEW_EXAMPLES]))
    return {"kinds": kinds, "already": selection.redactions(store.database, pb.Filters(names=[name])).most_common()}
