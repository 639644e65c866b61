"""Scores every entry against a new truth beside the old, and then switches the board in one step.

Whatever writes needs the challenge locked.
"""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.tracks.registry import track_named
from roadboard_server.challenges import audit
from roadboard_server.challenges.missing_tracks import track_or_stand_in
from roadboard_server.challenges.models import Split, TruthVersion
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.challenges.schedule import hold_frozen_view
from roadboard_server.database import database_time
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import Job, JobState
from roadboard_server.settings import Settings
from roadboard_server.site import Site
from roadboard_server.submissions.evaluations import (
    CURRENT,
    cancel_jobs,
    queue_rescorings,
    restart_waiting,
)
from roadboard_server.submissions.models import Evaluation, Outcome, Submission
from roadboard_server.submissions.private_scores import drop_private_scoring, queue_private_scoring
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import notify_team
from roadboard_server.text import counted

_GIVEN_UP = "It could not be scored against the corrected ground truth, through no fault of the file."
_IS_SCORED = Submission.outcome == Outcome.SCORED


@dataclass(frozen=True)
class Rescoring:
    truth_hash: str
    total: int
    done: int
    unfit: int
    """Of those done, how many no longer fit the frames."""
    failed: int
    """On our side. They hold up the switch until an organizer retries or leaves them unranked."""
    is_for_new_metrics: bool
    """The labels stay, and a release has corrected the metrics."""


def is_outdated(split: Split) -> bool:
    """Whether this release scores otherwise than its board, or the rescoring under way, does."""
    track = track_or_stand_in((split.next_truth or split.truth).track_name)
    revision = split.next_metric_revision or split.metric_revision
    return not split.is_settled and revision < track.metric_revision


def is_for_new_metrics(split: Split) -> bool:
    return split.next_truth_id == split.truth_id and split.next_metric_revision != split.metric_revision


def take_up_new_metrics(site: Site) -> None:
    """It needs no organizer: an entry whose job fails keeps its scores. Final rankings stay."""
    with site.db.read() as session:
        splits = session.scalars(sa.select(Split)).all()
        due = [
            (each.challenge.slug, each.id)
            for each in splits
            if is_outdated(each) or _is_held_up(session, each)
        ]
    for slug, split_id in due:
        with site.db.write(is_slow=True) as session:
            lock_challenge(session, slug)
            if (split := session.get(Split, split_id)) and is_outdated(split):
                audit.record(
                    session, audit.SystemActor.SITE, split.challenge, "took up corrected metrics", split=split
                )
                start(site.settings, session, split, split.next_truth or split.truth)
            elif split and _is_held_up(session, split):
                give_up_on_failed(site.settings, session, split)


def _is_held_up(session: Session, split: Split) -> bool:
    progress = progress_of(session, split) if is_for_new_metrics(split) else None
    return progress is not None and progress.done + progress.failed == progress.total


def start(settings: Settings, session: Session, split: Split, version: TruthVersion) -> None:
    """Earlier scorings against the same truth are used again."""
    abandon(session, split)
    split.next_truth, split.next_metric_revision = version, track_named(version.track_name).metric_revision
    session.flush()
    retry_failed(session, split)
    lacking = sa.select(Submission).where(
        Submission.split_id == split.id,
        _IS_SCORED,
        Submission.id.not_in(
            _of_next_truth(split).with_only_columns(Evaluation.submission_id).correlate(None)
        ),
    )
    queue_rescorings(session, split, session.scalars(lacking.order_by(Submission.arrival)).all())
    switch_if_ready(settings, session, split)


def abandon(session: Session, split: Split) -> None:
    cancel_jobs(
        session, Submission.split_id == split.id, ~Evaluation.is_current, Evaluation.public_id.is_(None)
    )
    for evaluation in session.scalars(_of_next_truth(split).where(Job.state == JobState.FAILED)).all():
        evaluation.job.state = JobState.CANCELLED
    split.next_truth = split.next_metric_revision = None


def retry_failed(session: Session, split: Split) -> None:
    for evaluation in session.scalars(_of_next_truth(split).where(Job.state == JobState.FAILED)).all():
        evaluation.unfit_for, evaluation.is_given_up = None, False
        leases.retry(session, evaluation.job)


def give_up_on_failed(settings: Settings, session: Session, split: Split) -> None:
    for evaluation in session.scalars(_of_next_truth(split).where(Job.state == JobState.FAILED)).all():
        evaluation.unfit_for, evaluation.is_given_up = _GIVEN_UP, True
    switch_if_ready(settings, session, split)


def count_given_up(session: Session, split: Split) -> int:
    has_old_metrics = sa.and_(
        _IS_SCORED, Submission.blob_key.is_not(None), Evaluation.metric_revision < split.metric_revision
    )
    given_up = CURRENT.where(Submission.split_id == split.id, Evaluation.is_given_up | has_old_metrics)
    return len(session.scalars(given_up).all())


def progress_of(session: Session, split: Split) -> Rescoring | None:
    if split.next_truth is None:
        return None
    kind = sa.case(
        (Evaluation.unfit_for.is_not(None), "unfit"),
        (Job.state == JobState.DONE, "scored"),
        (Job.state == JobState.FAILED, "failed"),
        else_="waiting",
    ).label("standing")
    rows = _of_next_truth(split).with_only_columns(kind, sa.func.count()).group_by("standing")
    counts = Counter(dict(session.execute(rows).all()))
    done = counts["scored"] + counts["unfit"]
    return Rescoring(
        split.next_truth.hash,
        counts.total(),
        done,
        counts["unfit"],
        counts["failed"],
        is_for_new_metrics(split),
    )


def switch_if_ready(settings: Settings, session: Session, split: Split) -> None:
    progress = progress_of(session, split)
    if progress is None or progress.done < progress.total:
        return
    assert split.next_truth is not None
    assert split.next_metric_revision is not None
    in_split = Submission.split_id == split.id
    has_new_labels = split.next_truth is not split.truth
    successors = {each.submission_id: each for each in session.scalars(_of_next_truth(split))}
    outdated = CURRENT.where(in_split, _IS_SCORED).order_by(Submission.arrival)
    hold_frozen_view(split, database_time(session))
    if split.next_truth.track_name != split.truth.track_name:
        split.frozen_view = None  # It has no entries, and the old ranking has no meaning now.
    split.truth, split.metric_revision = split.next_truth, split.next_metric_revision
    split.next_truth = split.next_metric_revision = None
    session.flush()
    if has_new_labels:
        restart_waiting(session, split)
    affected = set()
    for old in session.scalars(outdated).all():
        new = successors[old.submission_id]
        if new.is_given_up:
            new.job.state = JobState.CANCELLED  # So that a later rescoring tries it afresh.
        # No one chose an upgrade's rescoring, so it costs no entry its scores, even if the file is gone.
        if has_new_labels or new.metrics or not old.metrics:
            old.is_current = False
            new.is_current = True
            if split.has_private_part and new is not old:
                drop_private_scoring(session, old)
                queue_private_scoring(session, new)
            if has_new_labels or new.metrics != old.metrics:
                affected.add(old.submission.team_id)
    if progress.total:
        what, lacking = ("truth", "unranked") if has_new_labels else ("metrics", "left as they were")
        detail = f"{progress.truth_hash}, {counted(progress.total, 'submission')}, {progress.unfit} {lacking}"
        audit.record(
            session,
            audit.SystemActor.SITE,
            split.challenge,
            f"switched to the new {what}",
            detail,
            split=split,
        )
        _notify_teams(settings, session, split, affected, progress.is_for_new_metrics)


def _of_next_truth(split: Split) -> sa.Select[Evaluation]:
    return (
        sa.select(Evaluation)
        .join(Evaluation.job)
        .join(Evaluation.submission)
        .where(Submission.split_id == split.id, _IS_SCORED, Job.state != JobState.CANCELLED)
        .where(Evaluation.truth_id == split.next_truth_id, Evaluation.public_id.is_(None))
        .where(Evaluation.metric_revision == split.next_metric_revision)
    )


def _notify_teams(
    settings: Settings, session: Session, split: Split, team_ids: set[int | None], has_new_metrics: bool
) -> None:
    cause = (
        "A new release has corrected the metrics"
        if has_new_metrics
        else "The organizers have corrected the ground truth"
    )
    body = f"{cause}, and your submissions have new scores. Your quota is not affected."
    for team in session.scalars(sa.select(Team).where(Team.id.in_(team_ids))).all():
        notify_team(settings, session, team, f"{split.name} has been rescored", body, f"{split.path}/submit")
