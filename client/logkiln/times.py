"""Times as people give them, and as the API returns them. Everything is UTC."""

import re
import time
from datetime import UTC, date, datetime, timedelta

from logkiln_core.errors import InvalidError

When = datetime | date | timedelta | str | float
"""A moment, a span back from now, either of them as text (`2026-03-01T12:00`, `7d`), or seconds since 1970."""

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = -62_135_596_800, 253_402_300_799  # the years 1 to 9999, which datetime can hold


def to_seconds(when: When | None) -> int | None:
    """Seconds since 1970. A time without a zone is UTC."""
    match when:
        case None:
            return None
        case str():
            return to_seconds(_parse(when))
        case datetime():
            return int(when.replace(tzinfo=when.tzinfo or UTC).timestamp())
        case date():
            return to_seconds(datetime(when.year, when.month, when.day))
        case timedelta():
            return int(time.time() - when.total_seconds())
    return int(when)


def to_datetime(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=min(max(seconds, _EARLIEST), _LATEST))


def _parse(text: str) -> When:
    if span := re.fullmatch(r"(\d{1,8}(?:\.\d+)?)([smhdw])", text):
        return timedelta(seconds=float(span[1]) * _UNIT_SECONDS[span[2]])
    if seconds := re.fullmatch(r"@(\d{1,11})|(\d{9,11})", text):  # eight digits are an ISO date
        return int(seconds[1] or seconds[2])
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise InvalidError(f"{text!r} is not a time: try 2026-03-01, 2026-03-01T12:00 or a span such as 7d") from None
