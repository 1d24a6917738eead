"""Searching for many literals at once, while more keep arriving."""

from collections.abc import Iterator
from typing import Any

from logkiln_core.redaction.patterns import any_literal

# One pass of RE2 costs about as much as this many passes of `bytes.find`,
_FEW = 5
# and compiling it as much as `bytes.find` over this many bytes.
_SHORT = 1 << 18
_MANY = 64
_MOST = 1 << 16  # in one pattern, well within what RE2 will compile


class Needles:
    def __init__(self, whole: "Needles | None" = None) -> None:
        self._whole = whole  # a larger collection that these are part of
        self._all: set[bytes] = set()
        self._recent: list[bytes] = []
        self._batches: list[tuple[list[bytes], Any]] = []

    def add(self, needle: bytes) -> None:
        if needle in self._all:
            return
        self._all.add(needle)
        self._recent.append(needle)
        if self._whole:
            self._whole.add(needle)

    def places(self, text: bytes) -> list[int]:
        """Every offset at which a needle starts, in order."""
        recent, batches = self._recent, self._batches
        if len(recent) > _MANY or (len(recent) > _FEW and len(recent) * len(text) > _SHORT):
            recent, batches = [], self._compile()
        places = {at for needle in recent for at in _places(text, needle)}
        for _, pattern in batches:
            at = 0
            while found := pattern.search(text, at):
                at = found.start() + 1
                places.add(at - 1)
        return sorted(places)

    def _compile(self) -> list[tuple[list[bytes], Any]]:
        """Batches merge as they double, so that no needle is compiled more than a few times."""
        needles, batches = self._recent, list(self._batches)
        while batches and len(batches[-1][0]) <= min(max(2 * len(needles), _MANY), _MOST - len(needles)):
            needles = needles + batches.pop()[0]
        for start in range(0, len(needles), _MOST):
            batch = needles[start : start + _MOST]
            batches.append((batch, any_literal(batch)))
        self._batches, self._recent = batches, []
        return batches


def _places(text: bytes, needle: bytes) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + 1)
