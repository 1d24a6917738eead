"""Masking secrets in the names and labels of stored logs."""

from collections.abc import Iterable

from sqlalchemy import select

from logkiln_core import limits
from logkiln_core.redaction import Redactor
from logkiln_server.store.database import Database
from logkiln_server.store.rows import note_change, relabel
from logkiln_server.store.schema import logs
from logkiln_server.upkeep.stored import LogRow

_SUFFIX_BYTES = 24


def masked(redactor: Redactor, text: str, limit: int = limits.NAME_BYTES) -> str:
    """A mask can be longer than what it hides, so the result is cut to `limit` bytes."""
    return b"".join(redactor.redact([text.encode()]))[:limit].decode(errors="ignore")


def mask_descriptions(database: Database, rows: Iterable[LogRow], redactor: Redactor) -> None:
    for row in rows:
        labels = {}
        for key, value in row.labels.items():
            new_key, _, new_value = masked(redactor, f"{key}={value}", 2 * limits.NAME_BYTES).partition("=")
            labels[masked(redactor, new_key, limits.LABEL_KEY_BYTES)] = masked(
                redactor, new_value, limits.LABEL_VALUE_BYTES
            )
        with database.writing() as connection:
            if (name := masked(redactor, row.name)) != row.name:
                name = masked(redactor, name, limits.NAME_BYTES - _SUFFIX_BYTES).rstrip("/.")
                while connection.scalar(select(logs.c.id).where(logs.c.name == name)):
                    name = f"{name}~{row.id}"
            if relabel(connection, row, name, labels):
                note_change(connection, [row.id])
