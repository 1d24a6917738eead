"""Changing, deleting and tidying stored logs."""

import getpass
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import logkiln
from logkiln.cli.display import counted, size
from logkiln.cli.options import (
    Address,
    Json,
    KnownSecrets,
    Names,
    RedactMore,
    Selection,
    argument,
    flag,
    number,
    value,
)
from logkiln.cli.terminal import complain, say, visible, write_json, write_line
from logkiln.remote.server import Server
from logkiln.values import Log
from logkiln_core.encoding import to_text
from logkiln_core.errors import DamagedError, InvalidError
from logkiln_core.limits import MIB

All = Annotated[bool, flag("--all", help="Every log, if no name or filter is given.")]
DryRun = Annotated[bool, flag("--dry-run", "-n", help="Only show what would be done.")]


@dataclass
class Stored(Selection):
    """Logs on a server, since an archive never changes."""

    archive: Annotated[Path | None, typer.Option("--archive", "-a", hidden=True)] = None

    def connect(self) -> Server:
        if self.archive:
            raise InvalidError("an archive cannot be changed; this command works on a server")
        return logkiln.connect(self.server)


def compact(server: Address = None, json: Json = False) -> None:
    """Compress the store as well as it can be, and free unused space.

    The server also does this by itself, more gently. Reads and uploads go on meanwhile.

    \b
    Examples:
      logkiln compact
      logkiln compact --json
    """
    with logkiln.connect(server) as store:
        done = store.compact()
    if json:
        write_json(done._asdict())
    else:
        sizes = f"{size(done.size_before)} -> {size(done.size_after)}"
        say(f"Rewrote {counted(done.logs, 'log')}: {sizes} in {counted(done.segments, 'segment')}.")
    if done.damaged:
        raise DamagedError(f"{counted(done.damaged, 'damaged log')} stayed in place; see `logkiln verify`")


def rm(stored: Stored, names: Names = None, all: All = False, dry_run: DryRun = False, json: Json = False) -> None:
    """Delete logs, and print their names.

    \b
    Examples:
      logkiln rm nightly/412.log
      logkiln rm --label branch=old-idea --dry-run
    """
    with stored.connect() as store:
        count = store.rm(all=all, dry_run=dry_run, on_log=_printer(json), **stored.filters(names))
    say(f"{'Would delete' if dry_run else 'Deleted'} {counted(count, 'log')}.")


def expire(
    stored: Stored,
    older_than: Annotated[
        str | None, value("--older-than", metavar="SPAN", help="Only logs dated and stored longer ago, such as 90d.")
    ] = None,
    keep_last: Annotated[int | None, number("--keep-last", help="Keep the latest N logs, whatever their age.")] = None,
    per_label: Annotated[
        str | None, value("--per-label", metavar="KEY", help="Keep N for each value of this label.")
    ] = None,
    per_folder: Annotated[bool, flag("--per-folder", help="Keep N in each folder.")] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Delete logs by a retention rule, and print their names.

    Without a rule, applies those of the server's configuration.

    \b
    Examples:
      logkiln expire --older-than 90d --label status=passed --dry-run
      logkiln expire --keep-last 20 --per-label package
    """
    with stored.connect() as store:
        count = store.expire(
            older_than=older_than,
            keep_last=keep_last,
            per_label=per_label,
            per_folder=per_folder,
            dry_run=dry_run,
            on_log=_printer(json),
            **stored.filters(),
        )
    say(f"{'Would delete' if dry_run else 'Deleted'} {counted(count, 'log')}.")


def label(
    stored: Stored,
    words: Annotated[list[str] | None, argument("[NAME]... [KEY=VALUE]...")] = None,
    remove: Annotated[list[str] | None, value("--remove", metavar="KEY", help="Remove this label; repeatable.")] = None,
    all: All = False,
    json: Json = False,
) -> None:
    """Set or remove labels, and print the logs that changed.

    A name that holds `=` is given with --name.

    \b
    Examples:
      logkiln label nightly/412.log status=flaky
      logkiln label --label branch=master branch=main --remove reviewed
    """
    names = [word for word in words or [] if "=" not in word]
    labels = dict(word.split("=", 1) for word in words or [] if "=" in word)
    if not (labels or remove):
        raise InvalidError("give KEY=VALUE to set a label, or --remove KEY; --label only selects logs")
    with stored.connect() as store:
        count = store.label(labels, remove=remove or (), all=all, on_log=_printer(json), **stored.filters(names))
    say(f"Changed {counted(count, 'log')}.")


def purge(
    secrets: KnownSecrets,
    mistaken: Annotated[list[str] | None, argument("")] = None,
    server: Address = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Mask a leaked secret everywhere in the store, and prove it gone.

    Asks for the value, or reads one a line from standard input. Exits 1 if any place still holds it.

    \b
    Examples:
      logkiln purge
      logkiln purge --secret-env DEPLOY_KEY --dry-run
    """
    if mistaken not in (None, [], ["-"]):
        raise InvalidError("a value on the command line can be seen by others; let purge ask for it, or pipe it in")
    values = secrets.values() if secrets.secret_env or secrets.secrets_file else _asked_for()
    with logkiln.connect(server) as store:
        done = store.purge(values, dry_run=dry_run)
    if json:
        write_json(done._asdict())
    else:
        for name in done.names:
            write_line(visible(name))
        say(f"{'Found' if dry_run else 'Masked'} the value in {counted(done.logs, 'log')}.")
        for place in [] if dry_run else done.remaining:
            complain(f"not clean: {place}")
        segments = f"{counted(done.segments, 'segment')} ({size(done.size)} of text)"
        verdict = f"{counted(len(done.remaining), 'place')} not clean" if done.remaining else "no trace"
        say(f"Searched {segments} and {counted(done.files, 'other file')}: {verdict}.")
    return int(bool(done.remaining) and not dry_run)


def reredact(
    stored: Stored,
    names: Names = None,
    redact: RedactMore = None,
    all: All = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Apply the server's present redaction rules to stored logs.

    Prints the logs that changed.

    \b
    Examples:
      logkiln reredact --all --dry-run
      logkiln reredact --name 'public/*' --redact strict
    """
    with stored.connect() as store:
        count = store.reredact(redact, all=all, dry_run=dry_run, on_log=_printer(json), **stored.filters(names))
    say(f"{'Would change' if dry_run else 'Changed'} {counted(count, 'log')}.")


def _printer(json: bool) -> Callable[[Log], None]:
    return lambda log: write_json(log._asdict()) if json else write_line(log.name)


def _asked_for() -> list[bytes]:
    if sys.stdin.isatty():
        try:
            return [os.fsencode(getpass.getpass("The value to purge (not shown): "))]
        except EOFError:
            say("")  # ends the prompt's line
            raise InvalidError("no value was given, so nothing was purged") from None
        except KeyboardInterrupt:
            say("")
            raise
    text = b"".join(to_text([sys.stdin.buffer.read(MIB)])[1]).removeprefix(BOM_UTF8)  # more is past the server's limit
    return [line for line in text.splitlines() if line.strip()]
