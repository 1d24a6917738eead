"""Reading a log while it grows. One query watches for all followers, and those at one place share what they read."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np

from logkiln_core.encoding import from_text, to_text
from logkiln_core.errors import KilnError, NotFoundError, UnavailableError
from logkiln_core.limits import CHUNK_BYTES
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.live_pb2 import FollowResponse
from logkiln_server import limits
from logkiln_server.live import pieces
from logkiln_server.live.position import Position
from logkiln_server.store import live
from logkiln_server.store.live import Head, Span
from logkiln_server.store.store import Store

T = TypeVar("T")


class _Mark(NamedTuple):
    """How far a follower has come. Offsets hold within one version of the text; positions in all."""

    log: int
    version: tuple[int, int]
    offset: int = 0
    at: Position = Position()  # of that offset
    seen: Position | None = Position()  # None if it is not known


class _Step(NamedTuple):
    head: Head
    text: bytes
    mark: _Mark


class Followers:
    """It watches the catalog, so it also follows logs that are written through another server."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._threads = ThreadPoolExecutor(limits.FOLLOWING_THREADS, "follow")
        self._reads: dict[Hashable, asyncio.Future[Any]] = {}
        self._waiting: dict[asyncio.Future[None], Head] = {}
        self._watching: asyncio.Task[None] | None = None

    async def follow(self, name: str, tail: int | None = None) -> AsyncIterator[FollowResponse]:
        """What a log holds, or its last `tail` lines, and then what arrives. The last response has the sealed log."""
        mark = await self._shared(_start, name, tail)
        is_first = True
        while True:
            head, text, mark = await self._shared(_step, mark)
            is_level = mark.offset >= head.log.size
            is_last = is_level and head.log.state != pb.STATE_LIVE
            for at in range(0, len(text) or int(is_first or is_last), CHUNK_BYTES):
                yield FollowResponse(log=head.log, text=text[at : at + CHUNK_BYTES])
            if is_last:
                return
            is_first, text = False, b""
            if is_level:
                await self._change_of(head)

    async def _shared(self, read: Callable[..., T], *arguments: Hashable) -> T:
        if not (future := self._reads.get(key := (read, *arguments))):
            future = self._reads[key] = asyncio.wrap_future(self._threads.submit(read, self._store, *arguments))
            future.add_done_callback(lambda done: (self._reads.pop(key), done.cancelled() or done.exception()))
        result: T = await asyncio.shield(future)
        return result

    async def _change_of(self, head: Head) -> None:
        self._waiting[changed := asyncio.Future[None]()] = head
        if not self._watching or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            await changed
        finally:
            del self._waiting[changed]

    async def _watch(self) -> None:
        while waiting := list(self._waiting.items()):
            stamps = {}
            with suppress(KilnError):  # then each follower meets the failure itself
                stamps = await asyncio.to_thread(_stamps, self._store, {head.id for _, head in waiting})
            by_log = defaultdict(list)
            for changed, head in waiting:
                if stamps.get(head.id) != (head.revision, head.log.size):
                    by_log[head.id].append(changed)
            for followers in by_log.values():
                for changed in followers:
                    if not changed.done():
                        changed.set_result(None)
                await asyncio.sleep(limits.WAKING_SECONDS / len(by_log))
            await asyncio.sleep(limits.WATCH_SECONDS)


def _stamps(store: Store, ids: set[int]) -> dict[int, tuple[int, int]]:
    with store.database.reading() as connection:
        return live.stamps(connection, ids)


def _version(head: Head) -> tuple[int, int]:
    return head.rewrites, head.seals


def _start(store: Store, name: str, tail: int | None) -> _Mark:
    with store.database.reading() as connection:
        head = live.by_name(connection, name)
    if not head:
        raise NotFoundError(f"no log is named {name[:200]!r}")
    if tail is None:
        return _Mark(head.id, _version(head))
    with pieces.reading(store, head.id) as found:
        head, spans = found or _gone()
        if (first := head.log.records - tail) <= 0:
            return _Mark(head.id, _version(head))
        *before, span = (span for span in spans if span.first_record < first)
        segment = store.segment(span.segment)
        records = np.array(segment.records(span.entry)[: first - span.first_record])
        skipped = segment.render(records)[0].tobytes()
        offset = span.first_byte + len(_as_saved(head, span, skipped))
        if head.log.state != pb.STATE_LIVE:  # it is not worth reading all that came before
            return _Mark(head.id, _version(head), offset, seen=None)
        at = Position.at_end(pieces.text_of(store, span) for span in before).after(skipped)
        return _Mark(head.id, _version(head), offset, at, at)


def _step(store: Store, mark: _Mark) -> _Step:
    with pieces.reading(store, mark.log, mark.offset) as found:
        head, spans = found or _gone()
        if _version(head) != mark.version:  # sealed or purged: read it anew, up to what was seen
            if mark.seen is None:
                raise UnavailableError("the log was rewritten while it was being read; try again")
            return _step(store, _Mark(mark.log, _version(head), seen=mark.seen))
        texts, offset = [], mark.offset
        for span, end in zip(spans, [*(span.first_byte for span in spans[1:]), head.log.size], strict=True):
            if offset < end and offset - mark.offset < CHUNK_BYTES:
                texts.append(_from_byte(head, span, pieces.text_of(store, span), offset - span.first_byte))
                offset = end
    text = b"".join(texts)
    if mark.seen is None:
        return _Step(head, text, mark._replace(offset=offset))
    at = mark.at.after(text)
    return _Step(head, mark.at.skip_to(mark.seen, text), mark._replace(offset=offset, at=at, seen=max(at, mark.seen)))


def _as_saved(head: Head, span: Span, text: bytes) -> bytes:
    """Offsets count bytes in the log's own encoding, where only the first extent has a byte-order mark."""
    saved = b"".join(from_text(head.log.encoding, [text]))
    return saved[2:] if head.log.encoding and span.part else saved


def _from_byte(head: Head, span: Span, text: bytes, start: int) -> bytes:
    if not (head.log.encoding and start):
        return text[start:]
    return b"".join(to_text([*from_text(head.log.encoding, []), _as_saved(head, span, text)[start:]])[1])


def _gone() -> tuple[Head, list[Span]]:
    raise NotFoundError("the log was removed or replaced while it was being followed")
