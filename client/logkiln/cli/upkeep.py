"""Changing, deleting and tidying stored logs."""

from collections.abc import Callable

COMMANDS: list[Callable[..., int | None]] = []
