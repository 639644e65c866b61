"""Stores changes of address, what outlasts a deleted account, and who joined a team first."""

import secrets

import sqlalchemy as sa
from alembic import op

from roadboard_server.database import UtcDateTime

revision = "0015"
down_revision = "0014"


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _owner(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("teams", _flag("keeps_final"))
    op.add_column("former_members", _flag("is_bound"))
    op.add_column("former_members", sa.Column("notice", sa.Text()))
    op.add_column("memberships", sa.Column("join_order", sa.Integer(), nullable=False, server_default="0"))
    _recover_join_order()
    op.create_table(
        "address_changes",
        sa.Column("user_id", sa.Integer(), _owner("users"), primary_key=True),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("link_digest", sa.Text()),
        sa.Column("approved_in", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("expires_at", UtcDateTime(), nullable=False),
    )
    op.create_table(
        "former_mailboxes",
        sa.Column("user_id", sa.Integer(), _owner("users"), primary_key=True),
        sa.Column("digest", sa.Text(), primary_key=True),
    )
    keys = op.create_table(
        "mailbox_keys",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.execute(keys.insert().values(value=secrets.token_bytes(32)))
    op.create_table(
        "traces",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False, index=True),
        sa.Column("challenge_id", sa.Integer(), _owner("challenges"), nullable=False),
        sa.Column("charge_id", sa.Integer(), _owner("charges"), index=True),
        sa.Column("team_id", sa.Integer(), _owner("teams"), index=True),
        sa.Column("left_at", UtcDateTime(), nullable=False),
        sa.Column("is_bound", sa.Boolean(), nullable=False),
        sa.Column("expires_at", UtcDateTime(), nullable=False),
        sqlite_autoincrement=True,
    )


def _recover_join_order() -> None:
    """The audit log tells when each member last started or joined a team."""
    joinings = sa.text(
        "SELECT max(audit_events.id) AS number, users.id AS user_id, challenge_id "
        "FROM audit_events JOIN users ON email = actor "
        "WHERE action IN ('started a team', 'joined a team') GROUP BY users.id, challenge_id"
    )
    update = sa.text(
        "UPDATE memberships SET join_order = :number "
        "WHERE user_id = :user_id AND challenge_id = :challenge_id"
    )
    if rows := [dict(row) for row in op.get_bind().execute(joinings).mappings()]:
        op.get_bind().execute(update, rows)
