"""The Tokens service."""

import asyncio
import logging
import re
from functools import partial

from logkiln_core import locations
from logkiln_core.errors import DeniedError, InvalidError
from logkiln_proto.v1 import tokens_pb2 as pb
from logkiln_server.access import Gate
from logkiln_server.rpc.calls import Behaviour, Scope, Send
from logkiln_server.store.secrets import Secrets, Token

log = logging.getLogger(__name__)

_NUMBERS: dict[str, pb.Scope.ValueType] = {scope: pb.Scope.Value(f"SCOPE_{scope.name}") for scope in Scope}
_SCOPES = {number: str(scope) for scope, number in _NUMBERS.items()}


def behaviours(secrets: Secrets, gate: Gate) -> dict[str, Behaviour]:
    return {
        "CreateToken": partial(_create, secrets),
        "ListTokens": partial(_list, secrets),
        "RevokeToken": partial(_revoke, gate),
    }


async def _create(secrets: Secrets, request: pb.CreateTokenRequest, send: Send) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.@-]{0,63}", request.name, re.ASCII):
        raise InvalidError("a token's name is up to 64 letters, digits and ._@- and begins with a letter or a digit")
    if re.search("logkiln_[0-9a-f]{48}", request.name):
        raise InvalidError("that is a token's secret, and names are not kept secret")
    if request.scope not in _SCOPES:
        raise InvalidError("a token's scope is write, read or admin")
    token, secret = await asyncio.to_thread(secrets.create_token, request.name, _SCOPES[request.scope])
    log.info("token created", extra={"token": token.name, "scope": token.scope})
    await send(pb.CreateTokenResponse(token=_message(token), secret=secret))


async def _list(secrets: Secrets, _: pb.ListTokensRequest, send: Send) -> None:
    for token in sorted(await asyncio.to_thread(secrets.tokens)):
        await send(pb.ListTokensResponse(token=_message(token)))


async def _revoke(gate: Gate, request: pb.RevokeTokenRequest, send: Send) -> None:
    if request.name == "admin":
        raise DeniedError(
            "the token 'admin' is the way in that always remains;"
            f" to change it and end its share links, delete {locations.TOKEN_FILE} in the data folder and restart"
            " the server"
        )
    await gate.revoke(request.name)
    log.info("token revoked", extra={"token": request.name})
    await send(pb.RevokeTokenResponse())


def _message(token: Token) -> pb.Token:
    return pb.Token(name=token.name, scope=_NUMBERS[token.scope], created=token.created)
