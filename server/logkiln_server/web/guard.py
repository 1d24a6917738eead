"""What every request passes through: who may ask, from where, what the browser may do, and how a failure looks."""

import asyncio
import hmac
from contextlib import nullcontext
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logkiln_core.errors import DeniedError, KilnError, UnauthenticatedError
from logkiln_server.access import authorize, bearer
from logkiln_server.store.secrets import Token
from logkiln_server.web import inputs, links, sessions
from logkiln_server.web.rendering import render
from logkiln_server.web.responses import html, status_of, told
from logkiln_server.web.site import site_of

_OPEN = links.PREFIX, "/static/"
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",  # or a purge would not reach a browser's disk
}
_LINK_HEADERS = _HEADERS | {"referrer-policy": "no-referrer", "x-robots-tag": "noindex, nofollow"}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, has_begun = Request(scope), False
        request.state.is_link = scope["path"].startswith(links.PREFIX)
        request.state.token = request.state.form_key = None

        async def send_safely(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun, headers = True, MutableHeaders(scope=message)
                for name, value in (_LINK_HEADERS if request.state.is_link else _HEADERS).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await _admit(request)
            token = request.state.token
            async with site_of(request).gate.holding(token) if token else nullcontext():
                await self._app(scope, receive, send_safely)
        except ClientDisconnect:
            pass
        except Exception as failure:
            error = told(request, failure)
            if not has_begun:  # otherwise the connection is dropped, which tells the client that it lacks the end
                await _refusal(request, error)(scope, receive, send_safely)


async def signed_form(request: Request) -> dict[str, str]:
    """The fields of a form that changes something. It must come from a page of this session."""
    require_token(request)
    fields = await inputs.form(request)
    if not request.state.form_key or not hmac.compare_digest(
        fields.get("key", "").encode(), request.state.form_key.encode()
    ):
        raise DeniedError("this form is not from your session; load its page again")
    return fields


def require_token(request: Request) -> Token:
    token: Token | None = request.state.token
    if not token:
        raise UnauthenticatedError("a token is needed: sign in, or send the header 'Authorization: Bearer TOKEN'")
    return token


async def _admit(request: Request) -> None:
    path = request.scope["path"]
    if request.method not in ("GET", "HEAD") and _is_cross_site(request):
        raise DeniedError("this request came from another site")
    if not path.startswith(_OPEN) and path != "/signin":
        request.state.token = await _identify(request)
        if not site_of(request).config.public_read:
            require_token(request)


async def _identify(request: Request) -> Token | None:
    site = site_of(request)
    if secret := bearer(request.headers.get("authorization", "")):
        authorize(token := await site.gate.identify(secret), "Cat")
        return token
    if not (secret := request.cookies.get(sessions.COOKIE, "")):
        return None
    if signed_in := await asyncio.to_thread(sessions.token_of, site.store.database, secret):
        request.state.form_key = sessions.form_key(secret)
    return signed_in


def _is_cross_site(request: Request) -> bool:
    """Browsers send the first of these headers over HTTPS and on loopback, and the second with every POST."""
    if relation := request.headers.get("sec-fetch-site"):
        return relation not in ("same-origin", "none")
    own = request.headers.get("host"), urlsplit(site_of(request).origin(request)).netloc
    return "origin" in request.headers and request.headers["origin"].partition("://")[2] not in own


def _refusal(request: Request, error: KilnError) -> Response:
    status = status_of(error)
    if "text/html" not in request.headers.get("accept", ""):
        response: Response = PlainTextResponse(f"{error}\n", status)
    elif status == 401:  # at the address that was asked for, so that a link to a line outlasts signing in
        wanted = f"{request.scope['raw_path'].decode('latin-1')}?{request.url.query}".removesuffix("?")
        response = html(request, render(request, "signin.html", next=wanted if request.method == "GET" else "/"), 401)
    else:
        response = html(request, render(request, "error.html", error=error, status=status), status)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response
