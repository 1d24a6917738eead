"""Signed-in browsers. A session is a row that refers to its token, so revoking the token deletes it."""

import time
from secrets import token_hex

from sqlalchemy import delete, insert, select

from logkiln_server import limits
from logkiln_server.access import confirm
from logkiln_server.store.database import Database
from logkiln_server.store.schema import sessions, tokens
from logkiln_server.store.secrets import Token, hash_of

COOKIE = "logkiln_session"


def begin(database: Database, token: Token) -> str:
    """Return the secret for the cookie."""
    secret, now = token_hex(24), int(time.time())
    with database.writing() as connection:
        confirm(connection, token)
        connection.execute(delete(sessions).where(sessions.c.expires <= now))
        expires = now + limits.SESSION_SECONDS
        connection.execute(insert(sessions).values(hash=hash_of(secret), token=token.name, expires=expires))
    return secret


def token_of(database: Database, secret: str) -> Token | None:
    current = sessions.c.hash == hash_of(secret), sessions.c.expires > int(time.time())
    with database.reading() as connection:
        row = connection.execute(select(*tokens.c[Token._fields]).join_from(sessions, tokens).where(*current)).first()
    return Token(*row) if row else None


def end(database: Database, secret: str) -> None:
    with database.writing() as connection:
        connection.execute(delete(sessions).where(sessions.c.hash == hash_of(secret)))


def form_key(secret: str) -> str:
    """What this session's forms carry, and another site cannot know."""
    return hash_of(f"forms {secret}").hex()
