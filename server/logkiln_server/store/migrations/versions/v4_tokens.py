"""When each token was made."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("created", sa.BigInteger, nullable=False, server_default="0"))
