"""Who may call a server."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logkiln.remote import Remote


class Tokens:
    """Methods of Server."""

    _remote: "Remote"
