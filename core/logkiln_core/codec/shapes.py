"""Records of one shape differ only in words that hold a digit, so that one of them can stand for all."""

import numpy as np

from logkiln_core.codec.decode import Decoded
from logkiln_core.codec.intern import intern_keys
from logkiln_core.codec.table import Table
from logkiln_core.codec.tokens import ESC, IS_WORD
from logkiln_core.kernels.jit import Bytes, Flags, Ints, Longs, inner, kernel
from logkiln_core.kernels.memory import find, hash_span, mix
from logkiln_core.records import find_digit


def shapes(decoded: Decoded) -> tuple[Ints, Ints]:
    """The shape of each record, and the first record of each shape."""
    count = len(decoded.rows.closes)
    row_hashes, exact = np.empty(count, np.int64), np.empty(count, np.bool_)
    _hash_rows(decoded.rows, decoded.template_count, row_hashes, exact)
    hashes = np.empty(len(decoded.first_piece) - 1, np.int64)
    _hash_records(decoded, row_hashes, exact, hashes)
    return intern_keys(hashes)


@inner
def _hash_without_digits(text: Bytes, start: int, end: int) -> int:
    state, at = 1, find_digit(text, start, end)
    while at < end:
        word = at
        while word > start and IS_WORD[text[word - 1]]:
            word -= 1
        while at < end and IS_WORD[text[at]]:
            at += 1
        state, start = mix(state, hash_span(text, start, word)), at
        at = find_digit(text, start, end)
    return mix(state, hash_span(text, start, end))


@kernel
def _hash_rows(rows: Table, template_count: int, hashes: Longs, exact: Flags) -> None:
    """An escape sequence can run into a word, as in `[31mERROR`, so a row that has one counts exactly."""
    for row in range(len(hashes)):
        start, end = rows.starts[row], rows.starts[row + 1]
        exact[row] = find(rows.text, ESC, start, end) < end
        state = row + 1 if exact[row] else 0
        if row < template_count:
            for gap in range(rows.first_gap[row], rows.first_gap[row + 1]):
                state = mix(state, _hash_without_digits(rows.text, start, rows.gap_at[gap]))
                start = rows.gap_at[gap]
        hashes[row] = mix(state, _hash_without_digits(rows.text, start, end))


@kernel
def _hash_records(decoded: Decoded, row_hashes: Longs, exact: Flags, hashes: Longs) -> None:
    for record in range(len(hashes)):
        state, is_exact = 0, False
        for piece in range(decoded.first_piece[record], decoded.first_piece[record + 1]):
            template = decoded.templates[piece]
            state, is_exact = mix(state, row_hashes[template]), is_exact or exact[template]
        for parameter in range(decoded.first_parameter[record], decoded.first_parameter[record + 1]):
            form = decoded.forms[parameter]
            state = mix(state, form if is_exact else row_hashes[form])
        hashes[record] = state
