"""The logkiln-server command."""

import inspect
import logging
import os
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from logkiln_core import locations
from logkiln_core.errors import KilnError
from logkiln_server import config_loader, heap, own_log
from logkiln_server.config import Config
from logkiln_server.own_log import LogFormat
from logkiln_server.upkeep.commands import COMMANDS

log = logging.getLogger(__name__)


def run(
    context: typer.Context,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", envvar="LOGKILN_CONFIG", help="A TOML file of settings.")
    ] = None,
    **options: Any,
) -> None:
    """Store build logs as redacted templates, and serve them over gRPC.

    Without a command, runs the server. Its first start writes the administrator's token to DIR/admin.token.

    Each option is also a key of the file (tls_cert) and a variable (LOGKILN_TLS_CERT). Options beat variables, which
    beat the file.
    """
    command = context.invoked_subcommand
    own_log.configure(LogFormat.TEXT if command else options["log_format"] or LogFormat.AUTO)
    configured = config_loader.load(Config, config, options)
    if command:  # its options take their defaults from the settings of the same names
        context.default_map = {command: vars(configured)}
        return
    own_log.configure(configured.log_format)
    own_log.share_with_workers(configured.log_format)
    locations.announce_server(configured.data)
    # Imported late: --help need not wait for them, and gRPC reads its environment as it loads.
    import asyncio

    from logkiln_server.lifecycle import serve

    asyncio.run(serve(configured))


def _options() -> list[inspect.Parameter]:
    """One for each setting. An option that is not given is None, so that the variable or the file decides."""
    parameters = []
    declared: list[Any] = [setting for setting in fields(Config) if setting.metadata]
    for setting in declared:
        name, default = setting.name.replace("_", "-"), setting.default_factory()
        note = f"  [default: {default}]" if default else ""
        option = typer.Option(
            f"--{name}/--no-{name}" if setting.type is bool else f"--{name}",
            metavar=setting.metadata["metavar"],
            help=setting.metadata["help"] + note,
        )
        kind: Any = Annotated[setting.type | None, option]
        parameters.append(
            inspect.Parameter(setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        )
    return parameters


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.umask(0o077)
    heap.share_among_threads()
    *own, _ = inspect.signature(run).parameters.values()
    parameters = own + _options()
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer(
        callback=run,
        invoke_without_command=True,
        subcommand_metavar="[COMMAND]",
        epilog="Example: logkiln-server --data /srv/logkiln --redact strict",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for command in COMMANDS:
        app.command()(command)
    try:
        app(prog_name="logkiln-server")
    except KilnError as error:
        log.error("%s", error)
        raise SystemExit(error.exit_code) from None
