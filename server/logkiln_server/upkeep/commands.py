"""Subcommands of logkiln-server, which work on the data folder itself. Their work is imported late, for --help."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from logkiln_core.errors import DamagedError, KilnError

log = logging.getLogger(__name__)

Data = Annotated[
    Path, typer.Option(metavar="DIR", help="The data folder; by default the server's.", show_default=False)
]


def backup(target: Annotated[Path, typer.Argument(metavar="FOLDER", hidden=True)], data: Data) -> None:
    """Copy the store, with its keys and tokens, to FOLDER.

    The server may be running. If FOLDER holds an earlier backup, only new segments are copied.
    """
    from logkiln_server.upkeep.backup import back_up

    with _explaining():
        copied = back_up(data, target)
    print(
        f"Backed up {copied.logs:,} logs in {copied.segments:,} segments to {target}; {copied.new_bytes:,} bytes new."
    )
    _report(copied.damage)


def restore(source: Annotated[Path, typer.Argument(metavar="FOLDER", hidden=True)], data: Data) -> None:
    """Fill a new data folder from the backup in FOLDER."""
    from logkiln_server.upkeep.backup import restore

    with _explaining():
        copied = restore(source, data)
    print(f"Restored {copied.logs:,} logs in {copied.segments:,} segments to {data}.")
    _report(copied.damage)


def rebuild(data: Data) -> None:
    """Make a lost or damaged catalog anew from the segments.

    The server must be stopped.
    """
    from logkiln_server.upkeep.rebuild import REPLACED, rebuild

    with _explaining():
        rebuilt = rebuild(data)
    print(f"Rebuilt the catalog of {data}, with {rebuilt.logs:,} logs.")
    if not rebuilt.tokens:
        print("Of the tokens only admin.token is left; create the others again.")
    if (data / REPLACED).exists():
        print(f"The former catalog is now {data / REPLACED}; delete it once `logkiln verify` passes.")
    _report(rebuilt.damage)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KilnError(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)) from None


def _report(damage: list[str]) -> None:
    for fault in damage:
        log.error("%s", fault)
    if damage:
        raise DamagedError("all but the damage above is in order; `logkiln verify` names the logs that it affects")


COMMANDS: list[Callable[..., None]] = [backup, restore, rebuild]
