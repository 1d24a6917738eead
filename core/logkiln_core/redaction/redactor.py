"""The entry point, which joins the two passes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any

from logkiln_core.errors import InvalidError
from logkiln_core.limits import NAME_BYTES
from logkiln_core.profiles import Profile
from logkiln_core.redaction.blocks import Scanned, afterwards, cut
from logkiln_core.redaction.containers import refusing_containers
from logkiln_core.redaction.learned import Learned
from logkiln_core.redaction.marks import Marker, kinds_for
from logkiln_core.redaction.needles import Needles
from logkiln_core.redaction.report import Report
from logkiln_core.redaction.rewriter import Rewriter
from logkiln_core.redaction.rulebook import Rulebook, rulebook
from logkiln_core.redaction.scanner import Scanner
from logkiln_core.redaction.secrets import Secrets
from logkiln_core.redaction.settings import Settings
from logkiln_core.redaction.table import Table
from logkiln_core.redaction.view import with_plain_spaces

# Goes up whenever a release would redact some log differently.
RULES_VERSION = 1

_DEFAULTS = Settings()


class Redactor:
    """Redacts any number of logs; nothing learned from one affects another.

    Pseudonyms are made under `key`, or under a random one. `known` values are masked under every profile.
    """

    def __init__(
        self,
        profile: Profile = Profile.STANDARD,
        key: bytes | None = None,
        known: Iterable[bytes] = (),
        settings: Settings = _DEFAULTS,
    ) -> None:
        self.profile = Profile(profile)
        self._marker = Marker(os.urandom(32) if key is None else key)
        self._known_values = [value.strip() for value in known if value.strip()]
        self._settings = settings

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_known", "_book")}

    def redact(self, chunks: Iterable[bytes], report: Report | None = None) -> Iterator[bytes]:
        """Redact a finished log: read it all, then remove what was found anywhere from everywhere."""
        return self._run(chunks, report, live=False)

    def stream(self, chunks: Iterable[bytes], report: Report | None = None) -> Iterator[bytes]:
        """Redact a log as it is written. A line waits only if it ends with the start of a secret."""
        return self._run(chunks, report, live=True)

    def check_metadata(self, name: str, labels: Mapping[str, str]) -> None:
        """Refuse a name or label that holds a secret."""
        if self._holds_secret(name):
            raise InvalidError("a log name must not hold a secret")
        if any(self._holds_secret(f"{key}={value}") for key, value in labels.items()):
            raise InvalidError("a label must not hold a secret")

    def pseudonym(self, value: str) -> list[str]:
        """What a user, host or address is called; more than one name if the value could be of several kinds."""
        text = _encode(value.strip())
        return [self._marker(kind, text).decode() for kind in kinds_for(text)]

    def rekey(self, key: bytes | None = None) -> "Redactor":
        """A redactor that puts every pseudonym, also one that a log already has, under `key` or a random one."""
        other = copy(self)
        other._marker = Marker(os.urandom(32) if key is None else key, renews=self._marker)
        return other

    def redact_name(self, name: str) -> str:
        """Redact a log's name, which stays a valid one."""
        rooted = name.startswith(("home/", "Users/", "tmp/"))  # as pushed from the root folder
        redacted = b"".join(self.redact([b"/" * rooted + _encode(name)]))[rooted:]
        if len(redacted) > NAME_BYTES:
            redacted = self._marker("dir", redacted)
        return redacted.decode(errors="replace")

    @cached_property
    def _book(self) -> Rulebook | None:
        return None if self.profile is Profile.NONE else rulebook(self.profile, self._settings)

    @cached_property
    def _known(self) -> Secrets:
        known = Secrets(Needles(), shortest_anchor=3)
        for value in self._known_values:
            lines = [line.strip() for line in value.splitlines()]
            for form in (value, *(line for line in lines if len(line) >= 8)):
                known.add(with_plain_spaces(form), "known")
        return known

    def _holds_secret(self, text: str) -> bool:
        encoded = _encode(text)
        if not self._known and not (self._book and self._book.survey(encoded)[0]):
            return False
        report = Report()
        for _ in self.redact([encoded], report):
            pass
        return report.secrets > 0

    def _run(self, chunks: Iterable[bytes], report: Report | None, *, live: bool) -> Iterator[bytes]:
        book, learned, blocks = self._book, Learned(), cut(chunks, live=live)
        if book:
            blocks = refusing_containers(blocks)
            tables = [Table(sweep, self._marker, book.allows) for sweep in book.sweeps]
            scanned: Iterator[Scanned] = map(Scanner(book, learned, tables).scan, blocks)
            scanned = scanned if live else afterwards(scanned)
        elif self._known or self._marker.renews:
            tables, scanned = [], (Scanned(block.text, [], frozenset(), block.last) for block in blocks)
        else:
            return iter(chunks)
        rewriter = Rewriter(self._marker, self._known, learned, tables, report)
        return rewriter.rewrite(scanned, live=live)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
