"""An organizer's first look at a challenge: what waits for them, the activity, and the queue."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import sqlalchemy as sa

from roadboard_server.challenges.models import ChallengeState, Split
from roadboard_server.challenges.schedule import Phase, phase_of
from roadboard_server.jobs.models import JobState
from roadboard_server.leaderboards.submission_detail import SubmissionSummary
from roadboard_server.organizing import accounts, jobs, overview
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.personal_data.address_approvals import waiting_changes
from roadboard_server.submissions.models import Outcome, Submission
from roadboard_server.submissions.rescoring import progress_of
from roadboard_server.teams.models import Membership
from roadboard_server.text import counted
from roadboard_server.times import utc_now

_DAYS, _LATEST = 14, 5


@dataclass(frozen=True)
class Task:
    text: str
    path: str
    """The page on which to do it."""
    command: str | None = None
    """For the site's host to run."""


@dataclass(frozen=True)
class Activity:
    teams: int
    """Those that have members."""
    members: int
    submitting_teams: int
    submissions: int
    """The teams' own, whatever became of them."""
    failed_submissions: int
    by_day: dict[date, int]
    """Submissions on each of the last 14 days, in UTC."""
    latest: list[SubmissionSummary]


@dataclass(frozen=True)
class Queue:
    workers: int
    running: int
    queued: int
    failed: int
    waiting_since: datetime | None
    """When the oldest of the next 100 jobs was queued."""


@dataclass(frozen=True)
class Dashboard:
    state: ChallengeState
    waiting: list[Task]
    activity: Activity
    queue: Queue


def dashboard_of(context: OrganizerContext) -> Dashboard:
    work = jobs.work_of(context)
    queue = Queue(
        workers=len(work.workers),
        running=work.counts[JobState.RUNNING],
        queued=work.counts[JobState.QUEUED],
        failed=work.counts[JobState.FAILED],
        waiting_since=min(
            (job.created_at for job in work.jobs if job.state is JobState.QUEUED), default=None
        ),
    )
    return Dashboard(context.challenge.state, list(_tasks(context, work)), _activity(context), queue)


def _tasks(context: OrganizerContext, work: jobs.Work) -> Iterator[Task]:
    challenge, home = context.challenge, f"/manage/{context.challenge.slug}"
    if challenge.is_archived:
        return
    if challenge.is_draft and not challenge.settings.description:
        yield Task("Describe the challenge, and write its rules", f"{home}/settings")
    if not challenge.splits:
        yield Task("Add a split", f"{home}#splits")
    for split in challenge.splits:
        if text := _split_task(context, split):
            yield Task(text, f"{home}/splits/{split.name}")
    if challenge.is_draft:
        yield Task("Publish the challenge, which only its organizers can see so far", f"{home}#state")
    if count := len(accounts.waiting_accounts(context)):
        yield Task(f"Waiting for approval: {counted(count, 'account')}", f"{home}/people")
    if count := overview.count_waiting_teams(context):
        yield Task(f"Waiting for approval: {counted(count, 'team')}", f"{home}/teams")
    if count := len(waiting_changes(context)):
        yield Task(f"Waiting for approval: {counted(count, 'change')} of address", f"{home}/teams")
    if count := work.counts[JobState.FAILED]:
        yield Task(f"Look into {counted(count, 'failed job')}", f"{home}/jobs")
    for command in work.missing_workers:
        yield Task("Jobs are waiting for a worker that is not running", f"{home}/jobs", command)


def _split_task(context: OrganizerContext, split: Split) -> str | None:
    if (rescoring := progress_of(context.session, split)) and rescoring.failed:
        return f"The rescoring of {split.name} is held up by {counted(rescoring.failed, 'failure')}"
    if phase_of(split, utc_now()) is not Phase.CLOSED:
        return None
    has_scores = sa.exists().where(
        Submission.split_id == split.id, Submission.team_id.is_not(None), Submission.outcome == Outcome.SCORED
    )
    if context.session.scalar(sa.select(has_scores)):
        return None if split.labels_public else f"Finalize the ranking of {split.name}, which has closed"
    is_being_set_up = split.settings.closed and not split.closed_at
    return f"Check the settings of {split.name}, and open it" if is_being_set_up else None


def _activity(context: OrganizerContext) -> Activity:
    session, challenge, now = context.session, context.challenge, utc_now()
    people = sa.select(sa.func.count(Membership.team_id.distinct()), sa.func.count())
    teams, members = session.execute(people.where(Membership.challenge_id == challenge.id)).one()
    of_teams = overview.in_challenge(context), Submission.team_id.is_not(None)
    totals = sa.select(
        sa.func.count(Submission.team_id.distinct()),
        sa.func.count(),
        sa.func.count().filter(Submission.outcome == Outcome.FAILED),
    )
    submitting, sent, failed = session.execute(totals.where(*of_teams)).one()
    days = [now.date() - timedelta(days=back) for back in reversed(range(_DAYS))]
    is_recent = Submission.submitted_at >= datetime.combine(days[0], time(), now.tzinfo)
    recent = session.scalars(sa.select(Submission.submitted_at).where(*of_teams, is_recent))
    by_day = Counter(moment.date() for moment in recent)
    latest = overview.all_submissions(context, None, 1, _LATEST)
    return Activity(teams, members, submitting, sent, failed, {day: by_day[day] for day in days}, latest)
