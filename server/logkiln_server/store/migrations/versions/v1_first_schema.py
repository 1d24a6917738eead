"""The first schema."""

import sqlalchemy as sa
from alembic import op

from logkiln_server.store.schema import Id, Name

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "logs",
        sa.Column("id", Id, primary_key=True),
        sa.Column("name", Name, nullable=False, unique=True),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False, index=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("records", sa.BigInteger, nullable=False),
        sa.Column("profile", sa.SmallInteger, nullable=False),
        sa.Column("rules_version", sa.Integer, nullable=False),
        sa.Column("encoding", sa.SmallInteger, nullable=False),
        sa.Column("arrived", sa.BigInteger, nullable=False),
        sa.Column("identity", sa.LargeBinary, nullable=False),
        sa.Column("state", sa.SmallInteger, nullable=False, server_default="0"),
        sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
        sa.Column("sent_size", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("redactions", sa.JSON),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "labels",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, primary_key=True),
        sa.Column("name", Name, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "segments",
        sa.Column("id", Id, primary_key=True),
        sa.Column("blob", sa.Text, nullable=False, unique=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("level", sa.Text, nullable=False),
        sa.Column("retired", sa.BigInteger, index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "extents",
        sa.Column("log", Id, sa.ForeignKey("logs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("segment", Id, sa.ForeignKey("segments.id"), nullable=False, index=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("first_byte", sa.BigInteger, nullable=False),
        sa.Column("first_record", sa.BigInteger, nullable=False),
        sa.Column("records", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "keys",
        sa.Column("purpose", sa.Text, primary_key=True),
        sa.Column("secret", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("hash", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("scope", sa.Text, nullable=False),
    )
