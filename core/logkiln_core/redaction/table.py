"""Applies a sweep: a block is split at its pattern, and the pieces are mapped through a table.

So Python runs once for each distinct value, and not for each occurrence.
"""

import re
from collections.abc import Callable
from functools import cache

from logkiln_core.redaction.marks import MARK, Marker
from logkiln_core.redaction.rules.rule import Sweep
from logkiln_core.redaction.view import without_colours

_TABLE_ENTRIES = 50_000


class Table(dict[bytes, bytes]):
    """What one sweep makes of each value in one log."""

    def __init__(self, sweep: Sweep, marker: Marker, allows: Callable[[str, bytes], bool]) -> None:
        self.sweep, self._marker, self._allows = sweep, marker, allows

    def __missing__(self, value: bytes) -> bytes:
        if len(self) > _TABLE_ENTRIES:
            self.clear()
        plain = without_colours(value)
        result = value
        if span := self.sweep.pick(plain):
            hidden = plain[slice(*span)]
            if not self._allows(self.sweep.kind, hidden) and not MARK.fullmatch(hidden):
                result = plain[: span[0]] + self._marker(self.sweep.kind, hidden) + plain[span[1] :]
        self[value] = result
        return result

    def changed_in(self, text: bytes) -> list[bytes]:
        found = dict.fromkeys(_compiled(self.sweep.pattern).findall(text))
        return [value for _, value in found if self[value] != value]

    def apply(self, text: bytes) -> bytes:
        parts = _compiled(self.sweep.pattern).split(text)
        parts[2::3] = map(self.__getitem__, parts[2::3])
        return b"".join(parts)


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())
