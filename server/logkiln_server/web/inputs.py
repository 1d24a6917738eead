"""What a request asks for: filters, numbers and the fields of a form."""

import re
from urllib.parse import parse_qsl

from starlette.requests import Request

from logkiln_core.errors import InvalidError, LimitError
from logkiln_core.limits import KIB
from logkiln_core.times import to_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits

FILTERS = "name", "log", "label", "since", "until"


def filters(request: Request) -> pb.Filters:
    """`log` is an exact name. `name` is a glob, or else any part of a name."""
    asked = request.query_params
    name = asked.get("name", "").strip()
    chosen = pb.Filters(
        names=filter(None, asked.getlist("log")),
        name=f"*{name}*" if name and not set(name) & set("*?[") else name,
        since=to_seconds(asked.get("since", "").strip() or None),
        until=to_seconds(asked.get("until", "").strip() or None),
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


def limit(request: Request) -> int:
    """How many rows a page is to show."""
    return number(request, "limit", 0, limits.MOST_PAGE_ROWS) or limits.PAGE_ROWS


def next_limit(shown: int, limit: int) -> int | None:
    """The limit that shows more, if there may be more to show."""
    return min(5 * limit, limits.MOST_PAGE_ROWS) if shown == limit < limits.MOST_PAGE_ROWS else None


def conditions(request: Request) -> list[pb.ParamsRequest.Condition]:
    """`where=2=flask` keeps the rows whose second parameter is `flask`."""
    if not (text := request.query_params.get("where")):
        return []
    if not (found := re.fullmatch(r"([0-9]{1,6})=(.*)", text, re.DOTALL)):
        raise InvalidError("write a condition as a column's number, = and a value, such as 1=flask")
    return [pb.ParamsRequest.Condition(column=int(found[1]), operator="=", value=found[2])]


async def form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > limits.FORM_BYTES:
            raise LimitError(f"a form can have at most {limits.FORM_BYTES // KIB} KiB")
    return dict(parse_qsl(body.decode(errors="replace")))
