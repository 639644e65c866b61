"""Mailboxes, admission by challenge, the history of teams and organizers, and unranked teams."""

from collections import defaultdict
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from roadboard_server.accounts.mailboxes import mailbox_of

revision = "0004"
down_revision = "0003"

_TIME = sa.DateTime(timezone=True)
_DONE_TO_ANOTHER = ("removed a member", "added an organizer", "removed an organizer")


def upgrade() -> None:
    _add_mailboxes()
    _admit_by_challenge()
    op.add_column("teams", sa.Column("saw_labels_at", _TIME))
    op.add_column("memberships", _flag("allows_organizers"))
    op.create_table("former_organizers", _key("user"), _key("challenge"))
    op.create_table(
        "organizer_invitations",
        _key("user"),
        _key("challenge"),
        sa.Column("inviter_id", sa.Integer(), sa.ForeignKey("users.id")),
        sa.Column("expires_at", _TIME, nullable=False),
    )
    op.create_table("former_members", _key("team"), _key("user"), sa.Column("left_at", _TIME, nullable=False))
    op.create_table(
        "upload_addresses",
        _key("team"),
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("last_used_at", _TIME, nullable=False),
    )
    op.create_table("address_keys", _key("challenge"), sa.Column("value", sa.LargeBinary(), nullable=False))
    for challenge_id in op.get_bind().scalars(sa.text("SELECT id FROM challenges")).all():
        _replay_audit_log(challenge_id)
    _mark_teams_with_organizers()


def _key(of: str, ondelete: str | None = None) -> sa.Column[int]:
    target = sa.ForeignKey(f"{of}s.id", ondelete=ondelete)
    return sa.Column(f"{of}_id", sa.Integer(), target, primary_key=True, autoincrement=False)


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _add_mailboxes() -> None:
    op.add_column("users", sa.Column("mailbox", sa.Text(), nullable=False, server_default=""))
    database, update = op.get_bind(), sa.text("UPDATE users SET mailbox = :mailbox WHERE id = :id")
    for user_id, email in database.execute(sa.text("SELECT id, email FROM users")).all():
        database.execute(update, {"id": user_id, "mailbox": mailbox_of(email)})
    op.create_index("ix_users_mailbox", "users", ["mailbox"])


def _admit_by_challenge() -> None:
    """An account keeps the challenge that let it in, and those in which it has a team."""
    op.add_column("users", _flag("needs_admission"))
    op.execute("UPDATE users SET needs_admission = TRUE WHERE id IN (SELECT user_id FROM registrations)")
    op.execute("CREATE TABLE old_registrations AS SELECT * FROM registrations")
    op.drop_table("registrations")
    op.create_table(
        "registrations",
        _key("user", "CASCADE"),
        _key("challenge"),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("admitted_at", _TIME),
    )
    op.create_index("ix_registrations_challenge_id", "registrations", ["challenge_id"])
    op.execute(
        """INSERT INTO registrations (user_id, challenge_id, created_at, admitted_at)
        SELECT user_id, challenge_id, created_at, verified_at
        FROM (
            SELECT user_id, challenge_id FROM old_registrations
            UNION SELECT user_id, challenge_id FROM memberships
        ) AS admitted JOIN users ON users.id = user_id
        WHERE needs_admission"""
    )
    op.drop_table("old_registrations")


def _replay_audit_log(challenge_id: int) -> None:
    """Only the log knows who has left a team or stepped down, and whether an organizer was in a team."""
    database, of = op.get_bind(), {"id": challenge_id}
    users = {row.email: row.id for row in database.execute(sa.text("SELECT id, email FROM users"))}
    teams = database.scalars(sa.text("SELECT id FROM teams WHERE challenge_id = :id ORDER BY id"), of).all()
    log = sa.text(
        "SELECT id, at, actor, action, detail FROM audit_events WHERE challenge_id = :id ORDER BY id"
    )
    events = database.execute(log.columns(at=_TIME), of).all()
    started = dict(
        zip([event.id for event in events if event.action == "started a team"], teams, strict=False)
    )
    names: dict[int, str] = {}
    team_of: dict[int, int] = {}
    left_at: dict[tuple[int, int], datetime] = {}
    organizers, stepped_down, marked = set[int](), set[int](), set[int]()
    for event_id, at, actor, action, detail in events:
        person = users.get(detail.partition(" ")[0] if action in _DONE_TO_ANOTHER else actor)
        if person is None:
            continue
        if event_id in started:
            team_of[person] = started[event_id]
            names[team_of[person]] = detail
        elif action == "joined a team":
            # Only among teams with members, since a name that was given up can be taken again.
            if team := {names[team]: team for team in team_of.values()}.get(detail):
                team_of[person] = team
        elif action == "renamed a team" and person in team_of:
            names[team_of[person]] = detail.removeprefix(f"{names[team_of[person]]} → ")
        elif action in ("left a team", "removed a member") and person in team_of:
            left_at[team_of.pop(person), person] = at
        elif action in ("created the challenge", "added an organizer"):
            organizers.add(person)
        elif action == "removed an organizer":
            stepped_down.add(person)
        if person in organizers and person in team_of:
            marked.add(team_of[person])
    op.bulk_insert(
        sa.table("former_members", sa.column("team_id"), sa.column("user_id"), sa.column("left_at", _TIME)),
        [{"team_id": team, "user_id": user, "left_at": at} for (team, user), at in left_at.items()],
    )
    op.bulk_insert(
        sa.table("former_organizers", sa.column("user_id"), sa.column("challenge_id")),
        [{"user_id": user, "challenge_id": challenge_id} for user in stepped_down],
    )
    _mark(marked)


def _mark_teams_with_organizers() -> None:
    """Also those of another challenge with the same hidden labels, and other accounts of their mailboxes."""
    database = op.get_bind()
    splits = sa.text("SELECT challenge_id, truth_id, settings FROM splits").columns(settings=sa.JSON())
    hidden: defaultdict[int, set[int]] = defaultdict(set)
    for challenge_id, truth_id, settings in database.execute(splits):
        if settings["labels"] == "hidden":
            hidden[challenge_id].add(truth_id)
    pairs = sa.text(
        """SELECT team_id, memberships.challenge_id, ever.challenge_id
        FROM memberships
        JOIN users AS member ON member.id = memberships.user_id
        JOIN users AS organizer ON organizer.mailbox = member.mailbox
        JOIN (
            SELECT user_id, challenge_id FROM organizers
            UNION SELECT user_id, challenge_id FROM former_organizers
        ) AS ever ON ever.user_id = organizer.id"""
    )
    _mark(
        {team for team, own, other in database.execute(pairs) if own == other or hidden[own] & hidden[other]}
    )


def _mark(team_ids: set[int]) -> None:
    teams = sa.table("teams", sa.column("id"), sa.column("saw_labels_at", _TIME))
    op.execute(teams.update().where(teams.c.id.in_(team_ids)).values(saw_labels_at=datetime.now(UTC)))
