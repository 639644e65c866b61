"""Challenges of any size. Their scores are made up, and written straight to the database."""

import re
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.metrics.jackknife import MOST_GROUPS
from roadboard.submission.visibility import Visibility
from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import AuditEvent, Split
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.jobs.models import SCORING_QUEUE, Job, JobKind, JobState
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.site import Site
from roadboard_server.submissions.listings import about_of
from roadboard_server.submissions.models import Evaluation, Listing, MetricDeviations, Outcome, Submission
from roadboard_server.submissions.quota_models import Charge
from roadboard_server.teams.models import Membership, Team
from roadboard_server.times import utc_now
from tests.support.scores import SEQUENCES
from tests.support.world import CHALLENGE_FILE, write_challenge

_PER_TEAM = 10


def add_challenge(site: Site, folder: Path, slug: str, count: int, *, is_combined: bool) -> None:
    """Its split "test" has so many methods. If it `is_combined`, they are on "validation" too."""
    combined = '\n[combined]\nsplits = ["validation", "test"]\n' * is_combined
    (folder / slug).mkdir()
    apply_challenge(
        site, write_challenge(folder / slug, re.sub("pvps|Panoptic", slug, CHALLENGE_FILE) + combined)
    )
    with site.db.write(is_slow=True) as session:
        challenge = get_challenge(session, slug)
        teams = [
            Team(challenge_id=challenge.id, name=f"Team {number}", folded_name=f"team {number}")
            for number in range(count // _PER_TEAM)
        ]
        session.add_all(teams)
        session.flush()
        for team in teams:
            address = f"{team.id}@example.org"
            user = User(email=address, mailbox=address, verified_at=utc_now())
            rules = {"rules_version": 1, "rules_accepted_at": utc_now()}
            session.add(Membership(user=user, challenge_id=challenge.id, team_id=team.id, **rules))
        for split in challenge.splits[0 if is_combined else 1 :]:
            _fill(session, split, [team for team in teams for _ in range(_PER_TEAM)])


def _fill(session: Session, split: Split, teams: list[Team]) -> None:
    """One submission for each of the teams. Only the ranking metric has deviations."""
    rng, names = np.random.default_rng(split.id), [metric.name for metric in split.track.metrics]
    scores = rng.uniform(0.2, 0.8, (len(teams), len(names)))
    deviations = rng.normal(0, 0.01 / MOST_GROUPS**0.5, (len(teams), MOST_GROUPS))
    ids, numbers = [f"{split.id}-{number}" for number in range(len(teams))], range(len(teams))
    times = [utc_now() - timedelta(minutes=100_000 - number) for number in numbers]
    abouts = [asdict(about_of(Submission(uses_video=answer))) for answer in (False, True)]

    def insert(model: Any, same: dict[str, Any], **columns: Any) -> None:
        rows = [same | dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        session.execute(model.__table__.insert(), rows)

    def newest(model: Any) -> list[int]:
        return list(session.scalars(sa.select(model.id).order_by(model.id.desc()).limit(len(ids))))[::-1]

    team_ids = [team.id for team in teams]
    methods = [f"Method {number}" for number in numbers]
    insert(
        Submission,
        {"split_id": split.id, "visibility": Visibility.PUBLIC, "size": 0, "outcome": Outcome.SCORED},
        id=ids,
        team_id=team_ids,
        arrival=numbers,
        submitted_at=times,
        method=methods,
        uses_video=[bool(number % 2) for number in numbers],
        sha256=ids,
    )
    insert(Charge, {"split_id": split.id}, submission_id=ids, team_id=team_ids, charged_at=times)
    insert(AuditEvent, {"challenge_id": split.challenge_id, "actor": "host", "action": "looked"}, detail=ids)
    insert(Job, {"kind": JobKind.SCORE, "queue": SCORING_QUEUE, "turn": 0, "state": JobState.DONE}, owner=ids)
    no_details: dict[str, Any] = {name: {} for name in ("classes", "sequences", "details", "counts")}
    truth = {"truth_id": split.truth_id, "metric_revision": split.metric_revision}
    insert(
        Evaluation,
        truth
        | {"is_current": True, "file_sha256": "", "sequence_count": SEQUENCES, "interval_note": ""}
        | no_details,
        submission_id=ids,
        job_id=newest(Job),
        metrics=[dict(zip(names, row, strict=True)) for row in scores.tolist()],
        intervals=[
            {name: (score - 0.02, score + 0.02) for name, score in zip(names, row, strict=True)}
            for row in scores.tolist()
        ],
    )
    evaluations = newest(Evaluation)
    insert(MetricDeviations, {"metric": names[0]}, evaluation_id=evaluations, changes=map(bytes, deviations))
    split.board_version += 1
    insert(
        Listing,
        {"split_id": split.id, "board_version": split.board_version},
        submission_id=ids,
        since=times,
        evaluation_id=evaluations,
        method=methods,
        team_name=[team.name for team in teams],
        about=[abouts[number % 2] for number in numbers],
    )
