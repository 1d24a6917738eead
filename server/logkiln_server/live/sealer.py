"""Redacts a live log again as a whole, and swaps the result in. Logs that end together share a segment."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from logkiln_core.encoding import from_text, to_text
from logkiln_core.errors import KilnError, UnavailableError
from logkiln_core.journal import Journal
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.intake.batcher import Batcher
from logkiln_server.intake.worker import Job, Packed, Worker
from logkiln_server.live import pieces
from logkiln_server.live.position import Position
from logkiln_server.live.session import Session
from logkiln_server.rpc.failures import explain
from logkiln_server.store import live, rows
from logkiln_server.store.arrival import Arrival
from logkiln_server.store.live import Head
from logkiln_server.store.rows import Part
from logkiln_server.store.store import Store

_UP_TO_LAST_SPACE = re.compile(rb"(?s).*\s")


class _Text(NamedTuple):
    """What to seal a log with. Unless it is `final`, it stands only if the log is still as in `head`."""

    head: Head
    content: Journal
    final: bool = False


@dataclass
class _Seal:
    text: _Text
    log: pb.Log
    labels: Mapping[str, str]
    fields: Mapping[str, object]
    done: asyncio.Future[bool | KilnError] = field(default_factory=asyncio.Future)


class Sealer:
    """The text that the writer sent is preferred to the stored one, from which no secret can be learned any more.

    But a log that a purge has changed is sealed from what is stored, or the purged value would come back.
    """

    def __init__(self, store: Store, batcher: Batcher) -> None:
        self._store = store
        self._batcher = batcher
        self._waiting: list[_Seal] = []
        self._has_work = asyncio.Event()

    async def run(self) -> None:
        await asyncio.gather(*map(self._work, self._batcher.workers))

    async def complete(self, session: Session, labels: Mapping[str, str]) -> bool:
        """Returns False if another writer had stored the same log."""
        content = session.content
        fields = {"identity": self._store.catalog.identity(content.digest()), "sent_size": content.size}
        for _ in range(limits.SEAL_ATTEMPTS):
            if not (head := await self.head_of(session)):
                return await self._push(session, labels)
            if head.log.state == pb.STATE_COMPLETE:
                return True
            if head.rewrites:
                session.drained = session.drained or asyncio.Future()
                if error := await session.drained:
                    raise error
                text = await asyncio.to_thread(self._stored, head)
            else:
                text = _Text(head, content, final=True)
            if text and await self._seal(text, pb.STATE_COMPLETE, session.log.profile, labels, fields):
                return True
        raise UnavailableError("the log kept changing while it was being sealed; try again")

    async def abandon(self, head: Head, session: Session | None, labels: Mapping[str, str]) -> bool:
        """Seal a log as incomplete. Returns False if it changed meanwhile."""
        text = await asyncio.to_thread(self._remains, head, session)
        profile = session.log.profile if session else head.log.profile
        return bool(text and await self._seal(text, pb.STATE_INCOMPLETE, profile, labels, {}))

    async def head_of(self, session: Session) -> Head | None:
        def look_up() -> Head | None:
            with self._store.database.reading() as connection:
                return live.by_writer(connection, [session.writer]).get(session.writer)

        return await asyncio.to_thread(look_up)

    async def _push(self, session: Session, labels: Mapping[str, str]) -> bool:
        log, content = pb.Log(), session.content
        log.CopyFrom(session.log)
        log.labels.update(labels)
        log.state = pb.STATE_COMPLETE
        arrival = Arrival(log, content.digest(), session.replace, content.size)
        outcome = await (await self._batcher.submit(arrival, content))
        if isinstance(outcome, KilnError):
            raise outcome
        return outcome

    def _stored(self, head: Head) -> _Text | None:
        with pieces.reading(self._store, head.id) as found:
            if not found:
                return None
            content = Journal(self._batcher.spool_folder)
            try:
                for chunk in from_text(found[0].log.encoding, (pieces.text_of(self._store, span) for span in found[1])):
                    content.append(chunk)
            except BaseException:
                content.discard()
                raise
        return _Text(found[0], content)

    def _remains(self, head: Head, session: Session | None) -> _Text | None:
        if not session or head.rewrites or Position.at_end(to_text(session.content.chunks())[1]) < head.end:
            return self._stored(head)
        content = session.content
        if session.log.profile != Profile.NONE.rank:  # the last word may be half a secret, which no rule would know
            end = b"".join(content.chunks(start := max(content.size - limits.LAST_WORD_BYTES, 0)))
            size = start + (kept.end() if (kept := _UP_TO_LAST_SPACE.match(end)) else 0)
            content.truncate(size + (size % 2 if to_text(content.chunks())[0] else 0))
        return _Text(head, content)

    async def _seal(
        self,
        text: _Text,
        state: pb.State.ValueType,
        profile: pb.Profile.ValueType,
        labels: Mapping[str, str],
        fields: Mapping[str, object],
    ) -> bool:
        was = text.head.log
        log = pb.Log(name=was.name, labels={**was.labels, **labels}, time=was.time, state=state)
        log.profile = max(profile, was.profile)
        self._waiting.append(seal := _Seal(text, log, labels, fields))
        self._has_work.set()
        try:
            outcome = await seal.done
        finally:
            if not text.final:
                text.content.discard()
        if isinstance(outcome, KilnError):
            raise outcome
        return outcome

    async def _work(self, worker: Worker) -> None:
        while True:
            await self._has_work.wait()
            if not (batch := self._take()):
                continue
            try:
                jobs = [Job(batch[name].log, batch[name].text.content) for name in sorted(batch)]
                outcomes = await asyncio.to_thread(self._swap, batch, await worker.pack(jobs))
            except Exception as failure:
                outcomes = dict.fromkeys(batch, explain(failure))
            for name, seal in batch.items():
                if not seal.done.done():
                    seal.done.set_result(outcomes[name])

    def _take(self) -> dict[str, _Seal]:
        batch: dict[str, _Seal] = {}
        size = 0
        while self._waiting and (seal := self._waiting[0]).log.name not in batch:
            size += seal.text.content.size
            if batch and size > limits.BATCH_BYTES:
                break
            batch[seal.log.name] = self._waiting.pop(0)
        if not self._waiting:
            self._has_work.clear()
        return batch

    def _swap(self, batch: dict[str, _Seal], packed: Packed) -> dict[str, bool | KilnError]:
        outcomes: dict[str, bool | KilnError] = {**dict.fromkeys(batch, False), **packed.refused}
        with pieces.entering(self._store, packed.written) as (connection, entered):
            parts: dict[str, list[Part]] = defaultdict(list)
            for part in entered:
                parts[part.entry.log.name].append(part)
            vacated: set[int] = set()
            for name in batch.keys() - packed.refused.keys():
                seal, head = batch[name], batch[name].text.head
                now = live.by_id(connection, head.id)
                if not now or now.log.state == pb.STATE_COMPLETE or now.rewrites != head.rewrites:
                    continue
                fields = {**seal.fields, "redactions": dict(packed.redactions[name]) or None}
                left = live.seal(connection, now if seal.text.final else head, parts[name], seal.labels, **fields)
                outcomes[name] = left is not None
                vacated.update(left or ())
            rows.retire_if_unused(connection, list(vacated))
        return outcomes
