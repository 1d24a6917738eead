"""Which page answers at which address."""

from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from logkiln_core.errors import NotFoundError
from logkiln_server.web import links
from logkiln_server.web.guard import Guard
from logkiln_server.web.pages import diff, listing, log, overview, raw, search, sharing, signin, templates
from logkiln_server.web.site import Site

# A share link opens these parts of its copy, and nothing else.
_PARTS = {"raw": raw.raw, "lines": log.lines, "why": log.why, "state": log.state}


def application(site: Site) -> Starlette:
    routes = [
        Route("/", listing.listing),
        Route("/log/{name:path}", log.stored),
        *(Route(f"/{part}/{{name:path}}", endpoint) for part, endpoint in _PARTS.items()),
        Route(links.PREFIX + "{secret}", log.shared),
        *(Route(f"{links.PREFIX}{{secret}}/{part}", endpoint) for part, endpoint in _PARTS.items()),
        Route("/search", search.search),
        Route("/templates", templates.listing),
        Route("/template/{id}", templates.one),
        Route("/diff", diff.diff),
        Route("/overview", overview.overview),
        Route("/share/{name:path}", sharing.preview),
        Route("/share/{name:path}", sharing.create, methods=["POST"]),
        Route("/links", sharing.listing),
        Route("/links", sharing.revoke, methods=["POST"]),
        Route("/signin", signin.form),
        Route("/signin", signin.sign_in, methods=["POST"]),
        Route("/signout", signin.sign_out, methods=["POST"]),
        Mount("/static", _Static(packages=[(__package__, "static")])),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(Guard)], exception_handlers={404: _no_page})
    app.router.redirect_slashes = False
    app.state.site = site
    return app


class _Static(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers["cache-control"] = "no-cache"  # kept, and checked by its ETag
        return response


async def _no_page(request: Request, _: Exception) -> Response:
    if request.state.is_link:
        links.gone()
    raise NotFoundError("there is no page at this address")
