"""The first pass: find what the rules describe, and learn it."""

import re
from collections.abc import Iterator
from itertools import chain

from logkiln_core.limits import KIB
from logkiln_core.redaction.blocks import Block, Scanned
from logkiln_core.redaction.learned import Learned
from logkiln_core.redaction.marks import IDENTITY_KINDS, MARK
from logkiln_core.redaction.rulebook import Rulebook
from logkiln_core.redaction.sequels import Sequel, key_lines_before, sequel_to
from logkiln_core.redaction.table import Table
from logkiln_core.redaction.view import Find, Span, View, record_end, record_start, skip_prefix

# A record longer than this is examined in windows that overlap by half, which keeps time linear.
_WINDOW = 16 * KIB
_LEAD = KIB
_MOST_SEQUELS = 4
_WORD_END = re.compile(rb"[\s\"'<>&,;]")


class Scanner:
    """Reads the blocks of one log, in order."""

    def __init__(self, book: Rulebook, learned: Learned, tables: list[Table]) -> None:
        self._book, self._learned, self._tables = book, learned, tables
        self._sequels: list[Sequel] = []

    def scan(self, block: Block) -> Scanned:
        view = View(block.text + block.ahead)
        text = view.text
        stretches, swept = self._book.survey(text)
        sweeps = frozenset(number for number, pieces in swept.items() if self._sweeps(number, pieces, text))
        finds = list(self._finds(text, stretches))
        if block.ahead:  # the next block sees those at the far end whole, and has no use for this context
            finds = [find for find in finds if find.end < len(text) or find.start < len(block.text)]
            self._sequels = []
        for find in finds:
            if not MARK.search(value := text[find.start : find.end]):
                self._learned.learn(value, find.kind, text)
        return Scanned(block.text, view.locate(finds), sweeps, block.last)

    def _sweeps(self, number: int, pieces: list[bytes], text: bytes) -> bool:
        """Whether a sweep will change the block."""
        table = self._tables[number]
        if not table.sweep.teaches:
            return any(map(table.changed_in, pieces))
        values = table.changed_in(b"".join(pieces))
        for value in values:
            self._learned.learn(value, table.sweep.kind, text)
        return bool(values)

    def _finds(self, text: bytes, stretches: list[tuple[int, int]]) -> Iterator[Find]:
        done = 0
        for first, last in chain(self._book.cued_lines(text, stretches), [(len(text), len(text))]):
            while (at := done if self._sequels else max(done, first)) < last:
                finds, done = self._examine(text, at)
                yield from finds

    def _examine(self, text: bytes, at: int) -> tuple[list[Find], int]:
        """The finds in the record around an offset, and where to go on."""
        start, end = record_start(text, at, max(0, at - _LEAD)), record_end(text, at, at + _WINDOW)
        whole = end < at + _WINDOW
        start = skip_prefix(text, start, end)
        record = text[start:end]
        if not record.strip():
            return [], end + 1
        spans, leads_on = self._book.examine(record)
        earlier = key_lines_before(text, start, record) if leads_on and not self._sequels else []
        spans = self._with_sequels(record, text[end : end + 200], spans, leads_on)
        finds = [Find(*span) for span in earlier]
        for first, last, kind in spans:
            if not whole and last == len(record):
                if first > _WINDOW // 2 + _LEAD:
                    continue  # the next window has all of it
                last = _end_of_word(text, end) - start
            finds.append(Find(start + first, start + last, kind, record[first:last] * (kind in IDENTITY_KINDS)))
        if not whole:
            self._sequels = []
        return finds, end + 1 if whole else max(at + _WINDOW // 2, *(find.end for find in finds), 0)

    def _with_sequels(self, record: bytes, following: bytes, spans: list[Span], leads_on: bool) -> list[Span]:
        """Add what earlier records have announced. Unless one of them goes on in this record, it may announce more."""
        outcomes = [sequel(record, following) for sequel in self._sequels]
        self._sequels = [sequel for _, sequel in outcomes if sequel][:_MOST_SEQUELS]
        spans = spans + [span for more, _ in outcomes for span in more]
        goes_on = any(more and sequel for more, sequel in outcomes)
        if (leads_on or spans) and not goes_on and (sequel := sequel_to(record, spans, self._book.examine)):
            self._sequels.append(sequel)
        return spans


def _end_of_word(text: bytes, at: int) -> int:
    return found.start() if (found := _WORD_END.search(text, at)) else len(text)
