"""Masking secrets in the names and labels of stored logs."""

from collections.abc import Iterable

from sqlalchemy import Connection, select, update

from logkiln_core import limits
from logkiln_core.redaction import Redactor
from logkiln_server.store.rows import note_change, relabel
from logkiln_server.store.schema import logs
from logkiln_server.store.store import Store
from logkiln_server.upkeep.stored import LogRow

_SUFFIX_BYTES = 24


def masked(redactor: Redactor, text: str, limit: int = limits.NAME_BYTES) -> str:
    """A mask can be longer than what it hides, so the result is cut to `limit` bytes."""
    return b"".join(redactor.redact([text.encode()]))[:limit].decode(errors="ignore")


def mask_descriptions(store: Store, rows: Iterable[LogRow], redactor: Redactor) -> None:
    for row in rows:
        labels = dict(_masked_label(redactor, key, value) for key, value in row.labels.items())
        with store.database.writing() as connection:
            name = row.name if masked(redactor, row.name) == row.name else _free_name(connection, row, redactor)
            if not relabel(connection, row, name, labels):
                continue
            if name != row.name and not row.former_name:
                former_name = store.catalog.name_hash(row.name)
                connection.execute(update(logs).where(logs.c.id == row.id).values(former_name=former_name))
            note_change(connection, [row.id])


def _masked_label(redactor: Redactor, key: str, value: str) -> tuple[str, str]:
    """Together first, since a key can tell that its value is a secret."""
    key, _, value = masked(redactor, f"{key}={value}", 2 * limits.NAME_BYTES).partition("=")
    return masked(redactor, key, limits.LABEL_KEY_BYTES), masked(redactor, value, limits.LABEL_VALUE_BYTES)


def _free_name(connection: Connection, row: LogRow, redactor: Redactor) -> str:
    name = masked(redactor, masked(redactor, row.name), limits.NAME_BYTES - _SUFFIX_BYTES).rstrip("/.")
    while connection.scalar(select(logs.c.id).where(logs.c.name == name)):
        name = f"{name}~{row.id}"
    return name
