"""The first schema. A released migration never changes, so it imports nothing that may."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _create_logs()
    _create_segments()
    _create_access()
    op.create_table(
        "servers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("heard", sa.Double, nullable=False),
        sa.Column("oldest_hold", sa.Double, nullable=False),
        sa.Column("must_forget", sa.Boolean, nullable=False),
    )


def _create_logs() -> None:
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
        sa.Column("former_name", sa.LargeBinary),
        sa.Column("state", sa.SmallInteger, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("sent_size", sa.BigInteger, nullable=False),
        sa.Column("redactions", sa.JSON),
        sqlite_autoincrement=True,
    )
    is_live = sa.text("state = 1")
    op.create_index("ix_logs_live", "logs", ["state"], sqlite_where=is_live, postgresql_where=is_live)
    renamed = sa.text("former_name IS NOT NULL")
    op.create_index("ix_logs_former_name", "logs", ["former_name"], sqlite_where=renamed, postgresql_where=renamed)
    op.create_table(
        "blocks",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("earliest", sa.BigInteger, nullable=False),
        sa.Column("latest", sa.BigInteger, nullable=False),
        sa.Column("first_name", Name, nullable=False),
    )
    op.create_table(
        "labels",
        sa.Column("label", sa.BigInteger, primary_key=True),
        sa.Column("start", Name, primary_key=True),
        sa.Column("log", sa.BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "writers",
        sa.Column("log", Id, sa.ForeignKey("logs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("writer", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("heard", sa.BigInteger, nullable=False, index=True),
        sa.Column("revisions", sa.Integer, nullable=False),
        sa.Column("seals", sa.Integer, nullable=False),
        sa.Column("breaks", sa.BigInteger, nullable=False),
        sa.Column("line_bytes", sa.BigInteger, nullable=False),
    )


def _create_segments() -> None:
    op.create_table(
        "segments",
        sa.Column("id", Id, primary_key=True),
        sa.Column("blob", sa.Text, nullable=False, unique=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("level", sa.Text, nullable=False),
        sa.Column("retired", sa.BigInteger, index=True),
        sa.Column("entries", sa.BigInteger, nullable=False),
        sa.Column("text_size", sa.BigInteger, nullable=False),
        sa.Column("fingerprint", sa.BigInteger, nullable=False),
        sa.Column("run", sa.BigInteger),
        sa.Column("vacated", sa.BigInteger),
        sa.Column("changes", sa.Integer, nullable=False),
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


def _create_access() -> None:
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
        sa.Column("created", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "links",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("hash", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("log", Id, sa.ForeignKey("logs.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("token", sa.Text, sa.ForeignKey("tokens.name", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("expires", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "sessions",
        sa.Column("hash", sa.LargeBinary, primary_key=True),
        sa.Column("token", sa.Text, sa.ForeignKey("tokens.name", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("expires", sa.BigInteger, nullable=False, index=True),
    )
