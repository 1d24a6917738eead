"""What the store may hold, given what it was asked and what it acknowledged."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

import logkiln

PASSWORD = b"vK7pQ2zR9wLx4Tn8"  # every log has one, for the server to mask


class BrokenPromiseError(Exception):
    pass


@dataclass(eq=False)
class Version:
    """One content of a name. It holds a `leak`, which no rule knows and a purge may mask."""

    sent: bytes
    leak: bytes
    labels: dict[str, str]
    is_live: bool = False  # it may show in part
    has_ended: bool = True  # it may show as complete
    seen_lines: int = 0
    is_purged: bool = False

    def texts(self, may_be_purged: bool) -> list[bytes]:
        text = self.sent.replace(PASSWORD, b"[redacted-password]")
        return [text] * (not self.is_purged) + [text.replace(self.leak, b"[redacted-known]")] * may_be_purged


class Model:
    """Each name has its possible versions, of which None is no log. One thread at a time changes a name."""

    def __init__(self) -> None:
        self.acknowledged = Counter[str]()
        self._possible: dict[str, list[Version | None]] = {}
        self._purges: set[bytes] = set()  # begun
        self._lock = Lock()

    def offer(self, name: str, version: Version | None) -> None:
        with self._lock:
            self._possible.setdefault(name, [None]).append(version)

    def acknowledge(self, name: str, version: Version | None) -> None:
        with self._lock:
            self.acknowledged["logs" if version else "deletions"] += 1
            self._possible[name] = [version]
            if version:
                version.is_live, version.seen_lines = False, version.sent.count(b"\n")

    def certain(self, prefix: str = "") -> dict[str, Version]:
        """The finished logs that are known to be stored."""
        with self._lock:
            return {
                name: version
                for name, (version, *others) in sorted(self._possible.items())
                if name.startswith(prefix) and version and not others and not version.is_live
            }

    @contextmanager
    def purging(self, leak: bytes) -> Iterator[None]:
        """Unless the block raises, the leak is gone from all that was stored before it."""
        with self._lock:
            self._purges.add(leak)
            versions = [each for possible in self._possible.values() for each in possible if each]
            stored = [version for version in versions if version.leak == leak and version.seen_lines]
        yield
        self.acknowledged["purges"] += 1
        for version in stored:
            version.is_purged = True

    def check(self, server: logkiln.Server) -> None:
        """Compare the whole store with the model. What a log is found to be, it must be from then on."""
        listed = Counter(log.name for log in server.ls())
        found = [(log, b"".join(chunks)) for log, chunks in server.contents()]
        stored = {log.name: (log, text) for log, text in found}
        faults = [f"{name} is doubled" for name, count in listed.items() if count > 1]
        faults += [f"{name} is listed and cannot be read" for name in listed.keys() - stored.keys()]
        faults += [f"{name} is damaged: {reason}" for name, reason in server.verify().damaged.items()]
        if len(found) > len(stored):
            faults.append("a log is read twice")
        for name in self._possible.keys() | stored.keys():
            possible = self._possible.get(name, [None])
            if name in stored:
                faults += [f"{name} {fault}" for fault in self._settle(name, possible, *stored[name])]
            elif None not in possible:
                faults.append(f"{name} is lost")
            elif not any(version and version.is_live for version in possible):  # which its writer may still send
                self._possible.pop(name, None)
        if faults:
            raise BrokenPromiseError("\n".join(sorted(faults)[:20]))

    def _settle(self, name: str, possible: list[Version | None], log: logkiln.Log, text: bytes) -> Iterator[str]:
        versions = [version for version in possible if version]
        for version in versions:
            if self._fits(version, log.state, log.labels, text):
                self._possible[name] = [version]
                version.seen_lines = text.count(b"\n")
                version.is_purged = bool(text) and version.leak not in text
                return
        if not versions:
            yield "is there, though it was deleted or never sent whole"
        elif any(version.is_purged and version.leak in text for version in versions):
            yield "holds a purged value again"
        else:
            sizes = [(len(version.texts(True)[0]), version.seen_lines) for version in versions]
            lines = text.count(b"\n")
            yield f"is changed: {log.state} with {len(text)} bytes in {lines} lines; known bytes and lines: {sizes}"

    def _fits(self, version: Version, state: str, labels: Mapping[str, str], text: bytes) -> bool:
        texts = version.texts(version.leak in self._purges)
        if labels != version.labels:
            return False
        if state == "complete":
            return version.has_ended and text in texts
        is_start = any(whole.startswith(text) for whole in texts)
        return version.is_live and is_start and text.count(b"\n") >= version.seen_lines
