"""The writers of live logs."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    log_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "writers",
        sa.Column("log", log_id, sa.ForeignKey("logs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("writer", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("heard", sa.BigInteger, nullable=False, index=True),
        sa.Column("revisions", sa.Integer, nullable=False),
        sa.Column("seals", sa.Integer, nullable=False),
        sa.Column("breaks", sa.BigInteger, nullable=False),
        sa.Column("line_bytes", sa.BigInteger, nullable=False),
    )
