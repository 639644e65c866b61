"""Gives new intervals to what an older release scored. It changes nothing else, and sends no mail."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import JobState
from roadboard_server.site import Site
from roadboard_server.submissions.job_specs import INTERVALS
from roadboard_server.submissions.listings import reread_listings
from roadboard_server.submissions.models import Evaluation, IntervalUpdate, MetricDeviations, Submission

_QUEUED_PER_ROUND = 500


def store_intervals(
    evaluation: Evaluation, intervals: dict[str, Any], note: str, deviations: Mapping[str, Sequence[float]]
) -> None:
    evaluation.intervals, evaluation.interval_note = intervals, note
    evaluation.deviations = [
        MetricDeviations(metric=name, changes=np.asarray(row, "<f8").tobytes())
        for name, row in deviations.items()
    ]


def queue_interval_updates(site: Site) -> None:
    """Those that a migration has asked for, with the entries' present scores first."""
    unqueued = sa.select(IntervalUpdate).where(IntervalUpdate.job_id.is_(None))
    with site.db.read() as session:
        if session.scalar(unqueued.limit(1)) is None:
            return
    first = unqueued.join(Evaluation).order_by(Evaluation.is_current.desc(), Evaluation.id.desc())
    with site.db.write(is_slow=True) as session:
        updates = session.scalars(first.limit(_QUEUED_PER_ROUND).with_for_update(of=IntervalUpdate)).all()
        for update, job in zip(updates, INTERVALS.new_jobs(session, "intervals", len(updates)), strict=True):
            update.job = job


def evaluation_of(session: Session, job_id: int) -> Evaluation:
    return session.scalars(
        sa.select(Evaluation).join(IntervalUpdate).where(IntervalUpdate.job_id == job_id)
    ).one()


def record_intervals(
    site: Site, claim: Claim, intervals: dict[str, Any], note: str, deviations: Mapping[str, Sequence[float]]
) -> None:
    slug = sa.select(Challenge.slug).join(Split).join(Submission).join(Evaluation).join(IntervalUpdate)
    with site.db.write() as session:
        lock_challenge(session, session.scalar(slug.where(IntervalUpdate.job_id == claim.job_id)) or "")
        if job := leases.held_job(session, claim):
            evaluation = evaluation_of(session, job.id)
            store_intervals(evaluation, intervals, note, deviations)
            reread_listings(session, evaluation)
            leases.end(session, job, JobState.DONE)
