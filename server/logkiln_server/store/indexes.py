"""The two indexes of logs that the store keeps itself: `labels` and `blocks`."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import starmap
from typing import Any

from sqlalchemy import Connection, Integer, bindparam, delete, exists, func, insert, literal_column, select

from logkiln_server.store.schema import BLOCK_LOGS, START_CHARACTERS, blocks, labels, logs

Described = tuple[int, str, Mapping[str, str]]  # a log's id, name and labels

_BLOCK = logs.c.id // literal_column(str(BLOCK_LOGS), Integer)
_SURVEY = insert(blocks).from_select(
    list(blocks.c),
    select(_BLOCK, func.min(logs.c.time), func.max(logs.c.time), func.min(logs.c.name))
    .where(logs.c.id >= bindparam("first"), logs.c.id < bindparam("end"))
    .group_by(_BLOCK),
)
_WITHIN = logs.c.time.between(blocks.c.earliest, blocks.c.latest), logs.c.name >= blocks.c.first_name
OUT_OF_BOUNDS = select(logs.c.name).where(~exists().where(blocks.c.number == _BLOCK, *_WITHIN))


def label_hash(key: str, value: str) -> int:
    """Nobody can make a label that has the hash of a given one."""
    return int.from_bytes(blake2b(f"{key}={value}".encode(), digest_size=8).digest(), signed=True)


def add(connection: Connection, new: Sequence[Described]) -> None:
    """Call this once their rows have been inserted."""
    _add_labels(connection, new)
    _survey(connection, {log // BLOCK_LOGS for log, _, _ in new})


def remove(connection: Connection, gone: Sequence[Described]) -> None:
    """Call this once their rows have been deleted. A block may keep bounds that are too wide, but not such a name."""
    _remove_labels(connection, gone)
    among = blocks.c.number.in_({log // BLOCK_LOGS for log, _, _ in gone})
    named = select(blocks.c.number).where(among, blocks.c.first_name.in_([name for _, name, _ in gone]))
    _survey(connection, set(connection.scalars(named)))


def change(connection: Connection, old: Described, new: Described) -> None:
    """Call this once its row has been updated."""
    _remove_labels(connection, [old])
    _add_labels(connection, [new])
    if old[1] != new[1]:
        _survey(connection, {new[0] // BLOCK_LOGS})


def _survey(connection: Connection, numbers: set[int]) -> None:
    if numbers:
        connection.execute(delete(blocks).where(blocks.c.number.in_(numbers)))
        connection.execute(_SURVEY, [{"first": n * BLOCK_LOGS, "end": (n + 1) * BLOCK_LOGS} for n in numbers])


def _add_labels(connection: Connection, described: Iterable[Described]) -> None:
    if rows := _label_rows(described):
        connection.execute(insert(labels), rows)


def _remove_labels(connection: Connection, described: Iterable[Described]) -> None:
    if rows := _label_rows(described):
        connection.execute(delete(labels).where(*(column == bindparam(column.name) for column in labels.c)), rows)


def _label_rows(described: Iterable[Described]) -> list[dict[str, Any]]:
    return [
        {"label": label, "start": name[:START_CHARACTERS], "log": log}
        for log, name, pairs in described
        for label in set(starmap(label_hash, pairs.items()))
    ]
