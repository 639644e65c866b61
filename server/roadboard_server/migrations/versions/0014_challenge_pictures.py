"""Stores each challenge's cover, and the pictures of its texts."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    challenge = sa.ForeignKey("challenges.id", ondelete="CASCADE")
    op.create_table(
        "challenge_pictures",
        sa.Column("challenge_id", sa.Integer(), challenge, primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("is_from_file", sa.Boolean(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("small_media_type", sa.Text(), nullable=False),
        sa.Column("small_data", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
