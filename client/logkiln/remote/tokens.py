"""Who may call a server."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from logkiln_core.errors import InvalidError
from logkiln_core.times import to_datetime
from logkiln_proto.v1 import tokens_pb2 as pb

if TYPE_CHECKING:
    from logkiln.remote.connection import Remote


class Scope(StrEnum):
    WRITE = "write"
    READ = "read"
    ADMIN = "admin"


class Token(NamedTuple):
    name: str
    scope: Scope
    created: datetime


class Tokens:
    """Methods of Server. Each needs an admin token."""

    _remote: "Remote"

    def create_token(self, name: str, scope: Scope | str) -> str:
        """Return the new token's secret. The server keeps only a hash, so it cannot be shown again."""
        if scope not in list(Scope):
            raise InvalidError("a token's scope is write, read or admin")
        request = pb.CreateTokenRequest(name=name, scope=pb.Scope.Value(f"SCOPE_{scope.upper()}"))
        (response,) = self._remote.query("CreateToken", request)
        return str(response.secret)

    def list_tokens(self) -> list[Token]:
        """In name order."""
        return [_token(response.token) for response in self._remote.query("ListTokens", pb.ListTokensRequest())]

    def revoke_token(self, name: str) -> None:
        """On return the token is refused, and the calls that were open under it have been ended."""
        list(self._remote.query("RevokeToken", pb.RevokeTokenRequest(name=name)))


def _token(message: pb.Token) -> Token:
    scope = Scope[pb.Scope.Name(message.scope).removeprefix("SCOPE_")]
    return Token(message.name, scope, to_datetime(message.created))
