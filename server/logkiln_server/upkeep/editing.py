"""Deleting and labelling logs, which change only the catalog."""

from collections.abc import Iterable, Iterator

from prometheus_client import Counter
from sqlalchemy import select

from logkiln_core.names import check_labels
from logkiln_core.profiles import Profile
from logkiln_core.query.scan import messages
from logkiln_proto.v1 import upkeep_pb2 as upkeep
from logkiln_server.store.rows import delete_logs, note_change, relabel, retire_if_unused
from logkiln_server.store.schema import logs
from logkiln_server.store.store import Store
from logkiln_server.upkeep.stored import LogRow, chosen, message

_DELETED = Counter("logkiln_deleted_logs", "Logs that were removed or have expired.")


def remove(
    store: Store, pages: Iterable[list[LogRow]], dry_run: bool, vacated: set[int], grace: int = 0
) -> Iterator[upkeep.ChangedLogs]:
    """Delete the logs that still have the labels that they were chosen with. `vacated` gains their segments."""
    for rows in pages:
        if rows and not dry_run:
            labels = {row.id: row.labels for row in rows}
            with store.database.writing() as connection:
                present = connection.execute(select(logs).where(logs.c.id.in_(labels)).with_for_update())
                rows = sorted((row for row in present if row.labels == labels[row.id]), key=lambda row: row.name)
                retire_if_unused(connection, numbers := delete_logs(connection, rows), grace)
            vacated.update(numbers)
            _DELETED.inc(len(rows))
        yield from named(rows)


def label(store: Store, request: upkeep.LabelRequest) -> Iterator[upkeep.ChangedLogs]:
    """Every log is checked before any is changed."""
    added, removed = dict(request.set), set(request.remove)

    def labels_of(row: LogRow) -> dict[str, str]:
        return {key: value for key, value in row.labels.items() if key not in removed} | added

    check_labels(added)
    profiles = set()
    for row in (row for rows in chosen(store, request.filters, request.all) for row in rows):
        check_labels(labels_of(row))
        profiles.add(row.profile)
    for profile in profiles:
        store.redactor(Profile.of_rank(profile)).check_metadata("", added)

    for rows in chosen(store, request.filters, request.all):
        with store.database.writing() as connection:
            query = select(logs).where(logs.c.id.in_([row.id for row in rows])).order_by(logs.c.name)
            changed = [
                row.id
                for row in connection.execute(query.with_for_update()).all()
                if labels_of(row) != row.labels and relabel(connection, row, row.name, labels_of(row))
            ]
            note_change(connection, changed)
            labelled = connection.execute(query.where(logs.c.id.in_(changed))).all()
        yield from named(labelled)
    store.write_ledgers()


def named(rows: Iterable[LogRow]) -> Iterator[upkeep.ChangedLogs]:
    return (upkeep.ChangedLogs(logs=some) for some in messages(map(message, rows)))
