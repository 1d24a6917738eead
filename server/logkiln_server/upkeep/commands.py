"""Subcommands of logkiln-server, which work on the data folder itself. Their work is imported late, for --help."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from logkiln_core.errors import DamagedError, InvalidError, KilnError
from logkiln_core.locations import default_data

log = logging.getLogger(__name__)

Data = Annotated[
    Path,
    typer.Option(
        default_factory=default_data,  # never used, since the settings give one; without it, --help says "required"
        metavar="DIR",
        help="The data folder; by default the server's.",
        show_default=False,
    ),
]
BlobsUrl = Annotated[str | None, typer.Option(metavar="URL", help="A shared store's blobs.", show_default=False)]
CatalogUrl = Annotated[str | None, typer.Option(metavar="URL", help="Its catalog.", show_default=False)]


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


def rebuild(data: Data, blobs: BlobsUrl = None, catalog: CatalogUrl = None) -> None:
    """Make a lost or damaged catalog anew from the segments.

    The server must be stopped; for a shared store, all of them, and the catalog must be a new database.
    """
    from logkiln_server.store.embedded import REPLACED_CATALOG
    from logkiln_server.upkeep.rebuild import rebuild, rebuild_shared

    with _explaining():
        rebuilt = rebuild_shared(data, *_both(blobs, catalog)) if blobs or catalog else rebuild(data)
    print(f"Rebuilt the catalog of {blobs or data}, with {rebuilt.logs:,} logs.")
    if blobs:
        print("Each server writes a new admin.token at its start; create the other tokens again.")
    elif not rebuilt.tokens:
        print("Of the tokens only admin.token is left; create the others again.")
    if not blobs and (data / REPLACED_CATALOG).exists():
        print(f"The former catalog is now {data / REPLACED_CATALOG}; delete it once `logkiln verify` passes.")
    _report(rebuilt.damage)


def move(data: Data, blobs: BlobsUrl = None, catalog: CatalogUrl = None) -> None:
    """Copy the store in the data folder to S3 and PostgreSQL, and verify the copy.

    The server must be stopped. If this is interrupted, run it again. The data folder keeps its copy of the logs.
    """
    from logkiln_server.upkeep.move import move

    with _explaining():
        moved = move(data, *_both(blobs, catalog), say=partial(print, flush=True))
    print(f"Moved {moved.logs:,} logs in {moved.segments:,} segments to {blobs}; {moved.new_bytes:,} bytes new.")
    _report(moved.damage)
    print("Every log was read back and verified. Start the servers with the same --blobs and --catalog.")
    print(f"Once they run, delete catalog.sqlite, segments and ledgers in {data}: no purge reaches that copy.")


def _both(blobs: str | None, catalog: str | None) -> tuple[str, str]:
    if not (blobs and catalog):
        raise InvalidError("a shared store needs both --blobs and --catalog")
    return blobs, catalog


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


COMMANDS: list[Callable[..., None]] = [backup, restore, rebuild, move]
