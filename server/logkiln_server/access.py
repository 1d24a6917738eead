"""What each token allows, and the check of it. Nothing here is particular to gRPC."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Self

from sqlalchemy import Connection, select

from logkiln_core.errors import DeniedError, UnauthenticatedError
from logkiln_server import limits
from logkiln_server.rpc.calls import Scope
from logkiln_server.rpc.failures import explain
from logkiln_server.rpc.interruption import Interruption
from logkiln_server.store.schema import tokens
from logkiln_server.store.secrets import Secrets, Token, hash_of

log = logging.getLogger(__name__)

# An admin token allows every method, and is needed for any that is not here.
_METHODS = {
    Scope.WRITE: "Push Compare Append",
    Scope.READ: "Ls Cat Pull Grep Templates Params Diff Why Share Stats Verify Follow CreateLink ListLinks RevokeLink",
}
_SCOPES = {method: scope for scope, methods in _METHODS.items() for method in methods.split()}


def scope_for(method: str) -> Scope:
    return _SCOPES.get(method, Scope.ADMIN)


def bearer(authorization: str) -> str:
    """The token in the value of an Authorization header, or nothing."""
    scheme, _, secret = authorization.partition(" ")
    return secret if scheme.lower() == "bearer" else ""


def authorize(token: Token, method: str) -> None:
    if token.scope not in (needed := scope_for(method), Scope.ADMIN):
        raise DeniedError(f"{method} needs a token with {needed} scope, and {token.name!r} has {token.scope} scope")


def confirm(connection: Connection, token: Token) -> None:
    """Before a row is tied to a token by its name, which a later token may have taken."""
    if not connection.scalar(select(tokens.c.name).where(tokens.c.hash == token.hash).with_for_update()):
        raise UnauthenticatedError("the token was revoked")


class Gate:
    """Checks tokens against a copy of the catalog's, which it trusts for a short lease.

    A revocation waits out that lease, so it holds on every server of the catalog by the time that it is answered.
    """

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._tokens: dict[bytes, Token] = {}
        self._as_of = -math.inf
        self._reading = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, "tokens")  # its own, or every call could wait behind slow work
        self._held: dict[Interruption, bytes] = {}

    async def __aenter__(self) -> Self:
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._watching.cancel()
        self._thread.shutdown()

    async def identify(self, secret: str) -> Token:
        if not secret:
            raise UnauthenticatedError("a token is needed")
        hashed, now = hash_of(secret), time.monotonic()
        # An unknown token may have just been made through another server.
        await self._refresh(since=now - limits.TOKEN_LEASE_SECONDS if hashed in self._tokens else now)
        if hashed not in self._tokens:
            raise UnauthenticatedError("the token is not known, or was revoked")
        return self._tokens[hashed]

    @asynccontextmanager
    async def holding(self, token: Token) -> AsyncIterator[None]:
        """The block ends with an error as soon as the token is revoked."""
        revoked = Interruption()
        self._held[revoked] = token.hash
        try:
            async with revoked.possible():
                yield
        finally:
            del self._held[revoked]

    async def revoke(self, name: str) -> None:
        await asyncio.to_thread(self._secrets.delete_token, name)
        await self._refresh(since=time.monotonic())
        await asyncio.sleep(limits.TOKEN_LEASE_SECONDS)

    async def _refresh(self, since: float) -> None:
        """Have a copy that is no older than this. Callers that wait together share one query."""
        if self._as_of >= since:
            return
        async with self._reading:
            if self._as_of < since:
                begun = time.monotonic()
                known = await asyncio.wrap_future(self._thread.submit(self._secrets.tokens))
                self._tokens, self._as_of = {token.hash: token for token in known}, begun
                for revoked, hashed in self._held.items():
                    if hashed not in self._tokens:
                        revoked.trigger(UnauthenticatedError("the token was revoked"))

    async def _watch(self) -> None:
        """Renews the lease while calls are open, so that they hear of revocations and new ones need not wait."""
        failing = False
        while True:
            await asyncio.sleep(limits.TOKEN_LEASE_SECONDS / 2)
            try:
                if self._held:
                    await self._refresh(since=time.monotonic())
                    failing = False
            except Exception as error:
                if not failing:
                    log.warning("tokens cannot be checked: %s", explain(error))
                failing = True
