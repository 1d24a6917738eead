"""A log's own bytes, with the conditions and ranges that curl and caches use."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from logkiln_core.errors import UnavailableError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.rpc.queries import answer
from logkiln_server.store import live
from logkiln_server.store.store import Store
from logkiln_server.web import inputs
from logkiln_server.web.responses import Stream, Write, takes_gzip
from logkiln_server.web.subject import Subject, subject_of

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII | re.IGNORECASE)


class _Enough(Exception):
    pass


async def raw(request: Request) -> Response:
    subject = await subject_of(request)
    size, tag = subject.log.size, f"{subject.version}-{subject.log.size}"
    headers = {"content-type": f"text/plain; charset={'utf-16' if subject.log.encoding else 'utf-8'}"}
    if line := inputs.number(request, "line", 0):
        return Stream(partial(_line, subject, line), headers, 200, takes_gzip(request))

    wanted = _range(request, size, f'"{tag}"')
    gzip = wanted is None and takes_gzip(request)
    headers |= {"etag": f'"{tag}-gzip"' if gzip else f'"{tag}"', "accept-ranges": "bytes"}
    if not request.state.is_link:
        headers["cache-control"] = "private, no-cache"
    known = {each.strip().removeprefix("W/") for each in request.headers.get("if-none-match", "").split(",")}
    if known & {headers["etag"], "*"}:
        return Response(None, 304, headers | {"vary": "accept-encoding"})
    if wanted is None:
        wanted, status = range(size), 200
    elif wanted:
        headers["content-range"], status = f"bytes {wanted[0]}-{wanted[-1]}/{size}", 206
    else:
        return Response(None, 416, {"content-range": f"bytes */{size}"})
    if not gzip:
        headers["content-length"] = str(len(wanted))
    wanted = wanted if request.method == "GET" else range(0)
    return Stream(partial(_bytes, request, subject, wanted), headers, status, gzip)


def _range(request: Request, size: int, tag: str) -> range | None:
    """None for the whole log, which is also the answer to several ranges or a malformed one."""
    asked = _RANGE.fullmatch(request.headers.get("range", ""))
    if not asked or not any(asked.groups()) or request.headers.get("if-range", tag) != tag:
        return None
    first, last = asked.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if last and int(last) < int(first):
        return None
    return range(size)[int(first) : int(last) + 1 if last else None]


async def _line(subject: Subject, line: int, write: Write) -> None:
    query = pb.CatRequest(filters=pb.Filters(names=[subject.log.name]), first_line=line, last_line=line)
    await answer("Cat", subject.source, query, lambda response: write(response.data))


async def _bytes(request: Request, subject: Subject, wanted: range, write: Write) -> None:
    if not wanted:
        return
    source, log, at, skipped = subject.source, subject.log, 0, 0
    if wanted.start and isinstance(source, Store) and not log.encoding:
        at, skipped = await asyncio.to_thread(_extent_with, source, log.name, wanted.start)

    async def pass_on(response: pb.CatResponse) -> None:
        nonlocal at
        if response.HasField("log") and (await subject_of(request)).version != subject.version:
            raise UnavailableError("the log was rewritten while it was being read; try again")
        await write(response.data[max(wanted.start - at, 0) : wanted.stop - at])
        at += len(response.data)
        if at >= wanted.stop:
            raise _Enough

    query = pb.CatRequest(filters=pb.Filters(names=[log.name]), first_line=skipped + 1)
    with suppress(_Enough):
        await answer("Cat", source, query, pass_on)
        raise UnavailableError("the log was removed while it was being read")


def _extent_with(store: Store, name: str, byte: int) -> tuple[int, int]:
    """The bytes and the records before the extent that holds this byte."""
    with store.database.reading() as connection:
        head = live.by_name(connection, name)
        # A live log's records are numbered anew as its pieces are joined.
        found = live.snapshot(connection, head.id, byte) if head and head.log.state != pb.STATE_LIVE else None
    return (found[1][0].first_byte, found[1][0].first_record) if found else (0, 0)
