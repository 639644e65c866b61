"""What organizers see of their teams and submissions."""

from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from roadboard_server.challenges.samples import sample_hashes
from roadboard_server.leaderboards.submission_detail import SubmissionSummary, inside_summary
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.models import Evaluation, Submission
from roadboard_server.teams.models import Team

PAGE_LENGTH = 100


@dataclass(frozen=True)
class SameFile:
    sha256: str
    submissions: list[SubmissionSummary]
    """Oldest first."""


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
    """Files that several teams sent, except the samples. Failed ones count: a copy fails on its account."""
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
    samples = sample_hashes(context.site.blobs, context.challenge) if groups else set()
    return [SameFile(sha256, entries) for sha256, entries in groups.items() if sha256 not in samples]


def in_challenge(context: OrganizerContext) -> sa.ColumnElement[bool]:
    return Submission.split_id.in_([split.id for split in context.challenge.splits])


def _results(context: OrganizerContext) -> sa.Select[Evaluation]:
    return CURRENT.where(in_challenge(context)).options(joinedload(Evaluation.job, innerjoin=True))
