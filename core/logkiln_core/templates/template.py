"""A record's template: its visible text with `<*>` for each parameter. It depends on that record alone."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from logkiln_core.errors import InvalidError
from logkiln_core.kernels.jit import Bytes, Ints, Longs, kernel
from logkiln_core.templates.folding import fold
from logkiln_core.templates.screen import shown
from logkiln_core.templates.texts import Texts
from logkiln_core.templates.tokens import END, KIND, MARK, START, VALUE, Tokens, tokenize

Ids = NDArray[np.uint64]

_WILDCARD = np.frombuffer(b"<*>", np.uint8)
_SPACE = ord(" ")
_LONGEST_MARK = 3  # bytes: more of one mark is padding


class Templates(NamedTuple):
    """The distinct templates of some records, in order of first use."""

    texts: Texts
    ids: Ids
    of_record: Ints


def templates_of(text: Bytes, offsets: Longs) -> Templates:
    return identify(Texts.join([spell(scan(*batch))[0] for batch in Texts(text, offsets).batches()]))


def scan(text: Bytes, offsets: Longs) -> Tokens:
    """The marks, words and parameters of each record."""
    return fold(tokenize(*shown(text, offsets)))


def spell(tokens: Tokens) -> tuple[Texts, Ints]:
    """Write tokens out, with one space wherever the record had any. Also says where each token went."""
    room = len(tokens.text) + len(_WILDCARD) * len(tokens.rows)
    out, offsets, places = np.empty(room, np.uint8), np.zeros_like(tokens.offsets), np.empty(len(tokens.rows), np.int32)
    _spell(tokens.text, tokens.rows, tokens.offsets, out, offsets, places)
    return Texts(out[: offsets[-1]], offsets), places


def identify(spelled: Texts) -> Templates:
    texts, numbers = spelled.distinct()
    return Templates(texts, ids_of(chain.from_iterable(map(Texts.strings, texts.batches()))), numbers)


def ids_of(strings: Iterable[bytes]) -> Ids:
    return np.fromiter(map(xxh3_64_intdigest, strings), np.uint64)


def format_ids(ids: Ids) -> list[str]:
    return ids.astype(">u8").tobytes().hex(" ", ids.itemsize).split()


def parse_id(text: str) -> np.uint64:
    if not re.fullmatch("[0-9a-fA-F]{16}", text):
        raise InvalidError("a template id is 16 hexadecimal digits, as `logkiln templates` prints it")
    return np.uint64(int(text, 16))


@kernel
def _spell(text: Bytes, rows: Ints, offsets: Longs, out: Bytes, out_offsets: Longs, places: Ints) -> None:
    size = 0
    for record in range(len(offsets) - 1):
        for row in range(offsets[record], offsets[record + 1]):
            start, end, kind = rows[row, START], rows[row, END], rows[row, KIND]
            if row > offsets[record] and start > rows[row - 1, END]:
                out[size] = _SPACE
                size += 1
            places[row] = size
            if kind >= VALUE:
                for byte in _WILDCARD:
                    out[size] = byte
                    size += 1
            else:
                for at in range(start, min(end, start + _LONGEST_MARK) if kind == MARK else end):
                    out[size] = text[at]
                    size += 1
        out_offsets[record + 1] = size
