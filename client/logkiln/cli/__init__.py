"""The `logkiln` command."""

import atexit
import gc
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from logkiln.cli.command import PlainUsage, command
from logkiln.cli.connection import with_connection_options
from logkiln.cli.terminal import Notices

# Each command, in the order of --help, with the module that holds its function.
COMMANDS = {
    name: module
    for module, names in {
        "storing": ["pack", "unpack", "push", "pull"],
        "reading": ["ls", "cat", "stats"],
        "grep": ["grep"],
        "templates": ["templates"],
        "params": ["params"],
        "explaining": ["diff", "why"],
        "verify": ["verify"],
        "redact": ["redact"],
        "sharing": ["share", "pseudonym"],
        "live": ["run", "spool"],
        "upkeep": ["label", "rm", "expire", "compact", "purge", "reredact"],
    }.items()
    for name in names
}
_TOKEN_COMMANDS = {"create": "create", "list": "ls", "revoke": "revoke"}
_ERROR_STATUS = {"grep": 2, "diff": 2}  # for every error, as in their namesakes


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
    gc.set_threshold(50_000)  # loading Numba makes many objects and no garbage
    atexit.register(gc.freeze)  # nor is a last collection of any use
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, to remove unfinished outputs
    run(sys.argv[1:])


def run(args: list[str]) -> None:
    """Run one command. It ends in SystemExit."""
    logger = logging.getLogger("logkiln")
    logger.handlers = [Notices()]
    logger.setLevel(logging.INFO)
    app = _app(args[0] if args else "")  # first, so that the `run` command notes the environment as it was given
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no linear algebra here, and its threads slow the start
    app(args, prog_name="logkiln")


def _app(wanted: str) -> typer.Typer:
    app = typer.Typer(
        callback=_logkiln,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # plain help starts faster
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    if wanted in COMMANDS:  # loading and describing all the others would take longer than some commands do
        _add(app, wanted, COMMANDS[wanted], wanted)
    else:
        for name, module in COMMANDS.items():
            _add(app, name, module, name)
        app.add_typer(token := typer.Typer(no_args_is_help=True), name="token", help="Create, list and revoke tokens.")
        for name, function in _TOKEN_COMMANDS.items():
            _add(token, name, "tokens", function)
    return app


def _add(app: typer.Typer, name: str, module: str, function: str) -> None:
    adapted = command(getattr(import_module(f"{__name__}.{module}"), function), _ERROR_STATUS.get(name))
    app.command(name, cls=PlainUsage)(with_connection_options(adapted))
