"""Stores the device that a reference model's job runs on."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("device", sa.Text(), nullable=True))
