"""Writing segments anew on the cluster."""

from collections.abc import Sequence

from logkiln_core.profiles import Level
from logkiln_server.bulk.blobs import for_workers, have_arrived
from logkiln_server.bulk.cluster import Cluster, Kind
from logkiln_server.store.arrival import Written
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.writing import discard
from logkiln_server.upkeep import texts

Rewritten = tuple[list[Written], dict[str, texts.Change]]


class Rewrites:
    def __init__(self, cluster: Cluster, blobs: Blobs) -> None:
        self._cluster, self._blobs = cluster, blobs

    @property
    def at_once(self) -> int:
        return max(1, self._cluster.threads)

    def rewrite(self, portions: Sequence[Sequence[texts.Job]], level: Level) -> list[Rewritten | None]:
        """None for a portion that is left to the caller. No task outlasts this call, so none runs beside a purge."""
        if not self._cluster.threads:
            return [None] * len(portions)
        blobs = for_workers(self._blobs)
        tasks = [self._cluster.submit(Kind.REWRITE, texts.rewrite, blobs, jobs, level) for jobs in portions]
        return [self._checked(task.result(), len(jobs)) for task, jobs in zip(tasks, portions, strict=True)]

    def _checked(self, result: Rewritten | None, logs: int) -> Rewritten | None:
        if result is None:
            return None
        written, changes = result
        if len(changes) < logs:  # only the server can tell damage from a worker that lacks the storage
            self._cluster.warn("a worker could not read a segment")
            discard(self._blobs, written)
            return None
        return result if have_arrived(self._cluster, self._blobs, written) else None
