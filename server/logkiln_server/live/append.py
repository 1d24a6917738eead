"""Append calls, and the sessions that outlast them."""

import asyncio
import hashlib
import logging
import time
from collections.abc import AsyncIterator, Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

from prometheus_client import Counter, Gauge

from logkiln_core.errors import ExistsError, InvalidError, LimitError, NotFoundError, UnavailableError
from logkiln_core.names import check_labels
from logkiln_core.profiles import Profile
from logkiln_core.redaction import RULES_VERSION
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.live_pb2 import AppendRequest, AppendResponse
from logkiln_server import limits
from logkiln_server.intake import push
from logkiln_server.live.publisher import Publisher
from logkiln_server.live.sealer import Sealer
from logkiln_server.live.session import Session, Standing
from logkiln_server.rpc.calls import Send
from logkiln_server.rpc.failures import explain
from logkiln_server.store.arrival import Arrival

log = logging.getLogger(__name__)
T = TypeVar("T")


_OPEN = Gauge("logkiln_live_logs", "Live logs that are being written through this server")
SEALED = Counter("logkiln_live_sealed", "Live logs sealed", ["state"])


class Appends:
    def __init__(
        self,
        sessions: dict[bytes, Session],
        publisher: Publisher,
        sealer: Sealer,
        folder: Path,
        least: Profile,
        silence: float,
    ) -> None:
        self.sessions = sessions
        self._publisher, self._sealer = publisher, sealer
        self._folder, self._least = folder, least
        self._heartbeat = min(limits.HEARTBEAT_SECONDS, silence / 4)
        _OPEN.set_function(sessions.__len__)

    async def serve(self, requests: AsyncIterator[AppendRequest], send: Send) -> None:
        first = await anext(requests, AppendRequest())
        if not first.HasField("open"):
            raise InvalidError("an append must begin with `open`")
        call = object()
        session = await self._beating(self._open(first.open, call), send)
        is_new = True
        if session.standing is Standing.COMPLETE:
            self._drop(session)
        else:
            opened = AppendResponse.Opened(
                offset=session.content.size,
                heartbeat_seconds=self._heartbeat,
                unseen=session.standing is Standing.UNSEEN,
            )
            await send(AppendResponse(opened=opened))
            is_new = await self._beating(self._receive(session, call, requests), send)
        await send(AppendResponse(sealed=AppendResponse.Sealed(unchanged=not is_new)))

    def seal(self, session: Session, labels: Mapping[str, str], incomplete: bool) -> asyncio.Task[bool]:
        """It goes on if the call breaks, since the writer may have stopped waiting."""
        session.call = None
        session.sealing = asyncio.create_task(self._seal(session, labels, incomplete))
        session.sealing.add_done_callback(_note_failure)
        return session.sealing

    async def _beating(self, work: Coroutine[Any, Any, T], send: Send) -> T:
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=self._heartbeat))[0]:
                await send(AppendResponse())
            return task.result()
        finally:
            task.cancel()

    async def _open(self, request: AppendRequest.Open, call: object) -> Session:
        if not 16 <= len(request.writer) <= 64:
            raise InvalidError("`writer` must be 16 to 64 random bytes")
        described = await self._described(request)
        writer = hashlib.sha256(request.writer).digest()[:16]
        while (session := self.sessions.get(writer)) and session.sealing:
            await asyncio.wait([session.sealing])
        if session and request.restart:
            self._drop(session)
        if not (session := self.sessions.get(writer)):
            if len(self.sessions) >= limits.LIVE_LOGS:
                raise LimitError(f"the server is at its limit of {limits.LIVE_LOGS} live logs at once; try later")
            session = Session(writer, described, request.replace, request.was_stored, self._folder)
            self.sessions[writer] = session
            self._publisher.hurry()
        session.call, session.heard = call, time.monotonic()
        if error := await asyncio.shield(session.opened):
            self._drop(session)
            raise error
        return session

    async def _described(self, request: AppendRequest.Open) -> pb.Log:
        profile = push.settle(request.redact, self._least)
        begin = pb.PushStep.Begin(name=request.name, labels=request.labels, replace=request.replace)
        begin.time = request.time if request.HasField("time") else int(time.time())
        if refusal := push.refusal_of(begin):
            raise refusal
        described = Arrival.of(begin, profile, b"").log
        described.state = pb.STATE_LIVE
        described.rules_version = 0 if profile == Profile.NONE.rank else RULES_VERSION
        await self._publisher.check(described)
        return described

    async def _receive(self, session: Session, call: object, requests: AsyncIterator[AppendRequest]) -> bool:
        async for request in requests:
            if request.HasField("end"):
                await self._check_labels(session, request.end.labels)
            async with session.appending:
                if session.call is not call:
                    raise UnavailableError("the log was opened again, or its writer was silent for too long")
                session.heard = time.monotonic()
                if request.HasField("open"):
                    raise InvalidError("a call can open only one log")
                if request.HasField("chunk"):
                    await _add(session, request.chunk)
                if not (request.HasField("end") or session.refusal):
                    continue
                end = request.end
                if not session.refusal and (end.size, end.sha256) != (session.content.size, session.content.digest()):
                    raise InvalidError("the log's length or SHA-256 differs from what its `end` states")
                sealing = self.seal(session, dict(end.labels), end.incomplete)
            return await asyncio.shield(sealing)
        raise UnavailableError("the call ended before the log did")

    async def _check_labels(self, session: Session, labels: Mapping[str, str]) -> None:
        if labels:
            check_labels({**session.log.labels, **labels})
            await self._publisher.check(pb.Log(labels=labels, profile=session.log.profile))

    async def _seal(self, session: Session, labels: Mapping[str, str], incomplete: bool) -> bool:
        try:
            await self._publisher.settled(session)
            is_new = await self._sealer.seal(session, labels, incomplete)
            SEALED.labels("incomplete" if incomplete else "complete").inc()
            return is_new
        finally:
            self._drop(session)

    def _drop(self, session: Session) -> None:
        session.call = None
        if not session.opened.done():
            session.opened.set_result(UnavailableError("the log was opened again"))
        if self.sessions.get(session.writer) is session:
            del self.sessions[session.writer]
            self._publisher.release(session)


async def _add(session: Session, chunk: AppendRequest.Chunk) -> None:
    content = session.content
    if chunk.offset > content.size:
        raise InvalidError(f"a chunk at offset {chunk.offset} leaves a gap: the server has {content.size} bytes")
    await push.put(content, chunk.offset, chunk.data)


def _note_failure(sealing: asyncio.Task[bool]) -> None:
    failure = None if sealing.cancelled() else sealing.exception()
    if isinstance(failure, Exception) and not isinstance(failure, ExistsError | NotFoundError):
        log.warning("a live log was not sealed: %s", explain(failure))
