"""Prometheus metrics. They come from the database, so any one server speaks for the whole cluster."""

import shutil
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import OutboxEmail
from roadboard_server.database import database_time
from roadboard_server.jobs.models import QUEUES, Job, JobKind, JobState
from roadboard_server.jobs.presence import living_workers
from roadboard_server.site import Site
from roadboard_server.submissions.models import Submission

_BUCKETS = (1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600)


def exposition(site: Site) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Site(site))
    return generate_latest(registry)


class _Site(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        with self._site.db.read() as session:
            yield from _queues(session)
            yield _scoring_time(session)
            outcomes = GaugeMetricFamily(
                "roadboard_submissions", "Submissions by outcome.", labels=["outcome"]
            )
            for outcome, count in session.execute(
                sa.select(Submission.outcome, sa.func.count()).group_by(Submission.outcome)
            ):
                outcomes.add_metric([outcome or "waiting"], count)
            yield outcomes
            letters = session.scalars(sa.select(sa.func.count(OutboxEmail.id))).one()
        yield GaugeMetricFamily("roadboard_unsent_letters", "Mail that waits to be sent.", letters)
        free = shutil.disk_usage(self._site.blobs.spool).free
        yield GaugeMetricFamily("roadboard_upload_disk_free_bytes", "Where this server puts uploads.", free)


def _queues(session: Session) -> Iterator[Metric]:
    gauges = {
        "queue_depth": "Jobs that wait.",
        "queue_age_seconds": "How long the oldest of them has waited.",
        "running_jobs": "Jobs that a worker holds.",
        "failed_jobs": "Jobs that have used up their attempts.",
        "workers": "Living workers.",
    }
    families = [
        GaugeMetricFamily(f"roadboard_{name}", text, labels=["queue"]) for name, text in gauges.items()
    ]
    failures = CounterMetricFamily(
        "roadboard_failed_attempts", "Attempts that failed on our side.", labels=["queue"]
    )
    columns = (
        sa.func.count().label("jobs"),
        sa.func.min(Job.created_at).label("oldest"),
        sa.func.sum(Job.failures).label("failures"),
    )
    rows = session.execute(sa.select(Job.queue, Job.state, *columns).group_by(Job.queue, Job.state)).all()
    now, workers = database_time(session), living_workers(session)
    for queue in QUEUES:
        own = {row.state: row for row in rows if row.queue == queue}
        waiting, running, failed = (
            own[state].jobs if state in own else 0
            for state in (JobState.QUEUED, JobState.RUNNING, JobState.FAILED)
        )
        age = (now - own[JobState.QUEUED].oldest).total_seconds() if waiting else 0
        values = (waiting, age, running, failed, sum(queue in worker.queues for worker in workers))
        for family, value in zip(families, values, strict=True):
            family.add_metric([queue], value)
        failures.add_metric([queue], sum(row.failures for row in own.values()))
    yield from (*families, failures)


def _scoring_time(session: Session) -> Metric:
    counts = [sa.func.count(sa.case((Job.seconds <= bound, 1))) for bound in _BUCKETS]
    done = sa.select(sa.func.sum(Job.seconds), *counts, sa.func.count()).where(
        Job.kind == JobKind.SCORE, Job.state == JobState.DONE
    )
    total, *found = session.execute(done).one()
    buckets = list(zip([*map(str, _BUCKETS), "+Inf"], found, strict=True))
    return HistogramMetricFamily(
        "roadboard_scoring_seconds", "From a worker's claim to the result.", buckets, total or 0
    )
