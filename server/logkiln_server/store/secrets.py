"""The store's keys, and the tokens that it knows. They are in the catalog, so that servers can share them."""

import hashlib
import time
from secrets import token_bytes, token_hex
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select
from sqlalchemy.exc import IntegrityError

from logkiln_core.errors import ExistsError, LimitError, NotFoundError
from logkiln_server import limits
from logkiln_server.store.database import Database
from logkiln_server.store.schema import keys, tokens


class Token(NamedTuple):
    name: str
    scope: str
    created: int
    hash: bytes


class Secrets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def key(self, purpose: str) -> bytes:
        """Made on first use."""
        query = select(keys.c.secret).where(keys.c.purpose == purpose)
        with self._database.reading() as connection:
            secret: bytes | None = connection.scalar(query)
        if secret is None:
            with self._database.writing() as connection:
                if (secret := connection.scalar(query)) is None:  # another server may have been first
                    connection.execute(insert(keys).values(purpose=purpose, secret=(secret := token_bytes(32))))
        return secret

    def tokens(self) -> list[Token]:
        with self._database.reading() as connection:
            return [Token(*row) for row in connection.execute(select(*tokens.c[Token._fields]))]

    def create_token(self, name: str, scope: str) -> tuple[Token, str]:
        """Also returns its secret, which is not kept."""
        secret = new_secret()
        token = Token(name, scope, int(time.time()), hash_of(secret))
        with self._database.writing() as connection:
            if connection.execute(select(func.count()).select_from(tokens)).scalar_one() >= limits.TOKENS:
                raise LimitError(f"a server can have at most {limits.TOKENS:,} tokens; revoke some")
            try:
                connection.execute(insert(tokens).values(token._asdict()))
            except IntegrityError:
                raise ExistsError(f"a token is already named {name!r}") from None
        return token, secret

    def set_token(self, name: str, secret: str, scope: str) -> None:
        """Make this the token of that name, unless it is already."""
        token = Token(name, scope, int(time.time()), hash_of(secret))
        named, same = tokens.c.name == name, tokens.c.hash == token.hash
        with self._database.writing() as connection:
            if connection.scalar(select(tokens.c.scope).where(named & same)) != scope:
                connection.execute(delete(tokens).where(named | same))
                connection.execute(insert(tokens).values(token._asdict()))

    def delete_token(self, name: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(delete(tokens).where(tokens.c.name == name)).rowcount:
                raise NotFoundError("no token has that name")  # not quoted, as it may be the secret, given by mistake


def new_secret() -> str:
    return f"logkiln_{token_hex(24)}"


def hash_of(secret: str) -> bytes:
    """Tokens are long and random, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()
