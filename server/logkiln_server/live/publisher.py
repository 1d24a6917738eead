"""Makes the new lines of all sessions visible, in rounds that each share a segment and a commit."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from logkiln_core.errors import InvalidError, KilnError, LimitError
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.intake.room import check_room
from logkiln_server.live import pieces
from logkiln_server.live.forward import Forward
from logkiln_server.live.pieces import Piece
from logkiln_server.live.position import Position
from logkiln_server.live.sealer import Sealer
from logkiln_server.live.session import Session, Standing
from logkiln_server.rpc.failures import explain
from logkiln_server.store import live
from logkiln_server.store.live import Head
from logkiln_server.store.store import Store

log = logging.getLogger(__name__)


class _Addition(NamedTuple):
    session: Session
    head: Head | None  # None for a new log
    piece: Piece


class Publisher:
    def __init__(self, store: Store, sealer: Sealer, sessions: dict[bytes, Session], pause: float) -> None:
        self._store = store
        self._sealer = sealer
        self._pause = pause
        self._sessions = sessions
        self._redactors = {profile.rank: store.redactor(profile) for profile in Profile}
        self._thread = ThreadPoolExecutor(1, "publish")
        self._opening = asyncio.Event()
        self._to_join: dict[int, int] = {}
        self._next_survey = 0.0
        self._is_revising_failing = False

    def hurry(self) -> None:
        """A new session is waiting to be opened."""
        self._opening.set()

    async def check(self, log: pb.Log) -> None:
        await asyncio.to_thread(self._redactors[log.profile].check_metadata, log.name, log.labels)

    async def run(self) -> None:
        due, failing = 0.0, False
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._opening.wait(), max(due - time.monotonic(), 0.001))
                self._opening.clear()
                is_due = time.monotonic() >= due
                sessions = [
                    session
                    for session in self._sessions.values()
                    if not session.standing or (is_due and not session.sealing and not session.revising)
                ]
                error, is_behind = None, False
                try:
                    is_behind = await asyncio.wrap_future(self._thread.submit(self._round, sessions, is_due))
                except Exception as failure:
                    error = explain(failure)
                    if not failing:
                        log.warning("live logs are falling behind: %s", error)
                failing = bool(error)
                for session in sessions:
                    self._follow_up(session, error)
                if is_due:
                    due = time.monotonic() + (1 if failing else limits.BUSY_ROUND_SECONDS if is_behind else self._pause)
                await asyncio.sleep(limits.BUSY_ROUND_SECONDS)
        finally:
            await self.settled()

    async def settled(self, session: Session | None = None) -> None:
        """Wait for the round that is under way, and for a revision of this session's log."""
        await asyncio.wrap_future(self._thread.submit(bool))
        if session and session.revising:
            await asyncio.wait([session.revising])

    def release(self, session: Session) -> None:
        """In turn with the rounds, one of which may be using it."""
        self._thread.submit(_release, session)

    def _follow_up(self, session: Session, error: KilnError | None) -> None:
        if not session.opened.done() and (session.standing or error):
            session.opened.set_result(None if session.standing else error)
        is_open = self._sessions.get(session.writer) is session and not session.sealing
        if is_open and session.standing is Standing.LIVE and session.forward and session.forward.wants_revision:
            session.revising = asyncio.create_task(self._revise(session, session.forward))

    async def _revise(self, session: Session, forward: Forward) -> None:
        """Meanwhile the session takes part in no round."""
        try:
            with forward.hindsight.redacting_again():
                if await self._sealer.revise(session, forward.stored, forward.passed):
                    forward.note_stored()
            self._is_revising_failing = False
        except Exception as failure:
            if not self._is_revising_failing:
                log.warning("live logs are falling behind: %s", explain(failure))
            self._is_revising_failing = True
        finally:
            session.revising = None

    def _round(self, sessions: list[Session], with_joining: bool) -> bool:
        """Returns whether some session has more."""
        if wanted := [session for session in sessions if _has_work(session)]:
            with self._store.database.reading() as connection:
                heads = live.by_writer(connection, [session.writer for session in wanted])
            share = max(limits.ROUND_BYTES // len(wanted), limits.LEAST_SHARE_BYTES)
            additions = [self._addition(session, heads.get(session.writer), share) for session in wanted]
            self._commit([addition for addition in additions if addition])
        if with_joining:
            self._join_pieces()
        return any(map(_is_behind, wanted))

    def _addition(self, session: Session, head: Head | None, share: int) -> _Addition | None:
        if not head:
            if not session.standing and not session.was_stored:
                return _Addition(session, None, Piece(session.log, 0, b""))
            session.standing = Standing.UNSEEN
            return None
        session.was_stored = True
        if head.log.state == pb.STATE_COMPLETE:
            session.standing = Standing.COMPLETE
            return None
        if head.log.state == pb.STATE_INCOMPLETE:
            if not session.sealing or not session.standing:
                self._reopen(session, head)
            return None
        session.standing = Standing.LIVE
        forward = session.forward
        if not forward or forward.stored != head.end:  # the log has also grown elsewhere
            if forward:
                forward.close()
            redactor = self._redactors[max(session.log.profile, head.log.profile)]
            forward = session.forward = Forward(redactor, Position(*head.end), self._pause)
        if not forward.ready():
            try:
                if chunk := session.content.read(forward.fed, share):
                    forward.feed(chunk)
            except (InvalidError, LimitError) as refusal:  # of this log alone, so the round goes on
                session.forward, session.refusal = None, refusal
                return None
            except Exception:
                session.forward = None
                raise
        if not (text := forward.storable()):
            return None
        described = pb.Log(encoding=forward.encoding)
        described.MergeFrom(head.log)
        return _Addition(session, head, Piece(described, head.parts if head.log.records else 0, text))

    def _reopen(self, session: Session, head: Head) -> None:
        with pieces.reading(self._store, head.id) as found:
            if not found or found[0].log.state != pb.STATE_INCOMPLETE:
                return
            end = Position.at_end(pieces.text_of(self._store, span) for span in found[1])
        with self._store.database.writing() as connection:
            is_reopened = live.reopen(connection, found[0], end)
        if is_reopened:
            session.standing = Standing.LIVE

    def _commit(self, additions: list[_Addition]) -> None:
        if not additions:
            return
        check_room(self._store.folder)
        written = pieces.write(self._store, (addition.piece for addition in additions))
        made = []
        with pieces.entering(self._store, [written]) as (connection, parts):
            for (session, head, piece), part in zip(additions, parts, strict=False):
                if head:
                    made.append(live.append(connection, head, part, Position(*head.end).after(piece.text)))
                else:
                    made.append(live.create(connection, session.writer, session.log, part))
        for (session, head, piece), is_made in zip(additions, made, strict=False):
            if not head:
                session.standing = Standing.LIVE if is_made else Standing.UNSEEN
                session.was_stored = is_made
            elif is_made and session.forward:
                session.forward.note_stored(piece.text)

    def _join_pieces(self) -> None:
        if not self._to_join and time.monotonic() > self._next_survey:
            self._next_survey = time.monotonic() + 1
            with self._store.database.reading() as connection:
                vacated_by = time.time() - limits.VACATED_PIECE_SECONDS
                self._to_join = live.scattered(connection, vacated_by, limits.CROWDED_PIECES, limits.JOINED_BYTES)
        deadline = time.monotonic() + limits.JOINING_SECONDS
        while self._to_join and time.monotonic() < deadline:
            try:
                pieces.join(self._store, *self._to_join.popitem())
            except Exception as failure:
                self._next_survey = time.monotonic() + 30
                log.warning("the pieces of a live log stay apart for now: %s", explain(failure))


def _is_behind(session: Session) -> bool:
    return session.standing is Standing.LIVE and session.content.size > (session.forward.fed if session.forward else 0)


def _has_work(session: Session) -> bool:
    if session.standing is not Standing.LIVE or session.refusal:
        return not session.standing
    forward = session.forward
    return _is_behind(session) or bool(forward and (forward.ready() or forward.wants_revision))


def _release(session: Session) -> None:
    session.content.discard()
    if session.forward:
        session.forward.close()
