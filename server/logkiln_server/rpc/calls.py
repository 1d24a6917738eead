"""What the parts of the server have in common: how they answer a call, and what its token allows."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from logkiln_server.store.secrets import Token

Send = Callable[[Any], Awaitable[None]]
# Takes the request, or an asynchronous iterator of them, and sends the responses.
Behaviour = Callable[[Any, Send], Awaitable[None]]


class Scope(StrEnum):
    WRITE = "write"
    READ = "read"
    ADMIN = "admin"


calling_token: "ContextVar[Token]" = ContextVar("calling_token")


def caller_is_admin() -> bool:
    return calling_token.get().scope == Scope.ADMIN
