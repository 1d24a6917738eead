"""What upkeep needs to know of a segment."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    for name in ("entries", "text_size", "fingerprint"):
        op.add_column("segments", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("segments", sa.Column("run", sa.BigInteger))
    op.add_column("segments", sa.Column("vacated", sa.BigInteger))
    op.add_column("segments", sa.Column("changes", sa.Integer, nullable=False, server_default="1"))
    is_live = sa.text("state = 1")
    op.create_index("ix_logs_live", "logs", ["state"], sqlite_where=is_live, postgresql_where=is_live)
