"""The servers of a shared store."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table(
        "servers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("heard", sa.Double, nullable=False),
        sa.Column("oldest_hold", sa.Double, nullable=False),
        sa.Column("must_forget", sa.Boolean, nullable=False),
    )
