"""What organizers see of their teams and submissions."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from roadboard_server.leaderboards.submission_detail import SubmissionSummary, inside_summary
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.models import IS_LIVE, Evaluation, FinalEntry, Submission
from roadboard_server.submissions.quota import Quota, quotas_by_team
from roadboard_server.teams.models import Membership, Team
from roadboard_server.teams.queries import Member, member_facts
from roadboard_server.times import utc_now

PAGE_LENGTH = 100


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


@dataclass(frozen=True)
class SameFile:
    sha256: str
    submissions: list[SubmissionSummary]
    """Oldest first."""


def team_overviews(context: OrganizerContext) -> list[TeamOverview]:
    """Those that wait for approval come first."""
    session, challenge = context.session, context.challenge
    teams = session.scalars(
        sa.select(Team).where(Team.challenge_id == challenge.id, Team.folded_name.is_not(None))
    ).all()
    members: defaultdict[int, list[Member]] = defaultdict(list)
    for membership in session.scalars(sa.select(Membership).where(Membership.challenge_id == challenge.id)):
        members[membership.team_id].append(member_facts(membership, challenge))
    live = sa.select(Submission.team_id, Submission.split_id).where(in_challenge(context), IS_LIVE)
    counts = Counter(map(tuple, session.execute(live)))
    finalists = set(
        session.scalars(sa.select(Submission.team_id).join(FinalEntry).where(in_challenge(context)))
    )
    team_ids = [team.id for team in teams]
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
        for team in sorted(teams, key=lambda team: (not team.awaits_approval, team.folded_name))
    ]


def count_waiting_teams(context: OrganizerContext) -> int:
    unapproved = (
        Team.challenge_id == context.challenge.id,
        Team.approved_at.is_(None),
        Team.folded_name.is_not(None),
    )
    count = sa.select(sa.func.count()).where(*unapproved, Team.disqualified_for.is_(None))
    return context.session.scalars(count).one() if context.challenge.settings.approve_teams else 0


def all_submissions(
    context: OrganizerContext, team_id: int | None, page: int, length: int = PAGE_LENGTH
) -> list[SubmissionSummary]:
    """Newest first."""
    theirs, newest = (
        sa.true() if team_id is None else Submission.team_id == team_id,
        Submission.arrival.desc(),
    )
    # The ids first, so that the database sorts no more than those.
    ids = sa.select(Submission.id).where(in_challenge(context), theirs).order_by(newest).correlate(None)
    on_page = Submission.id.in_(ids.offset((page - 1) * length).limit(length))
    paged = CURRENT.where(on_page).options(joinedload(Evaluation.job, innerjoin=True)).order_by(newest)
    return [inside_summary(evaluation, False, None) for evaluation in context.session.scalars(paged)]


def same_files(context: OrganizerContext) -> list[SameFile]:
    """Files that several teams sent. Failed ones count: a copied file fails on its account name."""
    shared = (
        sa.select(Submission.sha256)
        .where(in_challenge(context), Submission.size > 0)
        .group_by(Submission.sha256)
        .having(sa.func.count(Submission.team_id.distinct()) > 1)
    )
    groups: defaultdict[str, list[SubmissionSummary]] = defaultdict(list)
    found = _results(context).where(Evaluation.file_sha256.in_(shared.correlate(None)))
    for evaluation in context.session.scalars(found.order_by(Submission.arrival)):
        groups[evaluation.file_sha256].append(inside_summary(evaluation, False, None))
    return [SameFile(sha256, submissions) for sha256, submissions in groups.items()]


def in_challenge(context: OrganizerContext) -> sa.ColumnElement[bool]:
    return Submission.split_id.in_([split.id for split in context.challenge.splits])


def _results(context: OrganizerContext) -> sa.Select[Evaluation]:
    return CURRENT.where(in_challenge(context)).options(joinedload(Evaluation.job, innerjoin=True))
