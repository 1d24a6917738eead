"""Applying the server's present rules to logs that were stored under earlier ones."""

from collections.abc import Iterator
from itertools import chain, islice

from sqlalchemy import select, update

from logkiln_core.errors import DamagedError, InvalidError, KilnError
from logkiln_core.profiles import Profile
from logkiln_core.query.scan import batches
from logkiln_core.redaction import RULES_VERSION, Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1 import upkeep_pb2 as upkeep
from logkiln_server import limits
from logkiln_server.store.database import Database
from logkiln_server.store.rows import note_change
from logkiln_server.store.schema import logs
from logkiln_server.upkeep import texts
from logkiln_server.upkeep.editing import named
from logkiln_server.upkeep.masking import mask_descriptions
from logkiln_server.upkeep.rewriter import Rewriter
from logkiln_server.upkeep.stored import LogRow, Stored, chosen


def reredact(rewriter: Rewriter, request: upkeep.ReredactRequest) -> Iterator[upkeep.ChangedLogs | None]:
    """A rehearsal comes first, so that only the segments of logs that change are written anew."""
    if request.redact not in pb.Profile.values():
        raise InvalidError("this server does not know that redaction profile")
    store, damaged, refused = rewriter.store, 0, dict[str, KilnError]()
    redactors = {own.rank: store.redactor(Profile.of_rank(max(own.rank, request.redact))) for own in Profile}
    secrets = store.redactor(Profile.SECRETS)  # names and labels keep identities, as they do on arrival
    finished = (
        row
        for row in chain.from_iterable(chosen(store, request.filters, request.all))
        if row.state != pb.STATE_LIVE and redactors[row.profile].profile is not Profile.NONE
    )
    for rows in batches(finished, 16 * limits.PAGE_LOGS):
        sound: list[Stored] = []
        altered: dict[int, Redactor] = {}
        for read in rewriter.portions(rows):
            changes = rewriter.worker(
                texts.rehearse, store.blobs, [log.job(redactors[log.row.profile]) for log in read]
            )
            damaged += len(read) - len(changes)
            refused |= {name: change.refusal for name, change in changes.items() if change.refusal}
            sound += (log for log in read if log.row.name in changes and log.row.name not in refused)
            altered |= {
                log.row.id: redactors[log.row.profile]
                for log in read
                if log.row.name in changes and changes[log.row.name].altered
            }
            yield None
        described = {
            row.id: row for row, _ in sound if texts.mentions(secrets, texts.description(row.name, row.labels))
        }
        changed = [log for log in sound if log.row.id in altered or log.row.id in described]
        if not request.dry_run:
            mask_descriptions(store, described.values(), secrets)
            yield from rewriter.empty({extent.segment for log in changed for extent in log.extents}, altered)
            _note_rules(store.database, [log.row for log in sound], redactors)
        for some in batches([log.row.id for log in changed], limits.PAGE_LOGS):
            with store.database.reading() as connection:
                present = connection.execute(select(logs).where(logs.c.id.in_(some)).order_by(logs.c.name)).all()
            yield from named(present)
    yield from rewriter.release()
    if refused or damaged:
        raise _left_out(refused, damaged)


def _left_out(refused: dict[str, KilnError], damaged: int) -> KilnError:
    causes = [f"{name[:200]!r}: {error}" for name, error in islice(refused.items(), limits.NAMED_REFUSALS)]
    if unnamed := len(refused) - len(causes):
        causes.append(f"{unnamed:,} more cannot be redacted")
    if damaged:
        causes.append(f"{damaged:,} are damaged, and `logkiln verify` names them")
    kind = DamagedError if damaged else type(next(iter(refused.values())))
    return kind(f"{len(refused) + damaged:,} of the logs stay as they were: {'; '.join(causes)}")


def _note_rules(database: Database, rows: list[LogRow], redactors: dict[int, Redactor]) -> None:
    for rank, redactor in redactors.items():
        rules = {"profile": redactor.profile.rank, "rules_version": RULES_VERSION}
        behind = (row.id for row in rows if row.profile == rank and (rank, row.rules_version) != tuple(rules.values()))
        for ids in batches(behind, limits.PAGE_LOGS):
            with database.writing() as connection:
                connection.execute(update(logs).where(logs.c.id.in_(ids)).values(rules))
                note_change(connection, ids)
