"""What finalizing a split would do, and what keeps it from being done."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from roadboard.submission.visibility import Visibility
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import Phase, phase_of
from roadboard_server.errors import Conflict
from roadboard_server.jobs.models import PRIVATE_QUEUE, JobState
from roadboard_server.jobs.presence import has_worker
from roadboard_server.organizing.challenges import has_submissions
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.final_choices import chosen_at_closing
from roadboard_server.submissions.final_dropouts import dropouts
from roadboard_server.submissions.final_rankings import FinalPlace, final_ranking
from roadboard_server.submissions.final_versions import FinalStanding, award_of, unawarded
from roadboard_server.submissions.models import Submission
from roadboard_server.submissions.private_scores import submissions_with_private_job
from roadboard_server.submissions.upload_models import Upload
from roadboard_server.text import public_name
from roadboard_server.times import readable_time, utc_now


@dataclass(frozen=True)
class PreviewedEntry:
    rank: int | None
    team: str
    method: str | None
    submission_id: str
    why: Literal["chosen", "latest"]
    """Its team chose it, or else it is the team's latest that counts."""
    score: float | None
    """On the private part, if there is one."""
    public_rank: int | None
    award: str | None
    is_anonymous: bool
    is_verified: bool
    report_link: str | None
    code_link: str | None


@dataclass(frozen=True)
class LeftOut:
    team: str
    reasons: list[str]


@dataclass(frozen=True)
class FinalPreview:
    entries: list[PreviewedEntry]
    left_out: list[LeftOut]
    unawarded: list[str]
    """A sentence for each award that nobody gets."""
    blockers: list[str]
    """Why the split cannot be finalized yet."""
    failures: int
    """The submissions that failed through a fault of the site, or were stopped."""
    digest: str
    """It changes if the entries, their ranks or their scores do."""


def award_label(text: str) -> str:
    return public_name(text, "award") if text.strip() else ""


def preview_final(context: OrganizerContext, split: Split, awards: Sequence[str]) -> FinalPreview:
    require_installed(split.track)
    if split.finalized_at:
        raise Conflict("This ranking is already final.")
    session, labels, ranking = context.session, [*map(award_label, awards)], split.live_ranking
    places, chosen = final_ranking(session, split), set(chosen_at_closing(session, split).values())

    def entry(place: FinalPlace) -> PreviewedEntry:
        submission = place.evaluation.submission
        deciding = place.private if split.has_private_part else place.evaluation
        assert submission.team is not None
        return PreviewedEntry(
            rank=place.rank,
            team=submission.team.name,
            method=submission.method,
            submission_id=submission.id,
            why="chosen" if submission.id in chosen else "latest",
            score=ranking.scores(deciding.metrics)[ranking.metric.name]
            if deciding and deciding.metrics
            else None,
            public_rank=place.public_rank,
            award=award_of(place.rank, labels),
            is_anonymous=submission.visibility is Visibility.ANONYMOUS,
            is_verified=submission.is_verified,
            report_link=submission.report_link or None,
            code_link=submission.code_link or None,
        )

    entries = [*map(entry, places)]
    outcome = [(each.submission_id, each.rank, each.score) for each in entries]
    return FinalPreview(
        entries=entries,
        left_out=[LeftOut(team.name, reasons) for team, reasons in dropouts(session, split)],
        unawarded=unawarded([FinalStanding(each.rank, None, each.award) for each in entries], labels),
        blockers=[*_blockers(context, split, bool(entries))],
        failures=_count_failures(context, split) + sum(place.lacks_private_scores for place in places),
        digest=hashlib.sha256(repr(outcome).encode()).hexdigest()[:16],
    )


def _blockers(context: OrganizerContext, split: Split, has_finalists: bool) -> Iterator[str]:
    session, now, grace_end = context.session, utc_now(), split.settings.grace_ends_at
    if phase_of(split, now) is not Phase.CLOSED:
        yield "The split has not closed yet."
    elif grace_end and now <= grace_end and not split.settings.closed:
        yield f"The grace period runs until {readable_time(grace_end)}."
    is_arriving = sa.exists().where(
        Upload.split_id == split.id, Upload.completed_at.is_not(None), ~Upload.is_finalized
    )
    if has_submissions(context, split, Submission.outcome.is_(None)) or session.scalar(
        sa.select(is_arriving)
    ):
        yield "Some submissions are still waiting to be scored."
    if split.next_truth:
        yield "The split is being rescored."
    if session.scalar(submissions_with_private_job(split, JobState.QUEUED, JobState.RUNNING).limit(1)):
        hint = f' No worker takes the queue "{PRIVATE_QUEUE}".' * (not has_worker(session, PRIVATE_QUEUE))
        yield f"The private part of some submissions is still waiting to be scored.{hint}"
    if not has_finalists:
        yield "No team has a final submission, so there is nothing to rank."


def _count_failures(context: OrganizerContext, split: Split) -> int:
    ours = Submission.interruption.is_not(None), Submission.blob_key.is_not(None)
    count = sa.select(sa.func.count()).where(
        Submission.split_id == split.id, Submission.team_id.is_not(None), *ours
    )
    return context.session.scalars(count).one()
