"""Finds the records of a segment that match, writing out as few as possible.

Words that a match must contain rule out most rows, and with them most records. A match within a template's own text
settles every record that uses it. Only what is left is written out and matched, and where that is most of the
segment, one record can often stand for all that differ from it only in digits.
"""

from collections.abc import Callable

import numpy as np

from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent
from logkiln_core.codec.decode import Decoded
from logkiln_core.codec.table import Table
from logkiln_core.codec.tokens import IS_WORD
from logkiln_core.kernels.jit import Bytes, Flags, Ints, Longs, inner, kernel
from logkiln_core.kernels.memory import copy, search
from logkiln_core.query.patterns import Patterns, legible
from logkiln_core.query.scan import selected
from logkiln_core.query.syntax import Clause
from logkiln_core.records import NEWLINE
from logkiln_core.templates.texts import Texts

_BATCH_RECORDS = 32_768
_FEW_RECORDS = 4096  # matching these costs less than looking for another word
_MOST_CLAUSES, _MOST_WORDS = 3, 16
_UNMATCHABLE = 0xFF
_FOLD_TO_ASCII = frozenset("\N{KELVIN SIGN}\N{LATIN SMALL LETTER LONG S}")
_UNDERSCORE = ord("_")


def matching(segment: Segment, extents: list[Extent], patterns: Patterns) -> Ints:
    """Those records of the extents that match, in order."""
    clauses = [clause for clause in patterns.clauses if len(clause) <= _MOST_WORDS][:_MOST_CLAUSES]
    text = segment.derived(_lower_case) if clauses and patterns.ignores_case else segment.rows().text
    if not clauses or text is None:
        return _match_records(segment, _where(selected(segment, extents)), patterns)
    possible = np.ones(segment.record_count, np.bool_)
    for clause in clauses:
        rows = _holding(text, segment.rows().starts, clause, patterns.ignores_case)
        if not rows.any():
            return np.empty(0, np.int32)
        possible &= _users(segment.decoded(), rows)
        if len(extents) < len(segment.index.entries):
            possible &= selected(segment, extents)
        if np.count_nonzero(possible) < _FEW_RECORDS:
            return _match_records(segment, _where(possible), patterns)
    records = _where(possible)
    unsettled = records[~_settled(segment.decoded(), records, patterns)]
    possible[unsettled] = False
    possible[_match_records(segment, unsettled, patterns)] = True
    return _where(possible)


def _where(flags: Flags) -> Ints:
    return np.flatnonzero(flags).astype(np.int32)


def _users(decoded: Decoded, rows: Flags) -> Flags:
    """Which records use one of the rows."""
    found = np.zeros(len(decoded.first_piece) - 1, np.bool_)
    _mark_users(rows, decoded.templates, decoded.first_piece, found)
    if rows[decoded.template_count :].any():
        _mark_users(rows, decoded.forms, decoded.first_parameter, found)
    return found


def _lower_case(segment: Segment) -> Bytes | None:
    """None if the text has one of the two letters beyond ASCII that match an ASCII letter when case is ignored."""
    text = segment.rows().text
    if _holding(text, segment.rows().starts, _FOLD_TO_ASCII).any():
        return None
    return text | np.uint8(0x20)  # letters go to lower case; digits and dots, all else that a word holds, stay


def _holding(text: Bytes, starts: Ints, words: Clause, lower: bool = False) -> Flags:
    """Which rows hold one of the words. A word that runs from one row into the next counts for the first."""
    found = np.zeros(len(starts) - 1, np.bool_)
    for word in words:
        _mark_rows(text, starts, np.frombuffer(bytearray((word.lower() if lower else word).encode()), np.uint8), found)
    return found


def _settled(decoded: Decoded, records: Ints, patterns: Patterns) -> Flags:
    """Which records begin with a template that holds a match."""
    first_templates = decoded.templates[decoded.first_piece[records]]
    holds_match = np.zeros(decoded.template_count, np.bool_)
    holds_match[first_templates] = True
    templates = np.flatnonzero(holds_match)
    text, starts = np.empty(len(decoded.rows.text) + len(templates), np.uint8), np.zeros(len(templates) + 1, np.int64)
    _write_own_text(decoded.rows, templates, text, starts)
    holds_match[templates] = _match_lines(text[: starts[-1]], starts, patterns, bytes)
    return holds_match[first_templates]


def _match_records(segment: Segment, records: Ints, patterns: Patterns) -> Ints:
    if 2 * len(records) <= segment.record_count or patterns.literals or patterns.tells_digits_apart:
        return _match_each(segment, records, patterns)
    kinds, samples = segment.derived(_alike_but_for_digits)
    matches = np.zeros(len(samples), np.bool_)
    matches[kinds[_match_each(segment, samples, patterns)]] = True
    return records[matches[kinds[records]]]


def _alike_but_for_digits(segment: Segment) -> tuple[Ints, Ints]:
    """The kind of each record, and one record of each kind."""
    kinds, samples = Texts(*segment.render(np.arange(segment.record_count))).digits_capped(0).numbered()
    return kinds.copy(), samples.copy()  # they are views of a larger array


def _match_each(segment: Segment, records: Ints, patterns: Patterns) -> Ints:
    found = [records[:0]]
    for at in range(0, len(records), _BATCH_RECORDS):
        batch = records[at : at + _BATCH_RECORDS]
        text, starts = segment.render(batch, as_lines=True)
        found.append(batch[_match_lines(text, starts, patterns, legible)])
    return np.concatenate(found)


def _match_lines(text: Bytes, starts: Longs, patterns: Patterns, prepare: Callable[[bytes], bytes]) -> Flags:
    if 0 < len(patterns.literals) <= _MOST_WORDS:
        return _holding(text, starts.astype(np.int32), patterns.literals)
    spans = np.array(list(patterns.runs(prepare(text.tobytes()))), np.int64)
    runs = np.searchsorted(starts, spans.reshape(-1, 2), "right")
    edges = np.zeros(len(starts), np.int8)
    edges[runs[:, 0] - 1] += 1
    edges[runs[:, 1]] -= 1
    return np.cumsum(edges[:-1], dtype=np.int8) > 0


@kernel
def _mark_rows(text: Bytes, starts: Ints, word: Bytes, found: Flags) -> None:
    row, at = 0, search(text, word, 0)
    while at < len(text):
        while starts[row + 1] <= at:
            row += 1
        found[row] = True
        at = search(text, word, starts[row + 1])


@kernel
def _mark_users(rows: Flags, used: Ints, firsts: Ints, found: Flags) -> None:
    record = 0
    for at in range(firsts[-1]):
        if rows[np.uint32(used[at])]:
            while firsts[record + 1] <= at:
                record += 1
            found[record] = True


@inner
def _spoil_word(text: Bytes, at: int, stop: int, step: int) -> None:
    """Make the word beside a gap unmatchable, and the byte that bounds it: the gap may continue the word."""
    while at != stop:
        in_word = IS_WORD[text[at]] or text[at] == _UNDERSCORE
        text[at] = _UNMATCHABLE
        if not in_word:
            break
        at += step


@kernel
def _write_own_text(rows: Table, templates: Longs, out: Bytes, starts: Longs) -> None:
    """Write each template as a line in which only what holds for all of its records can match."""
    for i in range(len(templates)):
        row, first = templates[i], starts[i]
        end = copy(out, first, rows.text, rows.starts[row], rows.starts[row + 1])
        if end > first and out[end - 1] == NEWLINE:
            end -= 1
        elif not rows.closes[row]:
            _spoil_word(out, end - 1, first - 1, -1)
        for gap in range(rows.first_gap[row], rows.first_gap[row + 1]):
            at = first + rows.gap_at[gap] - rows.starts[row]
            _spoil_word(out, min(at, end) - 1, first - 1, -1)
            _spoil_word(out, min(at, end), end, 1)
        out[end] = NEWLINE
        starts[i + 1] = end + 1
