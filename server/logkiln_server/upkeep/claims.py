"""One server at a time rewrites segments. A command on any server comes before the background work of all."""

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import TypeVar

from logkiln_server.store.database import Database

T = TypeVar("T")

_COMMAND, _REWRITING = "command", "rewriting"


def as_command(database: Database, work: Iterator[T]) -> Generator[T | None, None, None]:
    """Yields while it waits for its turn, so that it can be given up."""
    with ExitStack() as held:
        for name in (_COMMAND, _REWRITING):
            while not _try(held, database, name):
                time.sleep(0.1)
                yield None
        yield from work


def as_chore(database: Database, work: Iterator[None]) -> Generator[None, None, None]:
    """Does nothing while another server has the work, and stops at the first step after a command has asked."""
    with ExitStack() as held:
        if not database.is_claimed(_COMMAND) and _try(held, database, _REWRITING):
            for _ in work:
                yield
                if database.is_claimed(_COMMAND):
                    return


def if_unclaimed(database: Database, name: str, work: Iterator[T]) -> Generator[T, None, None]:
    with database.claim(name) as is_mine:
        if is_mine:
            yield from work


def _try(held: ExitStack, database: Database, name: str) -> bool:
    with ExitStack() as attempt:
        if is_mine := attempt.enter_context(database.claim(name)):
            held.push(attempt.pop_all())
    return is_mine
