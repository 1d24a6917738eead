"""What a terminal would show of records: their colours, and only the last of their `\\r` updates."""

import colorsys
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from logkiln_core.limits import KIB
from logkiln_server.limits import SHOWN_LINE_BYTES

_ESCAPE = re.compile(
    rb"\x1b(?:\[([0-9;:]{0,96})m|\[[0-?]{0,96}[ -/]?[@-~]|\][^\a\x1b]{0,2048}(?:\a|\x1b\\)|[()][0-B]|[78=>M])"
)
_ERASES = re.compile(rb"\x1b\[[02]?K")
_RUBBED_OUT = re.compile(rb"(\x08+)")
_SETS = {1: "bold", 2: "faint", 3: "italic", 4: "underline"}
_CLEARS = {22: ("bold", "faint"), 23: ("italic",), 24: ("underline",), 39: ("fg",), 49: ("bg",)}
_BY_HUE = 1, 3, 2, 6, 4, 5  # red, yellow, green, cyan, blue, magenta


class Span(NamedTuple):
    start: int
    end: int
    style: str  # CSS classes


class Shown(NamedTuple):
    text: bytes
    spans: list[Span]
    is_cut: bool


class Terminal:
    """A colour lasts from one record into the next."""

    def __init__(self) -> None:
        self._style: dict[str, str] = {}

    def show(self, record: bytes, find: Callable[[bytes], int | None] | None = None) -> Shown:
        """`find` gives the place of something that must be seen, even if it was overwritten or is far to the right."""
        overwritten, update = _last_update(record)
        if find and find(update) is None and (place := find(record)) is not None:
            overwritten, update = b"", record[record.rfind(b"\r", 0, place) + 1 :].partition(b"\r")[0]
        for escape in _ESCAPE.finditer(overwritten[-KIB:]):
            self._apply(escape[1])
        if is_cut := len(update) > SHOWN_LINE_BYTES:
            start = max((find(update) or 0) - KIB, 0) if find else 0
            update = update[start : start + SHOWN_LINE_BYTES]
        text, spans = bytearray(), []
        for number, part in enumerate(_ESCAPE.split(update)):
            if number % 2:
                self._apply(part)
            elif part := _rub_out(part):
                if self._style:
                    spans.append(Span(len(text), len(text) + len(part), " ".join(self._style.values())))
                text += part
        if is_cut:
            self._style.clear()
        return Shown(bytes(text), spans, is_cut)

    def _apply(self, parameters: bytes | None) -> None:
        if parameters is None:
            return
        codes = (int(code or 0) for code in re.split(rb"[;:]", re.sub(rb"8:2::", b"8:2:", parameters)))
        for code in codes:
            layer = "fg" if code // 10 in (3, 9) else "bg"
            if not code:
                self._style.clear()
            elif code in _SETS:
                self._style[_SETS[code]] = _SETS[code]
            elif code in _CLEARS:
                for name in _CLEARS[code]:
                    self._style.pop(name, None)
            elif code in (38, 48):
                self._style[layer] = f"{layer}{_extended_colour(codes)}"
            elif code // 10 in (3, 4, 9, 10) and code % 10 < 8:
                self._style[layer] = f"{layer}{code % 10}"


def _last_update(record: bytes) -> tuple[bytes, bytes]:
    """What was overwritten, and what stays. A blank update overwrites nothing unless it erases the line."""
    end = len(record)
    while (start := record.rfind(b"\r", 0, end) + 1) and end > len(record) - SHOWN_LINE_BYTES:
        if _ESCAPE.sub(b"", update := record[start:end]).strip() or _ERASES.search(update):
            break
        end = start - 1
    return record[:start], record[start:end] + b"".join(each[0] for each in _ESCAPE.finditer(record, end))


def _rub_out(text: bytes) -> bytes:
    if b"\b" not in text:
        return text
    kept = bytearray()
    for number, part in enumerate(_RUBBED_OUT.split(text)):
        if number % 2:
            del kept[-len(part) :]
        else:
            kept += part
    return bytes(kept)


def _extended_colour(codes: Iterator[int]) -> int:
    """The nearest of the eight basic colours, which the style sheet keeps legible on light and dark."""
    if next(codes, 0) == 2:
        red, green, blue = (min(next(codes, 0), 255) / 255 for _ in range(3))
    elif (number := next(codes, 7)) < 16:
        return number % 8
    elif number >= 232:
        return 0 if number < 248 else 7
    else:
        red, green, blue = ((number - 16) // step % 6 / 5 for step in (36, 6, 1))
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    if saturation < 0.2:
        return 0 if value < 0.7 else 7
    return _BY_HUE[round(hue * 6) % 6]
