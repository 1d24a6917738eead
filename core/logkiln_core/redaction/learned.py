"""What a log has shown once, and is then removed wherever it occurs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote_from_bytes

from logkiln_core import limits
from logkiln_core.errors import LimitError
from logkiln_core.redaction.marks import IDENTITY_KINDS, inside_mark
from logkiln_core.redaction.needles import Needles
from logkiln_core.redaction.rules.words import is_common, is_distinctive, is_plain
from logkiln_core.redaction.secrets import Secrets
from logkiln_core.redaction.spellings import from_base64, in_base64, unescaped
from logkiln_core.redaction.view import Find, is_word

_LONGEST_IDENTITY = 256
_NEEDLE = 16  # of a name, which keeps the automaton small
_PIECE = 4096  # a very long secret is learned in pieces that overlap by this much
_RARE = 8  # a plain word that occurs more often in a block is part of its vocabulary
_IN_A_NAME = re.compile(rb"\w\.")
_IN_A_NUMBER = re.compile(rb"\.\d")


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
        for word in spellings.difference(self._words):
            self._words[word] = kind, value
            self._lengths[word[:3]].add(len(word))
            self.needles.add(word[:_NEEDLE])

    def finds(self, text: bytes, places: list[int]) -> Iterator[Find]:
        for start in places:
            for length in self._lengths.get(text[start : start + 3], ()):
                if start + length <= len(text) and (known := self._words.get(text[start : start + length])):
                    end, kind = start + length, known[0]
                    whole = is_word(text, start, end) or (kind == "email" and b"@" not in text[start:end])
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
        self._seen: set[tuple[bool, bytes]] = set()
        self._secrets_left, self._identities_left = limits.LOG_SECRETS, float(limits.LOG_IDENTITIES)

    def learn(self, value: bytes, kind: str, block: bytes) -> None:
        is_identity = kind in IDENTITY_KINDS
        if kind in ("tmp", "dir", "mac") or (is_identity, value) in self._seen:
            return
        if not is_identity:
            self._secrets_left -= 1 + len(value) // 256
            _check_room(self._secrets_left, f"{limits.LOG_SECRETS:,} different secrets")
            for start in range(0, max(1, len(value) - _PIECE), _PIECE):
                self._learn_secret(value[start : start + 2 * _PIECE], kind, block)
        elif len(value) <= _LONGEST_IDENTITY:
            self._identities_left -= 0.25 if kind == "ip" else 1
            _check_room(self._identities_left, f"{limits.LOG_IDENTITIES:,} different names and addresses")
            self._learn_identity(value, kind, block)
        else:
            return
        self._seen.add((is_identity, value))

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
        if len(value) < 3 or value.isdigit() or is_plain(value):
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
            worthy = part != value and len(part) >= 4 and not part.isdigit() and not is_plain(part)
            if worthy and (not part.isalpha() or block.count(part) - block.count(value) <= _RARE):
                self.identities.add(part, kind)


def _check_room(left: float, limit: str) -> None:
    """A value that is not remembered would stay wherever it stands bare."""
    if left < 0:
        raise LimitError(f"this log holds more than {limit}, too many to remove everywhere: split it into shorter logs")
