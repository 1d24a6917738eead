"""Times and spans as people give them, and as the API returns them. Everything is UTC."""

import math
import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from logkiln_core.errors import InvalidError

When = datetime | date | timedelta | str | float
"""A moment, a span back from now, either of them as text (`2026-03-01T12:00`, `7d`), or seconds since 1970."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = -62_135_596_800, 253_402_300_799  # the years 1 to 9999, which datetime can hold
# Eight, twelve or fourteen digits are a date. Thirteen, sixteen or nineteen count milli-, micro- or nanoseconds.
_SINCE_1970 = re.compile(r"@?(\d{10})(?:\d{3}){1,3}|(?:@(\d{1,11})|(\d{9,11}))(?:\.\d+)?")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(?:[T ].*)?")  # fromisoformat would take any character for the T, even a digit
_LONGEST = 100
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def to_seconds(when: When | None) -> int | None:
    """Seconds since 1970. A time without a zone is UTC."""
    match when:
        case None:
            return None
        case str():
            return to_seconds(_parse(when.strip()))
        case datetime():
            seconds = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
        case date():
            return to_seconds(datetime(when.year, when.month, when.day))
        case timedelta():
            seconds = time.time() - when.total_seconds()
        case _:
            seconds = when
    if not _EARLIEST <= seconds < _LATEST + 1:
        raise InvalidError(f"{when} is not a time in the years 1 to 9999; a number counts seconds since 1970")
    return int(seconds)


@lru_cache(maxsize=256)  # the rows of one log all have its time
def to_datetime(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=min(max(seconds, _EARLIEST), _LATEST))


def span_seconds(text: str) -> float:
    if not (span := re.fullmatch(r"(\d{1,8}(?:\.\d+)?)([smhdw])", text)):
        raise InvalidError(f"{text!r} is not a length of time: try 30s, 15m, 12h, 90d or 4w")
    return float(span[1]) * _UNIT_SECONDS[span[2]]


def to_span(span: timedelta | str | None) -> int | None:
    """Whole seconds, as a request takes them."""
    if span is None:
        return None
    return max(math.ceil(span_seconds(span) if isinstance(span, str) else span.total_seconds()), 0)


def _parse(text: str) -> When:
    if count := _SINCE_1970.fullmatch(text):
        return int(count[1] or count[2] or count[3])
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    with suppress(InvalidError):
        return timedelta(seconds=span_seconds(text))
    match sorted(_readings(text)) if len(text) <= _LONGEST else []:
        case [moment]:
            return moment
        case [*others, last]:
            days = " or ".join(str(moment.date()) for moment in (*others, last))
            raise InvalidError(f"{text!r} could be {days}: write it in one of those ways")
    raise InvalidError(f"{text[:_LONGEST]!r} is not a time: try 2026-03-01, 2026-03-01T12:00 or a span such as 7d")


def _readings(text: str) -> set[datetime]:
    """Every moment that the text could mean. Left to itself, dateutil would pick one, and fill gaps from today."""
    from dateutil.parser import parse  # type: ignore[import-untyped]

    def zone(name: str | None, offset: int | None) -> int:
        if name and offset is None:  # CST and IST are each several zones
            raise InvalidError(f"{text!r} names its zone {name}: give an offset such as -05:00 in its place")
        return offset or 0

    spelt = re.sub(r"(?i)(?:GMT|UTC) ?(?=[-+])", "", text)  # dateutil takes GMT+1 for an hour behind

    def read(default: datetime, **order: bool) -> datetime:
        moment: datetime = parse(spelt, default=default, tzinfos=zone, **order)
        return moment

    try:
        if (first := read(_EPOCH)) != read(datetime(1972, 3, 2, tzinfo=UTC)):  # the day, month or year is left out
            return set()
        if re.match(r"\D*\d{4}", text):  # a date that begins with its year goes on with its month
            return {first}
        return {first, read(_EPOCH, dayfirst=True), read(_EPOCH, yearfirst=True)}
    except (ValueError, ArithmeticError):
        return set()
