"""Stores a split's private part, the evaluations on it, and each final entry's rank on the public part."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "splits", sa.Column("has_private_part", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("splits", sa.Column("private_part", sa.JSON()))
    op.add_column("final_entries", sa.Column("public_rank", sa.Integer()))
    with op.batch_alter_table("evaluations", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.add_column(sa.Column("public_id", sa.Integer()))
        table.create_foreign_key(op.f("fk_evaluations_public_id"), "evaluations", ["public_id"], ["id"])
    op.create_index("ix_evaluations_public_id", "evaluations", ["public_id"], unique=True)
