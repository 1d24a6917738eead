"""Logs that are still being written."""

from collections.abc import Callable, Iterable, Mapping

from logkiln import Profile, Server, Summary
from logkiln.times import When


def push_stdin(
    store: Server,
    *,
    name: str | None,
    labels: Mapping[str, str] | None,
    time: When | None,
    redact: Profile | None,
    secrets: Iterable[str | bytes],
    replace: bool,
) -> Summary:
    """Store standard input. Raises KilnError on failure."""
    return store.push("-", name=name, labels=labels, time=time, redact=redact, secrets=secrets, replace=replace)


COMMANDS: list[Callable[..., int | None]] = []
