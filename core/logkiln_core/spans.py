"""Lengths of time as people write them."""

import re

from logkiln_core.errors import InvalidError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def span_seconds(text: str) -> float:
    if not (span := re.fullmatch(r"(\d{1,8}(?:\.\d+)?)([smhdw])", text)):
        raise InvalidError(f"{text!r} is not a length of time: try 30s, 15m, 12h, 90d or 4w")
    return float(span[1]) * _UNIT_SECONDS[span[2]]
