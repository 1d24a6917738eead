"""A segment's ledger repeats, outside the catalog, which logs it still holds. A lost catalog is rebuilt from them.

What a ledger leaves out is deleted, so it serves as a tombstone without keeping a name.
"""

import time
from collections.abc import Iterator
from typing import Any

import msgspec
import zstandard
from sqlalchemy import select, update

from logkiln_core.errors import DamagedError
from logkiln_server.store import formats
from logkiln_server.store.blobs import Blobs
from logkiln_server.store.database import Database
from logkiln_server.store.schema import extents, logs, segments

Columns = dict[str, list[Any]]


class _AnyLedger(msgspec.Struct):
    format: int


class Ledger(_AnyLedger):
    """`logs` and `extents` have one row for each entry that is in use."""

    written: int  # nanoseconds since 1970
    segment: dict[str, Any]
    logs: Columns
    extents: Columns

    def rows(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        return zip(_rows(self.logs), _rows(self.extents), strict=True)


def write_outdated(database: Database, blobs: Blobs) -> None:
    """The newest come first, so that a log which has moved is in some ledger throughout."""
    with database.reading() as connection:
        outdated = connection.execute(select(segments).where(segments.c.changes > 0).order_by(-segments.c.id)).all()
    for segment in outdated:
        blobs.put_ledger(segment.blob, _encode(_ledger(database, segment._asdict())))
    if outdated:
        with database.writing() as connection:
            for segment in outdated:
                unchanged = segments.c.id == segment.id, segments.c.changes == segment.changes
                connection.execute(update(segments).where(*unchanged).values(changes=0))


def read(blobs: Blobs, blob: str) -> Ledger | None:
    try:
        content = zstandard.decompress(blobs.get_ledger(blob))
        formats.require_known(msgspec.msgpack.decode(content, type=_AnyLedger).format, f"the ledger of segment {blob}")
        return msgspec.msgpack.decode(content, type=Ledger)
    except FileNotFoundError:
        return None
    except (zstandard.ZstdError, msgspec.DecodeError):
        raise DamagedError(f"the ledger of segment {blob} is damaged") from None


def _ledger(database: Database, segment: dict[str, Any]) -> Ledger:
    query = select(logs, extents).join_from(logs, extents).where(extents.c.segment == segment["id"])
    with database.reading() as connection:
        rows = connection.execute(query.order_by(extents.c.entry)).all()
    of_logs, of_extents = (
        {str(column.name): [row._mapping[column] for row in rows] for column in table.c} for table in (logs, extents)
    )
    of_segment = {str(key): value for key, value in segment.items()}
    return Ledger(formats.FORMAT, time.time_ns(), of_segment, of_logs, of_extents)


def _encode(ledger: Ledger) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(msgspec.msgpack.encode(ledger))


def _rows(columns: Columns) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
