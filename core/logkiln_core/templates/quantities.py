"""Reads a parameter's value as a number with a unit, so that `900 ms` and `1.2 s` can be compared."""

import math
import re
from typing import NamedTuple

_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:[.,][0-9]+)?"
_QUANTITY = re.compile(rf"([-+]?{_NUMBER}(?:[eE][-+]?[0-9]+)?) *((?:[^\W\d]|%)*)(/s|/sec|ps)?")
_THOUSANDS = re.compile(r",(?=[0-9]{3}(?![0-9]))")
_CLOCK = re.compile(r"([0-9]{1,9}(?::[0-5][0-9]){1,2}(?:\.[0-9]+)?) *(min|h)?")
_PART = re.compile(rf"({_NUMBER}) *(ms|min|[dhms]) *")

_SECONDS = {
    "ns": 1e-9,
    "us µs μs": 1e-6,
    "ms msec millis milliseconds": 1e-3,
    "s sec secs second seconds": 1,
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
    "d day days": 86_400,
}
_BYTES: dict[str, float] = {"B byte bytes": 1}
for _power, _prefix in enumerate("KMGT", 1):
    _BYTES |= {f"{_prefix}B {_prefix.lower()}B {_prefix.lower()}b": 1000**_power, f"{_prefix}iB": 1024**_power}
_UNITS = {
    name: (unit, factor)
    for unit, table in {"s": _SECONDS, "B": _BYTES}.items()
    for names, factor in table.items()
    for name in names.split()
}


class Quantity(NamedTuple):
    amount: float
    unit: str  # "s" for any duration, "B" for any size, else as it was written


def quantity(text: str) -> Quantity | None:
    if found := _QUANTITY.fullmatch(text):
        number, name, rate = found.groups()
        unit, factor = _UNITS.get(name, (name, 1))
        amount = _number(number) * factor
        return Quantity(amount, f"{unit}/s" if rate else unit) if math.isfinite(amount) else None
    if found := _CLOCK.fullmatch(text):
        places = found[1].split(":") + ["0"] * (found[2] == "h" and found[1].count(":") == 1)
        return Quantity(sum(float(place) * 60**power for power, place in enumerate(reversed(places))), "s")
    if text and len(text) < 40 and not _PART.sub("", text):
        return Quantity(sum(_number(number) * _UNITS[name][1] for number, name in _PART.findall(text)), "s")
    return None


def _number(text: str) -> float:
    return float(_THOUSANDS.sub("", text).replace(",", "."))
