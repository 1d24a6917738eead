"""Who may call a server."""

from collections.abc import Callable

COMMANDS: list[Callable[..., int | None]] = []
