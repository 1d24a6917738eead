"""Changes to the catalog. Each is one transaction."""

import hmac
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, insert, select

from logkiln_core.errors import ExistsError, KilnError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store import indexes
from logkiln_server.store.arrival import Arrival, Outcome, Written
from logkiln_server.store.database import Database
from logkiln_server.store.rows import Part, delete_logs, extent_rows, insert_segments, log_row, retire_if_unused
from logkiln_server.store.schema import IS_RENAMED, extents, logs, segments

_UNFINISHED = {
    pb.STATE_LIVE: "the name is taken by a log that is still being written; wait for its end, or use another name",
    pb.STATE_INCOMPLETE: "the name is taken by an incomplete log; give --replace to overwrite it",
}
_OTHER_CONTENT = "the name is taken by other content; give --replace to overwrite it"
_UNKNOWN_CONTENT = "the name is taken by a rebuilt log, which cannot be compared; give --replace to overwrite it"
_LESS_REDACTED = "this log is already stored with less redaction; give --replace to redact it anew"
_COMPARED = "name", "state", "identity", "profile", "size", "encoding", "redactions"
_BARRED = -1  # in place of the time at which a segment was retired
_WHOLE_ROWS = select(logs)
_ANY_RENAMED = select(logs.c.former_name).where(IS_RENAMED).limit(1)
_Candidate = pb.CompareRequest.Candidate


class Catalog:
    def __init__(self, database: Database, identity_key: bytes) -> None:
        self._database = database
        self._identity_key = identity_key

    def turned_down(self, arrivals: Sequence[Arrival]) -> dict[str, Outcome]:
        """By name, the outcomes of those that need not or may not be stored."""
        with self._database.reading() as connection:
            return self._turned_down(arrivals, self._holders(connection, [arrival.log.name for arrival in arrivals]))

    def compare(self, candidates: Sequence[_Candidate], profile: int, detailed: bool) -> list[pb.Comparison]:
        """What would become of each, if it arrived. Unless `detailed`, this tells no more than its arrival would."""
        columns = _COMPARED if any(candidate.sha256 for candidate in candidates) else ("name",)
        with self._database.reading() as connection:
            holders = self._holders(connection, [candidate.name for candidate in candidates], select(*logs.c[columns]))
        comparisons = []
        for candidate in candidates:
            if (holder := holders.get(candidate.name)) is None:
                found = pb.Comparison(verdict=pb.Comparison.VERDICT_ABSENT)
            elif not candidate.sha256:
                found = pb.Comparison(verdict=pb.Comparison.VERDICT_TAKEN)
            else:
                found = self._comparison(holder, candidate.sha256, profile)
                if detailed and found.verdict != pb.Comparison.VERDICT_DIFFERENT:
                    found.log.name, found.log.size, found.log.encoding = holder.name, holder.size, holder.encoding
                    found.redactions.update(holder.redactions or {})
            comparisons.append(found)
        return comparisons

    def publish(self, arrivals: Sequence[Arrival], written: Sequence[Written]) -> dict[str, Outcome]:
        """Make logs visible, in place of those they replace. Names must be distinct."""
        with self._database.writing() as connection:
            numbers, parts = insert_segments(connection, written)
            holders = self._holders(connection, [arrival.log.name for arrival in arrivals])
            outcomes = self._turned_down(arrivals, holders)
            for name in (arrival.log.name for arrival in arrivals):
                outcomes.setdefault(name, _is_whole(parts[name]) or KilnError("the server failed to encode the log"))
            stored = [arrival for arrival in arrivals if outcomes[arrival.log.name] is True]
            replaced = [holders[arrival.log.name] for arrival in stored if arrival.log.name in holders]
            vacated = delete_logs(connection, replaced) if replaced else []
            if stored:
                self._insert_logs(connection, stored, parts)
            retire_if_unused(connection, [*numbers, *vacated])
            return outcomes

    def blobs(self, among: Collection[str] | None = None) -> set[str]:
        with self._database.reading() as connection:
            return _named(connection, among)

    def abandoned(self, pending: Collection[str]) -> set[str]:
        """Those that it does not name. It waits for a turn, since a commit whose answer was lost may be under way."""
        if unnamed := set(pending) - self.blobs(pending):
            with self._database.writing() as connection:
                return unnamed - _named(connection, unnamed)
        return unnamed

    def bar(self, blob: str) -> None:
        """Unless the blob is named, a row takes its key for good: a writer who is still at work cannot publish it."""
        with self._database.writing() as connection:
            if not connection.scalar(select(segments.c.id).where(segments.c.blob == blob)):
                nothing = dict.fromkeys(("size", "entries", "text_size", "fingerprint", "changes"), 0)
                connection.execute(insert(segments).values(blob=blob, level="", retired=_BARRED, **nothing))

    def identity(self, digest: bytes) -> bytes:
        """Keyed, since a plain hash of the unredacted log would let its holder test guesses of a masked password."""
        return hmac.digest(self._identity_key, digest, "sha256")[:16]

    def name_hash(self, name: str) -> bytes:
        """Keyed, since only a name that held a secret is kept this way."""
        return self.identity(b"the name " + name.encode())

    def _holders(
        self, connection: Connection, names: Sequence[str], query: Select[Any] = _WHOLE_ROWS
    ) -> dict[str, Row[Any]]:
        """The logs that have these names, or had them until they were masked: a repeated push must not undo that."""
        holders = {row.name: row for row in connection.execute(query.where(logs.c.name.in_(names))).all()}
        if connection.scalar(_ANY_RENAMED):
            free = {self.name_hash(name): name for name in names if name not in holders}
            renamed = query.add_columns(logs.c.former_name.label("hash")).where(logs.c.former_name.in_(free))
            holders |= {free[row.hash]: row for row in connection.execute(renamed)}
        return holders

    def _turned_down(self, arrivals: Sequence[Arrival], holders: dict[str, Row[Any]]) -> dict[str, Outcome]:
        """A replacement is stored even if its content is the same: the rules may be newer, or the blob damaged."""
        outcomes: dict[str, Outcome] = {}
        for arrival in arrivals:
            holder = holders.get(arrival.log.name)
            if holder is not None and (holder.state == pb.STATE_LIVE or not arrival.replace):
                reason = self._comparison(holder, arrival.digest, arrival.log.profile).reason
                outcomes[arrival.log.name] = ExistsError(reason) if reason else False
        return outcomes

    def _comparison(self, holder: Row[Any], digest: bytes, profile: int) -> pb.Comparison:
        if holder.state in _UNFINISHED or not hmac.compare_digest(holder.identity, self.identity(digest)):
            reason = _UNFINISHED.get(holder.state, _OTHER_CONTENT if holder.identity else _UNKNOWN_CONTENT)
            return pb.Comparison(verdict=pb.Comparison.VERDICT_DIFFERENT, reason=reason)
        if holder.profile < profile:
            return pb.Comparison(verdict=pb.Comparison.VERDICT_LESS_REDACTED, reason=_LESS_REDACTED)
        return pb.Comparison(verdict=pb.Comparison.VERDICT_SAME)

    def _insert_logs(self, connection: Connection, arrivals: Sequence[Arrival], parts: dict[str, list[Part]]) -> None:
        rows = [
            log_row(parts[log.name])
            | {"identity": self.identity(digest), "sent_size": sent_size, "redactions": dict(redactions) or None}
            for log, digest, _, sent_size, redactions in arrivals
        ]
        inserted = connection.execute(insert(logs).returning(logs.c.id, logs.c.name), rows).all()
        connection.execute(insert(extents), [row for log, name in inserted for row in extent_rows(log, parts[name])])
        labels = {arrival.log.name: arrival.log.labels for arrival in arrivals}
        indexes.add(connection, [(log, name, labels[name]) for log, name in inserted])


def _named(connection: Connection, among: Collection[str] | None) -> set[str]:
    query = select(segments.c.blob).where(segments.c.retired.is_distinct_from(_BARRED))
    return set(connection.scalars(query if among is None else query.where(segments.c.blob.in_(among))))


def _is_whole(parts: list[Part]) -> bool:
    return bool(parts) and not parts[-1].entry.continued and parts[-1].entry.part == len(parts) - 1
