"""Stores the versions by which servers know what has changed, and indexes what teams' pages look for."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "table_versions",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("version", sa.Text(), nullable=False),
    )
    op.add_column("listings", sa.Column("board_version", sa.Integer(), nullable=False, server_default="0"))
    for column in ("board_version", "since"):
        op.create_index(f"ix_listings_split_id_{column}", "listings", ["split_id", column])
    op.create_index(
        "ix_submissions_team_id_split_id_arrival", "submissions", ["team_id", "split_id", "arrival"]
    )
    op.create_index("ix_charges_team_id", "charges", ["team_id"])
