"""Links that show one log to someone who has no token."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from logkiln.filters import listed
from logkiln_core.times import to_datetime, to_span
from logkiln_proto.v1 import links_pb2 as pb

if TYPE_CHECKING:
    from logkiln.remote.connection import Remote


class Link(NamedTuple):
    id: str
    name: str
    created: datetime
    expires: datetime
    token: str  # the name of the one that made it
    url: str | None = None  # known only when the link is made


class Links:
    """Methods of Server."""

    _remote: "Remote"

    def create_link(self, name: str, *, expires: timedelta | str | None = None) -> Link:
        """A link to a strict copy of the log, for a span such as `12h`, or else for 7 days."""
        request = pb.CreateLinkRequest(name=name, expires_in=to_span(expires))
        (response,) = self._remote.query("CreateLink", request)
        return _link(response.link, response.url)

    def list_links(self, names: str | Iterable[str] = ()) -> list[Link]:
        """The open links to these logs, or to any."""
        request = pb.ListLinksRequest(names=listed(names))
        return [_link(response.link) for response in self._remote.query("ListLinks", request)]

    def revoke_link(self, link: str) -> None:
        """End the link that has this id or URL."""
        list(self._remote.query("RevokeLink", pb.RevokeLinkRequest(link=link)))


def _link(message: pb.Link, url: str | None = None) -> Link:
    created, expires = to_datetime(message.created), to_datetime(message.expires)
    return Link(message.id, message.name, created, expires, message.token, url)
