"""The store's keys, and the tokens that it knows. They are in the catalog, so that servers can share them."""

import hashlib
from secrets import token_bytes

from sqlalchemy import bindparam, delete, insert, select

from logkiln_server.store.database import Database
from logkiln_server.store.schema import keys, tokens

_SCOPE = select(tokens.c.scope).where(tokens.c.hash == bindparam("hash"))


class Secrets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def key(self, purpose: str) -> bytes:
        """Made on first use."""
        with self._database.writing() as connection:
            secret: bytes | None = connection.scalar(select(keys.c.secret).where(keys.c.purpose == purpose))
            if secret is None:
                secret = token_bytes(32)
                connection.execute(insert(keys).values(purpose=purpose, secret=secret))
            return secret

    def set_token(self, name: str, token: str, scope: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(tokens).where(tokens.c.name == name))
            connection.execute(insert(tokens).values(name=name, hash=_hash(token), scope=scope))

    def scope_of(self, token: str) -> str | None:
        with self._database.reading() as connection:
            scope: str | None = connection.scalar(_SCOPE, {"hash": _hash(token)})
            return scope


def _hash(token: str) -> bytes:
    """Tokens are long and random, so a slow or salted hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
