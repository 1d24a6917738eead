"""Where output goes. Results go to standard output, exact when piped and made harmless on a terminal."""

import codecs
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from logkiln_core.encoding import to_text
from logkiln_core.limits import KIB

for _name in ("stdin", "stdout", "stderr"):
    if getattr(sys, _name) is None:  # closed by the caller; the null device takes its descriptor, the lowest free
        setattr(sys, _name, os.fdopen(os.open(os.devnull, os.O_RDWR), "r+"))

out = os.fdopen(1, "wb", buffering=64 * KIB, closefd=False)  # buffered, even under PYTHONUNBUFFERED
on_terminal = out.isatty()

_COLOUR = r"\x1b\[[0-9;:]{0,64}m"
_COLOUR_OR_CONTROL = re.compile(rf"({_COLOUR})|(\r\n|\n)|[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]")
_UNFINISHED = re.compile(r"(\x1b(\[[0-9;:]{0,64})?|\r)\Z")
_RESET = b"\x1b[m"


def visible(text: str | bytes) -> str:
    """Text for one line of a terminal: without colour codes, and with other controls and stray bytes spelt out."""
    text = text if isinstance(text, str) else text.decode(errors="backslashreplace")
    return _COLOUR_OR_CONTROL.sub(lambda found: "" if found[1] else _spelt(found[0]), text)


def write_log(chunks: Iterable[bytes], *, live: bool = False) -> None:
    """Write a log's bytes. A terminal gets its text and its colours, and no other control over the screen."""
    for chunk in _harmless(chunks) if on_terminal else chunks:
        out.write(chunk)
        if live or on_terminal:
            out.flush()


def write_line(line: str) -> None:
    out.write(f"{line}\n".encode(errors="surrogateescape"))


def write_json(fields: Mapping[str, object]) -> None:
    write_line(to_json(fields))


def iso(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(visible(message), file=sys.stderr)


def complain(message: str) -> None:
    say(f"logkiln: {message}")


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


def _harmless(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = ""
    coloured = False
    for piece in codecs.iterdecode(to_text(chunks)[1], "utf-8", "backslashreplace"):
        text = held + piece
        unfinished = _UNFINISHED.search(text, max(0, len(text) - 80))
        text, held = (text[: unfinished.start()], unfinished[0]) if unfinished else (text, "")
        coloured = coloured or "\x1b" in text
        yield _COLOUR_OR_CONTROL.sub(lambda found: found[1] or found[2] or _spelt(found[0]), text).encode()
    yield _spelt(held).encode() + (_RESET if coloured else b"")


def _spelt(text: str) -> str:
    return "".join(
        char if char.isprintable() else f"^{chr(ord(char) ^ 64)}" if char.isascii() else f"\\x{ord(char) & 0xFF:02x}"
        for char in text
    )


def _json_value(value: bytes | datetime) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else iso(value)


to_json = json.JSONEncoder(default=_json_value).encode  # its output is printable ASCII, so safe on a terminal
