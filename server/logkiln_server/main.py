"""The logkiln-server command."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from logkiln_core import locations
from logkiln_core.errors import InvalidError, KilnError
from logkiln_core.profiles import Profile

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command(epilog="Example: logkiln-server --data /srv/logkiln --redact strict")
def run(
    data: Annotated[
        Path,
        typer.Option(metavar="DIR", help="Where logs are kept.", default_factory=locations.default_data),
    ],
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to take calls. Port 0 picks a free one.")
    ] = locations.DEFAULT_ADDRESS,
    redact: Annotated[Profile, typer.Option(help="The least redaction that a log gets.")] = Profile.STANDARD,
    rules: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of redaction settings.")] = None,
    allow_insecure: Annotated[
        bool, typer.Option("--allow-insecure", help="Listen beyond loopback, although calls are not encrypted.")
    ] = False,
) -> None:
    """Store build logs as redacted templates, and serve them over gRPC.

    The first start writes the administrator's token to DIR/admin.token.
    """
    logging.basicConfig(format="logkiln-server: %(message)s")
    for name in ("logkiln", "logkiln_server"):
        logging.getLogger(name).setLevel(logging.INFO)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.umask(0o077)
    try:
        if not locations.is_loopback(listen) and not allow_insecure:
            raise InvalidError(
                f"{listen} is beyond loopback, where tokens and logs would travel unencrypted;"
                " give --allow-insecure if that network is trusted"
            )
        # Imported late: --help need not wait for them, and gRPC reads its environment as it loads.
        import asyncio

        from logkiln_core.redaction import Settings, load_settings
        from logkiln_server.lifecycle import serve

        asyncio.run(serve(data, listen, redact, load_settings(rules) if rules else Settings()))
    except KilnError as error:
        logging.error("%s", error)
        raise typer.Exit(error.exit_code) from None


def main() -> None:
    app(prog_name="logkiln-server")
