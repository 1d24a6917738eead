"""Changing, deleting and tidying stored logs."""

from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, Unpack

from logkiln.filters import Filters, listed, to_message
from logkiln.redaction import requested
from logkiln.secrets import Secrets, spellings
from logkiln.values import Log
from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Profile
from logkiln_core.times import to_span
from logkiln_proto.v1 import upkeep_pb2 as upkeep

if TYPE_CHECKING:
    from logkiln.remote.connection import Remote

OnLog = Callable[[Log], object] | None
"""Told of each log as it is changed, or would be."""


class Compacted(NamedTuple):
    """`logs` were rewritten, and `damaged` ones could not be. Sizes are those of all segments."""

    logs: int
    size_before: int
    size_after: int
    segments: int
    damaged: int


class Purged(NamedTuple):
    """`logs` held a value. The last search read `segments` with `size` bytes of text, and other `files`."""

    logs: int
    names: list[str]
    segments: int
    size: int
    files: int
    remaining: list[str]
    """Places that still hold a value, or could not be read. If there are none, the store is clean."""


class Upkeep:
    """Methods of Server. Each needs an admin token. Those that take filters refuse to do without, unless `all`."""

    _remote: "Remote"

    def compact(self) -> Compacted:
        """Sort related logs together at the best level, and free the space of deleted ones."""
        (done,) = self._remote.query("Compact", upkeep.CompactRequest())
        return Compacted(done.logs, done.size_before, done.size_after, done.segments, done.damaged)

    def rm(self, *, all: bool = False, dry_run: bool = False, on_log: OnLog = None, **filters: Unpack[Filters]) -> int:
        """Delete logs and free their space. Return their number."""
        request = upkeep.RmRequest(filters=to_message(filters), all=all, dry_run=dry_run)
        return self._change("Rm", request, on_log)

    def expire(
        self,
        *,
        older_than: timedelta | str | None = None,
        keep_last: int | None = None,
        per_label: str | None = None,
        per_folder: bool = False,
        dry_run: bool = False,
        on_log: OnLog = None,
        **filters: Unpack[Filters],
    ) -> int:
        """Delete the logs that meet every condition given, or with none, apply the server's retention rules."""
        if per_label == "":
            raise InvalidError("counting for each value of a label needs the key of that label")
        request = upkeep.ExpireRequest(
            filters=to_message(filters),
            older_than=to_span(older_than),
            keep_last=None if keep_last is None else max(keep_last, 0),
            per_label=per_label or "",
            per_folder=per_folder,
            dry_run=dry_run,
        )
        return self._change("Expire", request, on_log)

    def label(
        self,
        set: Mapping[str, str] | None = None,
        *,
        remove: str | Iterable[str] = (),
        all: bool = False,
        on_log: OnLog = None,
        **filters: Unpack[Filters],
    ) -> int:
        """Set labels, and `remove` others by key. Return the number of logs that this changed."""
        request = upkeep.LabelRequest(filters=to_message(filters), all=all, set=set, remove=listed(remove))
        return self._change("Label", request, on_log)

    def purge(self, secrets: Secrets, *, dry_run: bool = False) -> Purged:
        """Mask secrets wherever the store holds them, and then search all of it for them."""
        (done,) = self._remote.query("Purge", upkeep.PurgeRequest(secrets=spellings(secrets), dry_run=dry_run))
        return Purged(done.logs, list(done.names), done.segments, done.size, done.files, list(done.remaining))

    def reredact(
        self,
        redact: Profile | str | None = None,
        *,
        all: bool = False,
        dry_run: bool = False,
        on_log: OnLog = None,
        **filters: Unpack[Filters],
    ) -> int:
        """Apply the server's present rules, with at least the profile `redact`. Return the number of logs changed."""
        request = upkeep.ReredactRequest(
            filters=to_message(filters), all=all, redact=requested(redact), dry_run=dry_run
        )
        return self._change("Reredact", request, on_log)

    def _change(self, method: str, request: object, on_log: OnLog) -> int:
        count = 0
        for response in self._remote.query(method, request):
            count += len(response.logs)
            if on_log:
                for log in response.logs:
                    on_log(Log.of(log))
        return count
