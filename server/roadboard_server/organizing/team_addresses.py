"""The addresses with which organizers can write to their teams themselves."""

import sqlalchemy as sa

from roadboard.tables.spreadsheet import csv_text
from roadboard_server.accounts.models import User
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.teams.models import Membership, Team
from roadboard_server.text import counted


def addresses_csv(context: OrganizerContext) -> str:
    """A row for each member of each team. It needs `organizer_write`."""
    members = (
        sa.select(Team, User)
        .join(Membership, Membership.team_id == Team.id)
        .join(User, User.id == Membership.user_id)
        .where(Team.challenge_id == context.challenge.id)
        .order_by(Team.folded_name, User.email)
    )
    rows = [
        (team.name, _status(team), user.email, "yes" if user.wants_mail else "no")
        for team, user in context.session.execute(members)
    ]
    context.record("exported the teams' addresses", counted(len(rows), "member"))
    return csv_text(["team", "status", "email", "wants_mail"], rows)


def _status(team: Team) -> str:
    return (
        "disqualified" if team.disqualified_for else "awaits approval" if team.awaits_approval else "active"
    )
