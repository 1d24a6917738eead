"""What a request asks for: filters, numbers and the fields of a form."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import parse_qsl

from starlette.requests import Request

from logkiln_core.errors import InvalidError, LimitError
from logkiln_core.limits import KIB
from logkiln_core.spans import span_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb

FILTERS = "name", "log", "label", "since", "until"
_FORM_BYTES = 64 * KIB


def filters(request: Request) -> pb.Filters:
    """`log` is an exact name. `name` is a glob, or else any part of a name."""
    asked = request.query_params
    name = asked.get("name", "").strip()
    chosen = pb.Filters(
        names=filter(None, asked.getlist("log")),
        name=f"*{name}*" if name and not set(name) & set("*?[") else name,
        since=_moment(asked.get("since", "").strip()),
        until=_moment(asked.get("until", "").strip()),
    )
    for pair in filter(None, asked.getlist("label")):
        key, equals, value = pair.partition("=")
        if not equals:
            raise InvalidError("write a label as key=value, such as status=failed")
        if chosen.labels.setdefault(key, value) != value:
            raise InvalidError(f"a log has only one value of the label {key!r}")
    return chosen


def number(request: Request, key: str, usual: int, most: int = 1 << 40) -> int:
    if not (text := request.query_params.get(key, "")):
        return usual
    if not (text.isascii() and text.isdigit() and len(text) < 20):
        raise InvalidError(f"{key} must be a whole number")
    return min(int(text), most)


async def form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _FORM_BYTES:
            raise LimitError(f"a form can have at most {_FORM_BYTES // KIB} KiB")
    return dict(parse_qsl(body.decode(errors="replace")))


def _moment(text: str) -> int | None:
    if not text:
        return None
    with suppress(InvalidError):
        return int(time.time() - span_seconds(text))
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    raise InvalidError(f"{text[:40]!r} is not a time: try 2026-03-01, 2026-03-01T12:00 or a span such as 7d")
