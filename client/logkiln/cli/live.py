"""Logs that are still being written."""

from collections.abc import Callable

COMMANDS: list[Callable[..., int | None]] = []
