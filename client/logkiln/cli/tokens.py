"""`logkiln token`: who may call a server."""

from typing import Annotated

import typer

import logkiln
from logkiln.cli.display import minute, write_table
from logkiln.cli.options import Address, Json, argument
from logkiln.cli.terminal import say, write_json, write_line
from logkiln.remote.tokens import Scope

Name = Annotated[str, argument("NAME")]


def create(
    name: Name,
    scope: Annotated[Scope, typer.Option("--scope", help="What the token allows.")],
    server: Address = None,
    json: Json = False,
) -> None:
    """Make a token and print it. It cannot be shown again.

    A write token stores new logs, and can neither read nor replace any. A read token reads and searches. An admin
    token does everything.

    \b
    Examples:
      logkiln token create builder-7 --scope write > builder-7.token
    """
    with logkiln.connect(server) as connected:
        secret = connected.create_token(name, scope)
    if json:
        write_json({"name": name, "scope": scope, "secret": secret})
    else:
        say(f"Created the {scope} token {name}. Give it to clients as LOGKILN_TOKEN; it cannot be shown again.")
        write_line(secret)


def ls(server: Address = None, json: Json = False) -> None:
    """List each token's name, scope and time of making.

    \b
    Examples:
      logkiln token list --json
    """
    with logkiln.connect(server) as connected:
        tokens = connected.list_tokens()
    if json:
        for token in tokens:
            write_json(token._asdict())
    else:
        write_table(["CREATED (UTC)", "SCOPE", "NAME"], [[minute(t.created), t.scope, t.name] for t in tokens])


def revoke(name: Name, server: Address = None) -> None:
    """Delete a token, and end the calls that are open under it.

    \b
    Examples:
      logkiln token revoke builder-7
    """
    with logkiln.connect(server) as connected:
        connected.revoke_token(name)
    say(f"Revoked {name}.")
