"""A challenge's teams as its organizers see them, searched and in pages."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from roadboard_server.accounts.models import User
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.models import IS_LIVE, Submission
from roadboard_server.submissions.quota import Quota, quotas_by_team
from roadboard_server.teams.models import Membership, Team
from roadboard_server.teams.queries import Member, member_facts
from roadboard_server.text import searchable
from roadboard_server.times import utc_now

TEAMS_PER_PAGE = 25


@dataclass(frozen=True)
class SplitUse:
    submissions: int
    """Waiting or scored, ever."""
    quota: Quota


@dataclass(frozen=True)
class TeamOverview:
    id: int
    name: str
    created_at: datetime
    awaits_approval: bool
    disqualified_for: str | None
    saw_labels_at: datetime | None
    """Since when it has had a member who could see the hidden ground truth. Such a team is not ranked."""
    is_finalist: bool
    """Then disqualifying or reinstating it may amend a final ranking."""
    members: list[Member]
    splits: dict[str, SplitUse]


def find_teams(context: OrganizerContext, search: str = "", team_id: int | None = None) -> list[Team]:
    """Those with each word in their name or a member's address. Those that wait for approval come first."""
    listed = sa.select(Team).where(Team.challenge_id == context.challenge.id, Team.folded_name.is_not(None))
    teams = context.session.scalars(listed.where(Team.id == team_id) if team_id else listed).all()
    if words := searchable(search).split():
        texts = {team.id: team.name for team in teams}
        addresses = sa.select(Membership.team_id, User.email).join(User)
        for id_, email in context.session.execute(addresses.where(Membership.team_id.in_(texts))):
            texts[id_] += f" {email}"
        teams = [team for team in teams if all(word in searchable(texts[team.id]) for word in words)]
    return sorted(teams, key=lambda team: (not team.awaits_approval, team.folded_name))


def team_overviews(
    context: OrganizerContext, teams: list[Team], page: int | None = None
) -> list[TeamOverview]:
    session, challenge = context.session, context.challenge
    if page:
        teams = teams[(page - 1) * TEAMS_PER_PAGE : page * TEAMS_PER_PAGE]
    team_ids = [team.id for team in teams]
    members: defaultdict[int, list[Member]] = defaultdict(list)
    for membership in session.scalars(sa.select(Membership).where(Membership.team_id.in_(team_ids))):
        members[membership.team_id].append(member_facts(membership, challenge))
    theirs = sa.select(Submission.team_id).where(Submission.team_id.in_(team_ids))
    counts = Counter(map(tuple, session.execute(theirs.add_columns(Submission.split_id).where(IS_LIVE))))
    finalists = set(session.scalars(theirs.join(FinalEntry)))
    quotas = {split: quotas_by_team(session, split, team_ids, utc_now()) for split in challenge.splits}
    return [
        TeamOverview(
            id=team.id,
            name=team.name,
            created_at=team.created_at,
            awaits_approval=team.awaits_approval,
            disqualified_for=team.disqualified_for,
            saw_labels_at=team.saw_labels_at,
            is_finalist=team.id in finalists,
            members=sorted(members[team.id], key=lambda member: member.email),
            splits={
                split.name: SplitUse(counts[team.id, split.id], of[team.id]) for split, of in quotas.items()
            },
        )
        for team in teams
    ]
