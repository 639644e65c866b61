"""Replaces the bootstrap's intervals, which were too narrow. Workers then compute the new ones."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.drop_table("resamples")  # Each evaluation's statistics file keeps its own.
    op.create_table(
        "deviations",
        sa.Column("evaluation_id", sa.Integer(), sa.ForeignKey("evaluations.id"), primary_key=True),
        sa.Column("metric", sa.Text(), primary_key=True),
        sa.Column("changes", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "interval_updates",
        sa.Column("evaluation_id", sa.Integer(), sa.ForeignKey("evaluations.id"), primary_key=True),
        sa.Column("job_id", sa.Integer(), sa.ForeignKey("jobs.id"), nullable=True, unique=True),
    )
    op.add_column("evaluations", sa.Column("interval_note", sa.Text(), nullable=True))
    op.execute("UPDATE evaluations SET intervals = NULL")
    op.execute(
        "INSERT INTO interval_updates (evaluation_id) "
        "SELECT id FROM evaluations WHERE statistics_key IS NOT NULL"
    )
