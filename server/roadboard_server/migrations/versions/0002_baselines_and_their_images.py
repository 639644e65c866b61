"""Baselines and their images."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "baseline_runs",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("split_id", sa.Integer(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("method", sa.Text(), nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("submission_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("fk_baseline_runs_job_id")),
        sa.ForeignKeyConstraint(["split_id"], ["splits.id"], name=op.f("fk_baseline_runs_split_id")),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submissions.id"], name=op.f("fk_baseline_runs_submission_id")
        ),
        sa.PrimaryKeyConstraint("job_id", name=op.f("pk_baseline_runs")),
    )
    with op.batch_alter_table("baseline_runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_baseline_runs_split_id"), ["split_id"], unique=False)

    with op.batch_alter_table("splits", schema=None) as batch_op:
        batch_op.add_column(sa.Column("images_hash", sa.Text(), nullable=True))

    with op.batch_alter_table("submissions", schema=None) as batch_op:
        batch_op.add_column(sa.Column("baseline", sa.JSON(none_as_null=True), nullable=True))
