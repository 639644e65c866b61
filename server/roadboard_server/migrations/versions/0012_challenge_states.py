"""Stores whether a challenge is a draft, published or archived."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("challenges", sa.Column("state", sa.String(32), nullable=False, server_default="published"))
