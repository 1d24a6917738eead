"""One Push call: settles the profile, receives logs, and answers them in order."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from copy import copy

import grpc

from logkiln_core.errors import DeniedError, InvalidError, KilnError, LimitError
from logkiln_core.journal import Journal
from logkiln_core.names import check_labels, check_name
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.intake.backlog import BacklogFile
from logkiln_server.intake.batcher import Batcher
from logkiln_server.rpc.calls import caller_is_admin
from logkiln_server.rpc.failures import explain
from logkiln_server.store.arrival import Arrival, Outcome

Steps = AsyncIterator[pb.PushStep]
Send = Callable[[pb.PushResponse], Awaitable[None]]
# Each log's number and outcome; then None, or the error that ends the call.
Answers = asyncio.Queue[tuple[int, asyncio.Future[Outcome] | KilnError] | KilnError | None]


async def push(batcher: Batcher, least: Profile, requests: AsyncIterator[pb.PushRequest], send: Send) -> None:
    steps = _steps(requests)
    if not (first := await anext(steps, pb.PushStep())).HasField("start"):
        raise InvalidError("a push must open with `start`")
    profile = settle(first.start.redact, least)
    await send(pb.PushResponse(accepted=pb.PushResponse.Accepted(profile=profile, max_log_bytes=limits.LOG_BYTES)))
    answers: Answers = asyncio.Queue(limits.UNREAD_RECEIPTS)
    receiving = asyncio.create_task(_receive_all(batcher, profile, steps, answers))
    try:
        await _send_receipts(answers, send)
    finally:
        receiving.cancel()


async def _steps(requests: AsyncIterator[pb.PushRequest]) -> Steps:
    """A step keeps its whole message alive, so none is held while the next message is awaited."""
    async for request in requests:
        steps = [step if step.HasField("chunk") else copy(step) for step in reversed(request.steps)]
        del request
        while steps:
            yield steps.pop()


async def _send_receipts(answers: Answers, send: Send) -> None:
    """Those that are ready share a message. None waits for another."""
    ready: list[pb.Receipt] = []

    async def flush() -> None:
        if ready:
            await send(pb.PushResponse(receipts=ready))
            ready.clear()

    while isinstance(answer := await answers.get(), tuple):
        number, outcome = answer
        if isinstance(outcome, asyncio.Future) and not outcome.done():
            await flush()
        ready.append(_receipt(number, outcome if isinstance(outcome, KilnError) else await asyncio.shield(outcome)))
        if answers.empty() or len(ready) >= limits.MESSAGE_RECEIPTS:
            await flush()
    await flush()
    if answer:
        raise answer


def settle(asked: int, least: Profile) -> pb.Profile.ValueType:
    rank = asked or least.rank
    if rank not in pb.Profile.values():
        raise InvalidError("this server does not know that redaction profile")
    if rank < least.rank:
        raise DeniedError(f"the server redacts at '{least}' or more, so '{Profile.of_rank(rank)}' is not allowed")
    return pb.Profile.ValueType(rank)


async def _receive_all(batcher: Batcher, profile: pb.Profile.ValueType, steps: Steps, answers: Answers) -> None:
    try:
        number = 0
        async for step in steps:
            if not step.HasField("begin"):
                raise InvalidError("a log must open with `begin`")
            if outcome := await _receive(batcher, profile, step.begin, steps):
                await answers.put((number, outcome))
            number += 1
    except Exception as failure:
        await answers.put(explain(failure))
    else:
        await answers.put(None)


async def _receive(
    batcher: Batcher, profile: pb.Profile.ValueType, begin: pb.PushStep.Begin, steps: Steps
) -> asyncio.Future[Outcome] | KilnError | None:
    """Take one log. It has no outcome if it is abandoned or if the stream ends, as a killed client's may seem to."""
    refusal = refusal_of(begin)
    content = Journal(batcher.spool_folder)
    submitted = None
    try:
        while (step := await anext(steps, None)) and step.HasField("chunk"):
            if not refusal:
                async with batcher.spooling:
                    refusal = await _keep(content, step.chunk)
            del step
        if step is None or step.HasField("abandon"):
            return None
        if step.HasField("file") and not content.size:
            file = _backlog_file(batcher, step.file)
            return refusal or await batcher.submit(Arrival.of(begin, profile, b""), file)
        if not step.HasField("end"):
            raise InvalidError("a log must close with `end` or `abandon`")
        if refusal:
            return refusal
        if (step.end.size, step.end.sha256) != (content.size, content.digest()):
            return InvalidError("the log's length or SHA-256 differs from what its `end` states")
        submitted = await batcher.submit(Arrival.of(begin, profile, content.digest(), content.size), content)
        return submitted
    finally:
        if not submitted:
            content.discard()


async def put(content: Journal, offset: int, chunk: bytes) -> None:
    if offset + len(chunk) > limits.LOG_BYTES:  # ends the call, or the client would send all the rest
        raise LimitError(f"a log can be at most {limits.LOG_BYTES:,} bytes")
    if content.fits_in_memory(len(chunk)):
        content.put(offset, chunk)
    else:
        await asyncio.to_thread(content.put, offset, chunk)


def _backlog_file(batcher: Batcher, file: pb.PushStep.File) -> BacklogFile:
    if not caller_is_admin():
        raise DeniedError("pushing by path needs an admin token")
    if not batcher.backlog:
        raise DeniedError("this server reads no files; start it with --backlog DIR to push by path")
    return BacklogFile(batcher.backlog, os.fsdecode(file.path), file.size)


async def _keep(content: Journal, chunk: bytes) -> KilnError | None:
    try:
        await put(content, content.size, chunk)
    except OSError as failure:
        content.discard()
        return explain(failure)
    return None


def refusal_of(begin: pb.PushStep.Begin) -> KilnError | None:
    if begin.replace and not caller_is_admin():
        return DeniedError("replacing a log needs an admin token")
    try:
        check_name(begin.name)
        check_labels(begin.labels)
    except KilnError as error:
        return error
    return None if begin.time in limits.LOG_TIMES else InvalidError("a log's time must be in the years 1 to 9999")


def _receipt(number: int, outcome: Outcome) -> pb.Receipt:
    if isinstance(outcome, KilnError):
        code = grpc.StatusCode[outcome.status].value[0]
        return pb.Receipt(number=number, outcome=pb.Receipt.OUTCOME_REFUSED, code=code, reason=str(outcome))
    return pb.Receipt(number=number, outcome=pb.Receipt.OUTCOME_STORED if outcome else pb.Receipt.OUTCOME_UNCHANGED)
