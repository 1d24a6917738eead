"""A smaller index of labels."""

import sqlalchemy as sa
from alembic import op

from logkiln_server.store.rows import index_labels
from logkiln_server.store.schema import Name

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.drop_table("labels")
    op.create_table(
        "labels",
        sa.Column("label", sa.BigInteger, primary_key=True),
        sa.Column("start", Name, primary_key=True),
        sa.Column("log", sa.BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    logs = sa.table("logs", sa.column("id"), sa.column("name"), sa.column("labels", sa.JSON))
    for rows in op.get_bind().execute(sa.select(logs)).partitions(4096):
        index_labels(op.get_bind(), ((row.id, row.name, row.labels) for row in rows))
