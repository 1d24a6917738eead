"""Changing, deleting and tidying stored logs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logkiln.remote import Remote


class Upkeep:
    """Methods of Server."""

    _remote: "Remote"
