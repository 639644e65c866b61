"""Stores a submission's report and code, and whether it is verified."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def upgrade() -> None:
    op.add_column("submissions", sa.Column("report_link", sa.String()))
    op.add_column("submissions", sa.Column("code_link", sa.String()))
    op.add_column("submissions", _flag("is_verified"))
