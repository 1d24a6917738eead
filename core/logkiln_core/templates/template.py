"""A record's template: its visible text with `<*>` for each parameter. It depends on that record alone."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from logkiln_core.errors import InvalidError
from logkiln_core.jit import Bytes, Ints, Longs, kernel
from logkiln_core.templates.folding import fold
from logkiln_core.templates.screen import shown
from logkiln_core.templates.tokens import END, KIND, MARK, START, VALUE, Tokens, tokenize

Ids = NDArray[np.uint64]

_WILDCARD = np.frombuffer(b"<*>", np.uint8)
_SPACE = ord(" ")
_LONGEST_MARK = 3  # bytes: more of one mark is padding


class Texts(NamedTuple):
    """Many strings in one array: string `n` is `text[offsets[n] : offsets[n + 1]]`."""

    text: Bytes
    offsets: Longs

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> "Texts":
        text = np.frombuffer(bytearray().join(strings), np.uint8)
        return cls(text, offsets_of(np.fromiter(map(len, strings), np.int64)))

    def strings(self) -> list[bytes]:
        text = self.text.tobytes()
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]

    def take(self, numbers: Longs) -> "Texts":
        places, offsets = ranges(self.offsets[numbers], self.offsets[numbers + 1])
        return Texts(self.text[places], offsets)


def offsets_of(sizes: Longs) -> Longs:
    return np.concatenate(([0], np.cumsum(sizes)))


def ranges(starts: Longs, ends: Longs) -> tuple[Longs, Longs]:
    """The numbers of many ranges in one array, and the offset of each range in it."""
    offsets = offsets_of(ends - starts)
    return np.repeat(starts - offsets[:-1], ends - starts) + np.arange(offsets[-1]), offsets


def scan(text: Bytes, offsets: Longs) -> Tokens:
    """The marks, words and parameters of each record."""
    return fold(tokenize(*shown(text, offsets)))


def templates_of(text: Bytes, offsets: Longs) -> Texts:
    """The template of each record."""
    return spell(scan(text, offsets))


def spell(tokens: Tokens) -> Texts:
    """Write tokens out, with one space wherever the record had any."""
    room = len(tokens.text) + len(_WILDCARD) * len(tokens.rows)
    out, offsets = np.empty(room, np.uint8), np.zeros_like(tokens.offsets)
    _spell(tokens.text, tokens.rows, tokens.offsets, out, offsets)
    return Texts(out[: offsets[-1]], offsets)


def ids_of(templates: Sequence[bytes]) -> Ids:
    return np.fromiter(map(xxh3_64_intdigest, templates), np.uint64, len(templates))


def format_ids(ids: Ids) -> list[str]:
    return ids.astype(">u8").tobytes().hex(" ", ids.itemsize).split()


def parse_id(text: str) -> np.uint64:
    if not re.fullmatch("[0-9a-fA-F]{16}", text):
        raise InvalidError("a template id is 16 hexadecimal digits, as `logkiln templates` prints it")
    return np.uint64(int(text, 16))


@kernel
def _spell(text: Bytes, rows: Ints, offsets: Longs, out: Bytes, out_offsets: Longs) -> None:
    size = 0
    for record in range(len(offsets) - 1):
        for row in range(offsets[record], offsets[record + 1]):
            start, end, kind = rows[row, START], rows[row, END], rows[row, KIND]
            if row > offsets[record] and start > rows[row - 1, END]:
                out[size] = _SPACE
                size += 1
            if kind >= VALUE:
                for byte in _WILDCARD:
                    out[size] = byte
                    size += 1
            else:
                for at in range(start, min(end, start + _LONGEST_MARK) if kind == MARK else end):
                    out[size] = text[at]
                    size += 1
        out_offsets[record + 1] = size
