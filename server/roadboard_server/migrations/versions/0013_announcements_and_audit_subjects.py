"""Stores announcements, and what each audit event concerns."""

import sqlalchemy as sa
from alembic import op

from roadboard_server.database import UtcDateTime

revision = "0013"
down_revision = "0012"


def _owner(name: str, table: str) -> sa.Column[int]:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer(), key, nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "announcements",
        sa.Column("id", sa.Integer(), primary_key=True),
        _owner("challenge_id", "challenges"),
        sa.Column("urn", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("is_automatic", sa.Boolean(), nullable=False),
        sa.Column("posted_at", UtcDateTime(), nullable=False),
        sa.Column("corrected_at", UtcDateTime()),
        sa.Column("mailed_at", UtcDateTime()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audit_subjects",
        sa.Column("id", sa.Integer(), primary_key=True),
        _owner("event_id", "audit_events"),
        sa.Column("team_id", sa.Integer(), sa.ForeignKey("teams.id", ondelete="SET NULL"), index=True),
        sa.Column("team_name", sa.Text()),
        sa.Column("split_id", sa.Integer(), sa.ForeignKey("splits.id", ondelete="SET NULL"), index=True),
        sa.Column("split_name", sa.Text()),
        sa.Column(
            "submission_id", sa.Text(), sa.ForeignKey("submissions.id", ondelete="SET NULL"), index=True
        ),
        sa.Column("method", sa.Text()),
        sqlite_autoincrement=True,
    )
