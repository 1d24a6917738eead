"""Signing in with a token, and out again."""

import asyncio
import logging
import re

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from logkiln_core.errors import DeniedError, UnauthenticatedError
from logkiln_server import limits
from logkiln_server.rpc.calls import Scope
from logkiln_server.web import inputs, sessions
from logkiln_server.web.guard import signed_form
from logkiln_server.web.rendering import render
from logkiln_server.web.responses import html, status_of
from logkiln_server.web.site import site_of

log = logging.getLogger(__name__)

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


async def form(request: Request) -> Response:
    return html(request, render(request, "signin.html", next=request.query_params.get("next", "/")))


async def sign_in(request: Request) -> Response:
    site, fields = site_of(request), await inputs.form(request)
    wanted = fields["next"] if _OWN_PATH.fullmatch(fields.get("next", "")) else "/"
    try:
        token = await site.gate.identify(fields.get("token", "").strip())
        if token.scope == Scope.WRITE:
            raise DeniedError("that is a write token, which cannot read logs")
        secret = await asyncio.to_thread(sessions.begin, site.store.database, token)
    except (UnauthenticatedError, DeniedError) as error:
        log.warning("sign-in refused", extra={"peer": request.client and request.client.host})
        return html(request, render(request, "signin.html", next=wanted, error=error), status_of(error))
    log.info("signed in", extra={"token": token.name})
    response = RedirectResponse(wanted, 303)
    is_secure = request.url.scheme == "https" or site.origin(request).startswith("https:")
    # Lax, since a log is mostly reached by a link on another site.
    response.set_cookie(
        sessions.COOKIE, secret, limits.SESSION_SECONDS, secure=is_secure, httponly=True, samesite="lax"
    )
    return response


async def sign_out(request: Request) -> Response:
    await signed_form(request)
    await asyncio.to_thread(sessions.end, site_of(request).store.database, request.cookies[sessions.COOKIE])
    response = RedirectResponse("/", 303)
    response.delete_cookie(sessions.COOKIE)
    return response
