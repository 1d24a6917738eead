"""Counts over time, as the bars of a chart."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from logkiln_server.web.rendering import moment

_HOUR, _DAY = 3600, 86_400
_STEPS = {60: "minute", 600: "10 minutes", _HOUR: "hour", 6 * _HOUR: "6 hours", _DAY: "day", 7 * _DAY: "week"}
_FEWEST_BARS, _MOST_BARS = 14, 120


class Bar(NamedTuple):
    label: str  # when it begins
    total: int


class Chart(NamedTuple):
    bars: list[Bar]
    step: str
    top: int


def chart(counts: Sequence[tuple[int, int]]) -> Chart:
    """Each of `counts` is a time and a count."""
    earliest, latest = min(counts)[0], max(counts)[0]
    least = (latest - earliest) // _MOST_BARS + 1
    step = next((step for step in _STEPS if step >= least), -(-least // _DAY) * _DAY)
    totals = Counter[int]()
    for when, count in counts:
        totals[when // step] += count
    places = range(min(earliest // step, latest // step - _FEWEST_BARS + 1), latest // step + 1)
    digits = len("2000-01-01" if step >= _DAY else "2000-01-01 00:00")
    bars = [Bar(str(moment(place * step))[:digits], totals[place]) for place in places]
    return Chart(bars, _STEPS.get(step, f"{step // _DAY} days"), max(totals.values()))
