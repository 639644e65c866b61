"""Stores what the label guard must know of deleted splits and challenges."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("label_uses", sa.Column("lost_scores", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "deleted_label_uses",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("fingerprints", sa.LargeBinary(), nullable=False),
        sa.Column("is_public", sa.Boolean(), nullable=False),
        sa.Column("lost_scores", sa.Integer(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deleted_label_organizers",
        sa.Column(
            "use_id",
            sa.Integer(),
            sa.ForeignKey("deleted_label_uses.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    )
