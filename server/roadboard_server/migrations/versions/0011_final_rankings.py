"""Stores submissions' reports, code and verification, and what amending a final ranking needs."""

import sqlalchemy as sa
from alembic import op

from roadboard_server.database import UtcDateTime

revision = "0011"
down_revision = "0010"


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def upgrade() -> None:
    op.add_column("submissions", sa.Column("report_link", sa.Text()))
    op.add_column("submissions", sa.Column("code_link", sa.Text()))
    op.add_column("submissions", _flag("is_verified"))
    op.add_column("listings", _flag("is_verified"))
    op.add_column("splits", sa.Column("final_awards", sa.JSON()))
    op.create_table(
        "amendments",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("split_id", sa.Integer(), sa.ForeignKey("splits.id"), nullable=False, index=True),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("before", sa.JSON(none_as_null=True), nullable=False),
        sqlite_autoincrement=True,
    )
    op.add_column("final_entries", _flag("is_out"))
    op.add_column("final_entries", sa.Column("own_award", sa.Text()))
    for name in ("evaluation_id", "place", "public_place"):
        op.add_column("final_entries", sa.Column(name, sa.Integer()))
    op.execute(
        "UPDATE final_entries SET place = rank, public_place = public_rank, evaluation_id = "
        "(SELECT id FROM evaluations WHERE submission_id = final_entries.submission_id AND is_current)"
    )
    with op.batch_alter_table("final_entries") as table:
        table.alter_column("evaluation_id", nullable=False)
        table.create_foreign_key(
            op.f("fk_final_entries_evaluation_id"), "evaluations", ["evaluation_id"], ["id"]
        )
    _recover_awards()


def _recover_awards() -> None:
    """The audit log tells which were set by hand. The others went by rank."""
    op.execute(
        "UPDATE final_entries SET own_award = coalesce(award, '') WHERE EXISTS (SELECT 1 FROM audit_events "
        "WHERE action = 'set an award' AND substr(detail, 1, length(submission_id)) = submission_id)"
    )
    by_split: dict[int, dict[int, str]] = {}
    by_rank = "SELECT split_id, rank, award FROM final_entries WHERE own_award IS NULL AND award IS NOT NULL"
    for split_id, rank, award in op.get_bind().execute(sa.text(by_rank)):
        by_split.setdefault(split_id, {})[rank] = award
    splits = sa.table("splits", sa.column("id"), sa.column("final_awards", sa.JSON()))
    for split_id, awards in by_split.items():
        in_order = [awards.get(rank, "") for rank in range(1, max(awards) + 1)]
        op.execute(splits.update().where(splits.c.id == split_id).values(final_awards=in_order))
