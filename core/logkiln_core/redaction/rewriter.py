"""The second pass: replace what was found, and everything that was learned from it."""

from collections.abc import Iterable, Iterator

from logkiln_core.limits import KIB
from logkiln_core.redaction.blocks import Scanned, cut_in_line
from logkiln_core.redaction.learned import Learned
from logkiln_core.redaction.marks import IDENTITY_KINDS, Marker
from logkiln_core.redaction.report import Report
from logkiln_core.redaction.rules import VAGUE_KINDS
from logkiln_core.redaction.secrets import Secrets
from logkiln_core.redaction.table import Table
from logkiln_core.redaction.view import LINE, Find, View, merged, record_start, restore_newlines

# The end of a block waits for the next, which may finish a value that it begins.
_RESERVE = 8 * KIB
_BEHIND = 256
_RANK = {"known": -1} | dict.fromkeys(VAGUE_KINDS, 1) | dict.fromkeys(IDENTITY_KINDS, 3) | {"email": 2}


class Rewriter:
    """Rewrites the blocks of one log, in order."""

    def __init__(
        self, marker: Marker, known: Secrets, learned: Learned, tables: list[Table], report: Report | None
    ) -> None:
        self._marker, self._known, self._learned, self._tables = marker, known, learned, tables
        self._secrets = known, learned.secrets
        self._report = report
        self._line = 1
        self._behind = b""

    def rewrite(self, blocks: Iterable[Scanned], *, live: bool) -> Iterator[bytes]:
        held = Scanned(b"", [], frozenset(), False)
        for block in blocks:
            text, sweeps = held.text + block.text, held.sweeps | block.sweeps
            finds = list(
                merged([*held.finds, *_moved(block.finds, len(held.text)), *self._recalled(text, sweeps)], _RANK)
            )
            end = len(text) if block.last else self._safe_end(text, finds, bool(held.text), live)
            ready = sum(find.start < end for find in finds)
            pending = block.sweeps if end >= len(held.text) else sweeps
            held = Scanned(text[end:], _moved(finds[ready:], -end), pending, False)
            if end:
                self._behind = text[max(0, end - _BEHIND) : end]
                yield self._replace(text[:end], finds[:ready], sweeps)

    def _names_wait(self, sweeps: frozenset[int]) -> bool:
        """Where home folders are swept, names are sought afterwards, when few occurrences are left."""
        return any(self._tables[number].sweep.teaches for number in sweeps)

    def _recalled(self, text: bytes, sweeps: frozenset[int]) -> list[Find]:
        known, secrets, identities = self._known, self._learned.secrets, self._learned.identities
        with_names = bool(identities) and not self._names_wait(sweeps)
        if not (known or secrets or with_names):
            return []
        view, shift = View(self._behind + text), len(self._behind)
        places = (self._learned if with_names else secrets).needles.places(view.text)
        finds = list(known.finds(view.text, known.needles.places(view.text)))
        finds += secrets.finds(view.text, places) if secrets else ()
        finds += identities.finds(view.text, places) if with_names else ()
        return [find._replace(start=max(0, find.start)) for find in _moved(view.locate(finds), -shift) if find.end > 0]

    def _safe_end(self, text: bytes, finds: list[Find], holding: bool, live: bool) -> int:
        """How much can go now, whatever follows."""
        if live and text.endswith((b"\n", b"\r")):
            start = 0 if holding and len(text) < _RESERVE else record_start(text, len(text.rstrip(b"\r\n")), 0)
            if not any(self._secrets):
                return len(text)
            tail = View(self._behind * (not start) + text[max(start, len(text) - _RESERVE) :]).text
            unfinished = any(secrets.begins_at_end(tail) for secrets in self._secrets if secrets)
            end = start if unfinished and len(text) - start < _RESERVE else len(text)
        else:
            low, high = max(0, len(text) - 4 * _RESERVE), max(0, len(text) - _RESERVE)
            end = text.rfind(b"\n", low, high) + 1 or cut_in_line(text, low, high)
        return next((find.start for find in finds if find.start < end < find.end), end)

    def _replace(self, before: bytes, finds: list[Find], sweeps: frozenset[int]) -> bytes:
        text = self._marked(self._marker.renewed(before), finds)
        for number in sorted(sweeps):
            text = self._tables[number].apply(text)
        if (identities := self._learned.identities) and self._names_wait(sweeps):
            view = View(text)
            finds = view.locate(list(identities.finds(view.text, identities.needles.places(view.text))))
            text = self._marked(text, list(merged(finds, _RANK)))
        if self._report is not None:
            records = restore_newlines(before)
            self._report.add(records, restore_newlines(text), self._line)
            self._line += records.count(b"\n")
        return text

    def _marked(self, text: bytes, finds: list[Find]) -> bytes:
        pieces, done = list[bytes](), 0
        for start, end, kind, value in finds:
            mark = self._marker(kind, value)
            pieces += text[done:start], LINE.sub(mark, text[start:end])
            done = end
        return b"".join([*pieces, text[done:]])


def _moved(finds: list[Find], by: int) -> list[Find]:
    return [Find(start + by, end + by, kind, value) for start, end, kind, value in finds] if by else finds
