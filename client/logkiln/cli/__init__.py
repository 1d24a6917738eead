"""The `logkiln` command."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from logkiln.cli import explaining, grep, live, params, reading, redact, sharing, storing, templates, tokens, upkeep
from logkiln.cli.command import PlainUsage, command
from logkiln.cli.connection import with_connection_options
from logkiln.cli.terminal import Notices

COMMANDS: list[Callable[..., int | None]] = [
    storing.pack,
    storing.unpack,
    storing.push,
    storing.pull,
    reading.ls,
    reading.cat,
    grep.grep,
    templates.templates,
    params.params,
    explaining.diff,
    explaining.why,
    reading.stats,
    reading.verify,
    redact.redact,
    sharing.share,
    sharing.pseudonym,
    *live.COMMANDS,
    *upkeep.COMMANDS,
]
_LIKE_UNIX = (grep.grep, explaining.diff)  # every error is status 2, as in their namesakes


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"logkiln {version('logkiln')}")
        raise typer.Exit


def _logkiln(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Archive build logs as redacted templates, get them back and search them.

    Reading commands work alike on an archive (-a FILE.kiln) and on a server (-s HOST:PORT, by default the local one).

    \b
    Examples:
      logkiln pack logs/ -o logs.kiln
      logkiln grep -i 'error|fatal' -a logs.kiln
      logkiln push logs/ --label branch=main
      logkiln templates --since 7d
    """


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no linear algebra here, and its threads slow the start
    gc.set_threshold(50_000)  # loading Numba makes many objects and no garbage
    atexit.register(gc.freeze)  # nor is a last collection of any use
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, to remove unfinished outputs
    run(sys.argv[1:])


def run(args: list[str]) -> None:
    """Run one command. It ends in SystemExit."""
    logger = logging.getLogger("logkiln")
    logger.handlers = [Notices()]
    logger.setLevel(logging.INFO)
    app = typer.Typer(
        callback=_logkiln,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # plain help starts faster
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for function in COMMANDS:
        _add(app, function)
    app.add_typer(token := typer.Typer(no_args_is_help=True), name="token", help="Create, list and revoke tokens.")
    for name, function in tokens.COMMANDS.items():
        _add(token, function, name)
    app(args, prog_name="logkiln")


def _add(app: typer.Typer, function: Callable[..., int | None], name: str | None = None) -> None:
    adapted = command(function, error_status=grep.TROUBLE if function in _LIKE_UNIX else None)
    app.command(name, cls=PlainUsage)(with_connection_options(adapted))
