"""Fills a split with made-up scores, straight in the database."""

from datetime import timedelta

import numpy as np
from sqlalchemy.orm import Session

from roadboard.metrics.jackknife import MOST_GROUPS
from roadboard.submission.visibility import Visibility
from roadboard_server.challenges.models import Split
from roadboard_server.jobs.models import SCORING_QUEUE, Job, JobKind, JobState
from roadboard_server.submissions.models import Evaluation, MetricDeviations, Outcome, Submission
from roadboard_server.teams.models import Team
from roadboard_server.times import utc_now

SEQUENCES = 40


def add_scored(session: Session, split: Split, team: Team, number: int, score: float) -> Submission:
    """Each has its own method name, so all are ranked. A higher number is a later one."""
    rng, names = np.random.default_rng([split.id, number]), [metric.name for metric in split.track.metrics]
    scores = score + rng.normal(0, 0.01, (len(names), 1))
    deviations = rng.normal(0, 0.01 / MOST_GROUPS**0.5, (len(names), MOST_GROUPS))
    submission = Submission(
        id=f"{split.id}-{number}",
        split=split,
        team=team,
        arrival=number,
        submitted_at=utc_now() - timedelta(minutes=100_000 - number),
        method=f"Method {number}",
        visibility=Visibility.PUBLIC,
        uses_video=bool(number % 2),
        size=0,
        sha256=f"{number:064}",
        outcome=Outcome.SCORED,
    )
    ends = scores + np.array([-0.02, 0.02])
    evaluation = Evaluation(
        submission=submission,
        job=Job(kind=JobKind.SCORE, queue=SCORING_QUEUE, owner="", turn=0, state=JobState.DONE),
        is_current=True,
        file_sha256="",
        truth_id=split.truth_id,
        metric_revision=split.metric_revision,
        metrics=dict(zip(names, scores[:, 0].tolist(), strict=True)),
        intervals=dict(zip(names, ends.tolist(), strict=True)),
        sequence_count=SEQUENCES,
        interval_note="",
        deviations=[
            MetricDeviations(metric=name, changes=row.tobytes())
            for name, row in zip(names, deviations, strict=True)
        ],
    )
    session.add(evaluation)
    return submission
