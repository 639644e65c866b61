"""Stores whether a submission's predictions are declared to cover their frames at another size."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table in ("submissions", "evaluations"):
        op.add_column(table, sa.Column("resize", sa.Boolean(), nullable=False, server_default=sa.false()))
