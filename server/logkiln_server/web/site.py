"""What every page can reach."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from logkiln_core.archive.source import Source
from logkiln_server.access import Gate
from logkiln_server.config import Config
from logkiln_server.rpc.calls import Behaviour
from logkiln_server.rpc.queries import answer
from logkiln_server.store.store import Store
from logkiln_server.web.copies import Copies


@dataclass(frozen=True)
class Site:
    config: Config
    store: Store
    gate: Gate
    copies: Copies
    behaviours: Mapping[str, Behaviour]  # the same that answer gRPC

    async def ask(self, method: str, request: Any, source: Source | None = None) -> list[Any]:
        """All the responses of a query, which the request must limit."""
        responses: list[Any] = []

        async def keep(response: Any) -> None:
            responses.append(response)

        if source is None or source is self.store:
            await self.behaviours[method](request, keep)
        else:
            await answer(method, source, request, keep, self.config.query_seconds)
        return responses

    def origin(self, request: Request) -> str:
        return (self.config.public_url or str(request.base_url)).rstrip("/")


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site
