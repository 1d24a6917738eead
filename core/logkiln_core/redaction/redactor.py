"""The entry point."""

import os
from collections.abc import Iterable, Iterator, Mapping
from copy import copy

from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Profile
from logkiln_core.redaction.marks import MARK, Marker
from logkiln_core.redaction.patterns import compiled
from logkiln_core.redaction.report import Report
from logkiln_core.redaction.settings import Settings

RULES_VERSION = 1
_DEFAULTS = Settings()
_SECRETS = [
    ("token", r"((?:gh[pousr]_|github_pat_|glpat-|pypi-AgE|npm_|xox[bp]-)[\w-]{20,}|AKIA[A-Z0-9]{16})"),
    ("password", r"""(?i)(?:password|secret|token|api_?key)["']?(?:=|: |  ?= )["']?([^\s"'\[$*&;][^\s"'&;]{3,})"""),
    ("password", r"://[^\s/:@]+:([^\s/@\[]+)@"),
    ("token", r"Bearer ([\w.-]{12,})"),
]
_IDENTITIES = [
    ("user", r"(?:/home/|/Users/|\\Users\\)([\w.-]+)"),
    ("email", r"(\w[\w.+-]*@[a-z][\w.-]*\.[a-z]{2,})"),
    ("ip", r"\b((?:10\.\d+|192\.168|172\.\d+)\.\d+\.\d+)\b"),
]


class Redactor:
    def __init__(
        self,
        profile: Profile = Profile.STANDARD,
        key: bytes | None = None,
        known: Iterable[bytes] = (),
        settings: Settings = _DEFAULTS,
    ) -> None:
        self.profile = profile
        self._marker = Marker(os.urandom(32) if key is None else key)
        self._known = [value for value in known if value]
        self._rules = _SECRETS * (profile.rank > 1) + _IDENTITIES * (profile.rank > 2)
        self._renews = False

    def redact(self, chunks: Iterable[bytes], report: Report | None = None) -> Iterator[bytes]:
        return self.stream(chunks, report) if self._rules or self._known else iter(chunks)

    def stream(self, chunks: Iterable[bytes], report: Report | None = None) -> Iterator[bytes]:
        rest, line = b"", 1
        for chunk in chunks:
            text, newline, rest = (rest + chunk).rpartition(b"\n")
            if newline:
                yield self._replace(text + newline, report, line)
                line += text.count(b"\n") + 1
        yield self._replace(rest, report, line)

    def _replace(self, before: bytes, report: Report | None, line: int) -> bytes:
        text = MARK.sub(self._marker.renew, before) if self._renews else before
        for value in self._known:
            text = text.replace(value, self._marker("known", value))
        for kind, pattern in self._rules:
            text = compiled(pattern).sub(lambda m, k=kind: m[0].replace(m[1], self._marker(k, m[1])), text)
        if report:
            report.add(before, text, line)
        return text

    def check_metadata(self, name: str, labels: Mapping[str, str]) -> None:
        text = "\n".join([name, *map("=".join, labels.items())]).encode()
        self._replace(text, report := Report(), 1)
        if report.secrets:
            raise InvalidError("a log name or label holds a secret")

    def pseudonym(self, value: str) -> list[str]:
        return [self._marker(kind, value.encode()).decode() for kind in ("user", "host", "ip", "email")]

    def rekey(self) -> "Redactor":
        other = copy(self)
        other._marker, other._renews = Marker(os.urandom(32)), True
        return other

    def redact_name(self, name: str) -> str:
        return self._replace(name.encode(), None, 1).decode()
