"""Values that were found once, or given, and are then removed wherever they occur."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote_from_bytes

from logkiln_core.redaction.marks import IDENTITY_KINDS, inside_mark
from logkiln_core.redaction.needles import Needles
from logkiln_core.redaction.patterns import uncached
from logkiln_core.redaction.rules.words import is_common, is_distinctive, oddness
from logkiln_core.redaction.spellings import from_base64, in_base64, loose_pattern, unescaped
from logkiln_core.redaction.view import Find, skip_prefix

# The most secrets, and the most identities, that are remembered for one log. This bounds memory.
MOST_VALUES = 10_000

_ANCHOR = 8
_NEAR = 10  # anchors lie this close to the middle, so that lines twice as wide cannot break both
_CROWDED = 4  # forms that share an anchor
_HEAD = 4
_LONGEST_LOOSE = 512  # a longer value is also learned in pieces of this size
_RARE = 8  # a plain word that occurs more often in a block is part of its vocabulary
_ALNUM_RUN = re.compile(rb"[A-Za-z0-9]{2,}")
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_BASE64_REST = re.compile(rb"[A-Za-z0-9+/]{0,256}={0,2}")
_LINE = re.compile(rb"[^\r\n]+")
_AFTER_ESCAPE = re.compile(rb"(?:%[0-9A-Fa-f]{2}|\\[nrt]|\\u00\w\w)$")
_IN_A_NAME = re.compile(rb"\w\.")
_IN_A_NUMBER = re.compile(rb"\.\d")


class Secrets:
    """Each form of a value is searched for by a short anchor from either half, as a line break may spoil one."""

    def __init__(self, needles: Needles, shortest_anchor: int = 5) -> None:
        self._shortest_anchor = shortest_anchor
        self._kinds: dict[bytes, str] = {}
        self._encoded: set[bytes] = set()
        self._anchors: dict[bytes, list[tuple[bytes, int]]] = defaultdict(list)
        self._lengths: dict[int, set[int]] = defaultdict(set)  # of anchors, by their first byte
        self._heads: dict[bytes, list[bytes]] = defaultdict(list)
        self._loose: dict[bytes, Any] = {}
        self.needles = needles

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, value: bytes, kind: str) -> None:
        pieces = [value[at : at + _LONGEST_LOOSE] for at in range(0, len(value) - 32, _LONGEST_LOOSE)]
        for form in (value, *pieces):
            self._add_form(form, kind)
        if len(value) >= 6:
            for form in sorted({*in_base64(value), value.hex().encode()}):
                self._encoded.add(form)
                self._add_form(form, kind)

    def finds(self, text: bytes, places: list[int]) -> Iterator[Find]:
        tried: dict[bytes, int] = {}
        for at in places:
            for length in self._lengths.get(text[at], ()):
                for form, offset in self._anchors.get(text[at : at + length], ()):
                    if at >= offset and text.startswith(form, at - offset):
                        yield from self._found(text, at - offset, at - offset + len(form), form)
                    elif _HEAD < len(form) <= _LONGEST_LOOSE:
                        reach = 6 * len(form) + 256
                        if at + reach > tried.get(form, 0):
                            tried[form] = at + 2 * reach
                            yield from self._loosely(text, max(0, at - reach), at + 2 * reach, form)

    def begins_at_end(self, text: bytes) -> bool:
        """Whether the last words of these lines, joined, are the start of a value that the next line may finish."""
        tail = b"".join(line.rstrip(b" \\").rpartition(b" ")[2] for line in text.splitlines())[-_LONGEST_LOOSE:]
        return any(
            len(form) > len(tail) - at and form.startswith(tail[at:])
            for at in range(len(tail) - _HEAD + 1)
            for form in self._heads.get(tail[at : at + _HEAD], ())[:_CROWDED]
        )

    def _add_form(self, form: bytes, kind: str) -> None:
        if form in self._kinds:
            return
        self._kinds[form] = kind
        self._heads[form[:_HEAD]].append(form)
        middle = len(form) // 2
        halves = [self._best_anchor(form, middle - _NEAR, middle), self._best_anchor(form, middle, middle + _NEAR)]
        anchors = [
            half
            for half in halves
            if len(half[0]) >= self._shortest_anchor and len(self._anchors.get(half[0], ())) < _CROWDED
        ]
        if len(anchors) < 2:
            anchors.append(self._best_anchor(form, 0, len(form)))
        if not anchors[0][0]:  # all symbols
            anchors = [(form[:_ANCHOR], 0), (quote_from_bytes(form, "").encode()[:_ANCHOR], 0)]
        for anchor, offset in dict.fromkeys(anchors):
            if anchor not in self._anchors:
                self.needles.add(anchor)
            self._lengths[anchor[0]].add(len(anchor))
            self._anchors[anchor].append((form, offset))

    def _best_anchor(self, form: bytes, start: int, end: int) -> tuple[bytes, int]:
        """Letters and digits, which no escaping changes; not yet in use, many, and unlike a word."""
        choices = [
            (form[at : min(at + _ANCHOR, run.end())], at)
            for run in _ALNUM_RUN.finditer(form, max(0, start, end - _LONGEST_LOOSE), end)
            for at in (max(run.start(), run.end() - _ANCHOR), run.start())
        ]
        return min(
            choices, key=lambda c: (len(self._anchors.get(c[0], ())), -len(c[0]), -oddness(c[0])), default=(b"", 0)
        )

    def _loosely(self, text: bytes, start: int, end: int, form: bytes) -> Iterator[Find]:
        if (pattern := self._loose.get(form)) is None:
            if len(self._loose) > 256:
                self._loose.clear()
            pattern = self._loose[form] = uncached(loose_pattern(form).encode())
        for found in pattern.finditer(text, start, end):
            for number, line in enumerate(_LINE.finditer(text, *found.span())):
                first, last = line.start(), line.start() + len(line[0].rstrip(b" \t\\") or line[0])
                if number and b" " in form:
                    first = skip_prefix(text, first, last)
                elif number:
                    first = max(first, text.rfind(b" ", first, last) + 1, text.rfind(b"\t", first, last) + 1)
                yield from self._found(text, first, last, form)

    def _found(self, text: bytes, start: int, end: int, form: bytes) -> Iterator[Find]:
        if form in self._encoded:  # the neighbouring characters hold bits of it
            before = text[max(0, start - 256) : start]
            start -= len(before) - len(before.rstrip(_BASE64))
            end = rest.end() if (rest := _BASE64_REST.match(text, end)) else end
        if start < end and not inside_mark(text, start, end) and (len(form) >= _HEAD or _is_word(text, start, end)):
            yield Find(start, end, self._kinds[form])


class Identities:
    """Names, which are removed as whole words."""

    def __init__(self, needles: Needles) -> None:
        self._words: dict[bytes, tuple[str, bytes]] = {}
        self._lengths: dict[bytes, set[int]] = defaultdict(set)  # by the first three bytes
        self.needles = needles

    def __bool__(self) -> bool:
        return bool(self._words)

    def add(self, value: bytes, kind: str) -> None:
        spellings = {value, quote_from_bytes(value, "").encode()}
        if len(value) >= 4:
            spellings |= {value.upper(), value.title()}
        if len(value) >= 7 or not value.istitle():  # a short name in lower case is often a word
            spellings.add(value.lower())
        if kind == "ip":
            spellings.add(value.replace(b".", b"-"))
        if kind == "email":
            spellings |= in_base64(value)
        for word in spellings - self._words.keys():
            self._words[word] = kind, value
            self._lengths[word[:3]].add(len(word))
            self.needles.add(word)

    def finds(self, text: bytes, places: list[int]) -> Iterator[Find]:
        for start in places:
            for length in self._lengths.get(text[start : start + 3], ()):
                if start + length <= len(text) and (known := self._words.get(text[start : start + length])):
                    end, kind = start + length, known[0]
                    whole = _is_word(text, start, end) or (kind == "email" and b"@" not in text[start:end])
                    dotted = kind in ("ip", "host") and b"." in known[1]
                    if dotted and (_IN_A_NUMBER.match(text, end) or _IN_A_NAME.match(text, max(0, start - 2), start)):
                        continue
                    if whole and not inside_mark(text, start, end):
                        yield Find(start, end, *known)


class Learned:
    """What one log has shown so far. A short or common value is removed only where it was found."""

    def __init__(self) -> None:
        self.needles = Needles()
        self.secrets, self.identities = Secrets(Needles(self.needles)), Identities(Needles(self.needles))
        self._seen_secrets: set[bytes] = set()
        self._seen_identities: set[bytes] = set()

    def learn(self, value: bytes, kind: str, block: bytes) -> None:
        is_identity = kind in IDENTITY_KINDS
        seen = self._seen_identities if is_identity else self._seen_secrets
        if value not in seen and len(seen) < MOST_VALUES and len(value) <= (256 if is_identity else 8192):
            seen.add(value)
            if is_identity:
                self._learn_identity(value, kind, block)
            else:
                self._learn_secret(value, kind, block)

    def _learn_secret(self, value: bytes, kind: str, block: bytes) -> None:
        if value.startswith(b"---"):  # a key's first and last lines are those of every key
            return
        if plain := from_base64(value):  # as in Basic authentication, where the password follows a colon
            readings = {value, plain.strip(), plain.partition(b":")[2].strip()}
        else:
            readings = unescaped(value)
        for reading in sorted(readings):
            rare = len(reading) >= 8 and kind == "password" and not is_common(reading)
            if b"\n" not in reading and (is_distinctive(reading) or (rare and block.count(reading) <= _RARE)):
                self.secrets.add(reading, kind)

    def _learn_identity(self, value: bytes, kind: str, block: bytes) -> None:
        if kind in ("tmp", "dir", "mac") or len(value) < 3 or value.isdigit() or is_common(value):
            return
        if len(value) == 3 and value.isalpha() and block.count(value) - block.count(b"/" + value + b"/") > 8 * _RARE:
            return
        self.identities.add(value, kind)
        if kind == "email":
            parts, kind = [value.partition(b"@")[0]], "user"
        elif kind == "host":
            machine = value.count(b".") > 1 or value.endswith(
                (b".lan", b".local", b".localdomain", b".corp", b".internal")
            )
            parts = [value.partition(b".")[0]] * machine
        else:
            parts = value.replace(b"%20", b" ").replace(b",", b" ").split()
        for part in parts:
            worthy = part != value and len(part) >= 4 and not part.isdigit() and not is_common(part)
            if worthy and (not part.isalpha() or block.count(part) - block.count(value) <= _RARE):
                self.identities.add(part, kind)


def _is_word(text: bytes, start: int, end: int) -> bool:
    before = text[max(0, start - 6) : start]
    return not text[end : end + 1].isalnum() and (not before[-1:].isalnum() or bool(_AFTER_ESCAPE.search(before)))
