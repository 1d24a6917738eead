"""Subcommands of logkiln-server, which work on a data folder that no server is using."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
