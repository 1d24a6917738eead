"""Redacts a live log again as a whole, and swaps the result in: to revise it while it goes on, and to end it."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from logkiln_core.encoding import from_text, to_text
from logkiln_core.errors import ExistsError, InvalidError, KilnError, LimitError, NotFoundError, UnavailableError
from logkiln_core.journal import Journal
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.intake.batcher import Batcher
from logkiln_server.intake.room import check_room
from logkiln_server.live import pieces
from logkiln_server.live.contents import FirstLines, Merged
from logkiln_server.live.position import Position
from logkiln_server.live.session import Session
from logkiln_server.live.swaps import Swap, Swaps
from logkiln_server.store import live
from logkiln_server.store.arrival import Arrival
from logkiln_server.store.live import Head
from logkiln_server.store.store import Store

_UP_TO_LAST_SPACE = re.compile(rb"(?s).*\s")


class Sealer:
    """The text that the writer sent is preferred to the stored one, from which no secret can be learned any more."""

    def __init__(self, store: Store, batcher: Batcher, swaps: Swaps) -> None:
        self._store, self._batcher, self._swaps = store, batcher, swaps

    async def revise(self, session: Session, stored: Position, end: Position) -> bool:
        """Let a log that ends at `stored` go on to `end`, where a line ends. Returns False if it has changed."""
        check_room(self._store.folder)
        head = await self._head_of(session)
        if not head or (head.log.state, head.end) != (pb.STATE_LIVE, stored):
            return False
        log = _described(head, pb.STATE_LIVE, session.log.profile)
        return await self._swap(Swap(head, log, FirstLines(session.content, end.breaks), end=end))

    async def seal(self, session: Session, labels: Mapping[str, str], incomplete: bool) -> bool:
        """Returns False if another writer had stored the same log."""
        try:
            if session.refusal:
                raise session.refusal
            return await self._seal(session, labels, incomplete)
        except (InvalidError, LimitError):
            await self._end_refused(session, labels)
            raise

    async def abandon_stray(self, head: Head) -> bool:
        """Seal a log that has no session as incomplete. Returns False if it has changed."""
        return await self._swap_stored(head, _described(head, pb.STATE_INCOMPLETE, head.log.profile), {})

    async def _seal(self, session: Session, labels: Mapping[str, str], incomplete: bool) -> bool:
        for _ in range(limits.SEAL_ATTEMPTS):
            if not (head := await self._head_of(session)):
                return await self._push(session, labels, incomplete)
            if head.log.state == pb.STATE_COMPLETE:
                return True
            if await (self._abandon if incomplete else self._complete)(head, session, labels):
                return True
        raise UnavailableError("the log kept changing while it was being sealed; try again")

    async def _end_refused(self, session: Session, labels: Mapping[str, str]) -> None:
        """The lines that were stored make an incomplete log. Without any, its name is free for a better attempt."""

        def withdraw(head: Head) -> None:
            with self._store.database.writing() as connection:
                live.withdraw(connection, head)

        if (head := await self._head_of(session)) and head.log.state == pb.STATE_LIVE:
            if head.log.size:
                await self._swap_stored(head, _described(head, pb.STATE_INCOMPLETE, head.log.profile), labels)
            else:
                await asyncio.to_thread(withdraw, head)

    async def _complete(self, head: Head, session: Session, labels: Mapping[str, str]) -> bool:
        content = session.content
        fields = {"identity": self._store.catalog.identity(content.digest()), "sent_size": content.size}
        log = _described(head, pb.STATE_COMPLETE, session.log.profile)
        return await self._swap(Swap(head, log, content, labels, fields))

    async def _abandon(self, head: Head, session: Session, labels: Mapping[str, str]) -> bool:
        content, log = session.content, _described(head, pb.STATE_INCOMPLETE, session.log.profile)
        if await asyncio.to_thread(lambda: Position.at_end(to_text(content.chunks())[1])) < head.end:
            return await self._swap_stored(head, log, labels)
        if log.profile != Profile.NONE.rank:
            await asyncio.to_thread(_drop_last_word, content)
        return await self._swap(Swap(head, log, content, labels))

    async def _push(self, session: Session, labels: Mapping[str, str], incomplete: bool) -> bool:
        if session.was_stored:
            raise NotFoundError("the log was removed from the server before it had ended")
        if incomplete:
            raise ExistsError("the name is taken, and an incomplete log replaces no other")
        log, content = pb.Log(), session.content
        log.CopyFrom(session.log)
        log.labels.update(labels)
        log.state = pb.STATE_COMPLETE
        arrival = Arrival(log, content.digest(), session.replace, content.size)
        outcome = await (await self._batcher.submit(arrival, content))
        if isinstance(outcome, KilnError):
            raise outcome
        return outcome

    async def _swap(self, swap: Swap) -> bool:
        """With what the writer sent, less what a purge has taken from the stored text."""
        if not swap.head.rewrites:
            return await self._swaps.make(swap)
        async with self._stored(swap.head) as stored:
            redactor = self._store.redactor(Profile.of_rank(swap.log.profile))
            return await self._swaps.make(swap._replace(content=Merged(stored, swap.content, redactor)))

    async def _swap_stored(self, head: Head, log: pb.Log, labels: Mapping[str, str]) -> bool:
        async with self._stored(head) as stored:
            return await self._swaps.make(Swap(head, log, stored, labels))

    @asynccontextmanager
    async def _stored(self, head: Head) -> AsyncIterator[Journal]:
        """The text as it is now. If that is newer than `head`, a swap that goes by `head` is not made."""

        def read() -> None:
            with pieces.reading(self._store, head.id) as found:
                now, spans = found or (head, [])
                for chunk in from_text(now.log.encoding, (pieces.text_of(self._store, span) for span in spans)):
                    content.append(chunk)

        content = Journal(self._batcher.spool_folder)
        try:
            await asyncio.to_thread(read)
            yield content
        finally:
            content.discard()

    async def _head_of(self, session: Session) -> Head | None:
        def look_up() -> Head | None:
            with self._store.database.reading() as connection:
                return live.by_writer(connection, [session.writer]).get(session.writer)

        return await asyncio.to_thread(look_up)


def _described(head: Head, state: pb.State.ValueType, profile: pb.Profile.ValueType) -> pb.Log:
    was = head.log
    return pb.Log(name=was.name, labels=was.labels, time=was.time, state=state, profile=max(profile, was.profile))


def _drop_last_word(content: Journal) -> None:
    """It may be half a secret, which no rule would know."""
    end = b"".join(content.chunks(start := max(content.size - limits.LAST_WORD_BYTES, 0)))
    size = start + (kept.end() if (kept := _UP_TO_LAST_SPACE.match(end)) else 0)
    content.truncate(size + (size % 2 if to_text(content.chunks())[0] else 0))
