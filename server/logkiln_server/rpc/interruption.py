"""Ends what another task is waiting for, with an error that says why."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from logkiln_core.errors import KilnError


class Interruption:
    def __init__(self) -> None:
        self._error: KilnError | None = None
        self._waits: set[asyncio.Timeout] = set()

    def trigger(self, error: KilnError) -> None:
        """Every block under `possible`, now or later, raises this error."""
        if not self._error:
            self._error = error
            for wait in self._waits:
                wait.reschedule(0)

    @asynccontextmanager
    async def possible(self) -> AsyncIterator[None]:
        if self._error:
            raise self._error.with_traceback(None)
        try:
            async with asyncio.timeout(None) as wait:
                self._waits.add(wait)
                try:
                    yield
                finally:
                    self._waits.remove(wait)
        except TimeoutError:
            if self._error:
                raise self._error.with_traceback(None) from None
            raise
