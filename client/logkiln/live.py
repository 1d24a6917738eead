"""Logs that are still being written."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logkiln.remote import Remote


class LiveLogs:
    """Methods of Server."""

    _remote: "Remote"
