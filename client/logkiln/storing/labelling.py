"""The labels and the time of each new log."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from logkiln.outputs import StrPath
from logkiln_core.errors import InvalidError
from logkiln_core.names import check_labels
from logkiln_core.times import When, to_seconds

if TYPE_CHECKING:
    from logkiln.storing.manifest import Manifest


class Entry(NamedTuple):
    labels: dict[str, str]
    time: int | None


class Labelling:
    """What is given for all logs yields to what a pattern finds in a log's path, and that to its row in a manifest."""

    def __init__(
        self,
        labels: Mapping[str, str] | None = None,
        time: When | None = None,
        manifest: StrPath | None = None,
        pattern: str | None = None,
    ) -> None:
        self.labels, self._time = dict(labels or {}), to_seconds(time)
        check_labels(self.labels)
        self.files = [manifest] if manifest else []
        self._lookups: dict[str, _Pattern | Manifest] = {}
        if pattern is not None:
            self._lookups["the label pattern"] = _Pattern(pattern)
        if manifest:
            self._lookups["the manifest"] = _read_manifest(manifest)
        self._misses: dict[str, tuple[int, str]] = {}  # how many logs each lookup has missed, and the first

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for lookup in self._lookups.values():
            if not isinstance(lookup, _Pattern):
                lookup.close()

    def check_use(self, logs: Callable[[], Iterator[tuple[str, str, str]]]) -> None:
        """Refuse a lookup that fits none of the logs, since pushing again would not add the labels."""
        for what, lookup in self._lookups.items():
            if next(logs(), None) and not any(lookup.fits(*log) for log in logs()):
                raise InvalidError(f"{what} fits none of the logs; their names are their paths below the folder given")

    def of(self, name: str, path: str, place: str) -> Entry:
        """For a log with this name, whose file has this path below the folder given, and lies at this place."""
        labels, time = self.labels, self._time
        for what, lookup in self._lookups.items():
            if entry := lookup.find(name, path, place):
                labels, time = labels | entry.labels, time if entry.time is None else entry.time
                check_labels(labels)
            else:
                count, first = self._misses.get(what, (0, name))
                self._misses[what] = count + 1, first
        return Entry(labels, time)

    def notices(self) -> Iterator[str]:
        for what, (count, first) in self._misses.items():
            yield f"{what} has no labels for {count:,} of the logs, such as {first}"


def _read_manifest(path: StrPath) -> "Manifest":
    from logkiln.storing.manifest import Manifest

    return Manifest(path)


class _Pattern:
    def __init__(self, pattern: str) -> None:
        import re2

        options = re2.Options()
        options.log_errors = False
        try:
            self._pattern = re2.compile(pattern, options)
        except re2.error as error:
            raise InvalidError(f"the label pattern is not valid: {os.fsdecode(error.args[0])}") from None
        if not self._pattern.groupindex:
            raise InvalidError("the label pattern needs a named group, such as (?P<package>[^/]+)")

    def fits(self, name: str, path: str, _: str) -> bool:
        return bool(self._search(name, path))

    def find(self, name: str, path: str, _: str) -> Entry | None:
        if not (found := self._search(name, path)):
            return None
        labels = {key: value for key, value in found.groupdict().items() if value}
        time = to_seconds(labels.pop("time", None))
        return Entry(labels, time)

    def _search(self, name: str, path: str) -> Any:
        """The name comes first, so that a group takes in a compression suffix only if the pattern asks for one."""
        texts = (text.encode(errors="replace").decode() for text in (name, path))
        return next(filter(None, map(self._pattern.search, texts)), None)
