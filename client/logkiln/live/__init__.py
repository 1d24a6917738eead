"""Logs that are still being written: `writer` holds one on a `tape`, which `sender` sends and `mirror` spools."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, dropwhile
from typing import TYPE_CHECKING

from logkiln.live.plan import Plan
from logkiln.values import OnError, Summary, stop
from logkiln_core.encoding import from_text
from logkiln_core.profiles import Profile
from logkiln_core.times import When
from logkiln_proto.v1 import live_pb2

if TYPE_CHECKING:
    from logkiln.live.writer import LiveWriter
    from logkiln.remote.connection import Remote


class LiveLogs:
    """Methods of Server."""

    _remote: "Remote"

    def writer(
        self,
        name: str,
        *,
        labels: Mapping[str, str] | None = None,
        time: When | None = None,
        redact: Profile | str | None = None,
        secrets: Iterable[str | bytes] = (),
        replace: bool = False,
    ) -> "LiveWriter":
        """Begin a live log. Writing to it never waits for the server."""
        from logkiln.live.writer import LiveWriter

        return LiveWriter(self._remote, Plan.of(name, labels, time, redact, secrets, replace))

    def follow(self, name: str, *, tail: int | None = None) -> Iterator[bytes]:
        """The bytes that a log holds, or its last `tail` lines, and then those that arrive until it is sealed."""
        responses = self._remote.query("Follow", live_pb2.FollowRequest(name=name, tail=tail))
        responses_with_text = dropwhile(lambda response: not response.log.size, responses)  # the encoding is unknown
        if first := next(responses_with_text, None):
            texts = (response.text for response in chain([first], responses_with_text))
            yield from filter(None, from_text(first.log.encoding, texts))

    def send_spooled(
        self,
        names: Collection[str] | None = None,
        *,
        meant_for: str | None = None,
        replace: bool = False,
        again: bool = False,
        on_error: OnError = stop,
    ) -> Summary:
        """Send the logs spooled here for this server, or for its former address. `again` adds refused ones."""
        from logkiln.live import spool

        logs = (
            log
            for log in spool.waiting(on_error)
            if log.about.server == (meant_for or self._remote.address)
            and (names is None or log.about.opening.name in names)
            and (again or not log.about.refusal)
        )
        return spool.send(self._remote, logs, replace, on_error)
