"""What was removed from a log: kinds and places, never values."""

from collections import Counter
from dataclasses import dataclass, field

from logkiln_core.redaction.marks import IDENTITY_KINDS, MARK, kind_of


@dataclass
class Report:
    """`counts` has the number of new marks of each kind, and `lines` the numbers of the lines that hold them."""

    counts: Counter[str] = field(default_factory=Counter)
    lines: dict[str, list[int]] = field(default_factory=dict)

    @property
    def secrets(self) -> int:
        return sum(count for kind, count in self.counts.items() if kind not in IDENTITY_KINDS)

    def add(self, before: bytes, after: bytes, first_line: int) -> None:
        """Note the marks that redaction added to some whole lines."""
        for (line, kind), count in (_marks(after, first_line) - _marks(before, first_line)).items():
            self.counts[kind] += count
            lines = self.lines.setdefault(kind, [])
            if lines[-1:] != [line]:
                lines.append(line)


def _marks(text: bytes, line: int) -> Counter[tuple[int, str]]:
    found, done = Counter[tuple[int, str]](), 0
    for mark in MARK.finditer(text):
        line += text.count(b"\n", done, mark.start())
        done = mark.start()
        found[line, kind_of(mark)] += 1
    return found
