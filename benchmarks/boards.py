"""A board of 10,000 submissions against one of 100: `python -m benchmarks.boards [DATABASE_URL]`.

The scores are made up, and written straight to the database. Each submission has its own method name, so all
are ranked. Given a URL, it must be of an empty database.
"""

import sys
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import sqlalchemy as sa
from fastapi.testclient import TestClient
from sqlalchemy.orm import Session

from benchmarks.measuring import machine, ratio_of, seconds_for
from roadboard.metrics import bootstrap
from roadboard.submission.visibility import Visibility
from roadboard_cli.demo.seed import CHALLENGES, open_challenge
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.queries import get_split
from roadboard_server.jobs.models import SCORING_QUEUE, Job, JobKind, JobState
from roadboard_server.leaderboards.cache import warm_boards
from roadboard_server.settings import Settings
from roadboard_server.site import Site
from roadboard_server.startup import open_site
from roadboard_server.submissions.models import Evaluation, MetricResamples, Outcome, Submission
from roadboard_server.teams.models import Team
from roadboard_server.times import utc_now
from roadboard_web.app import create_app

_SLUG = CHALLENGES[0].slug
_SIZES = {"validation": 100, "test": 10_000}
_SEQUENCES, _ROUNDS = 40, 30
_VIEWS = {
    "First page": "",
    "Sorted, page 2": "?sort=miou&page=2",
    "Searched and filtered": "?q=method&uses_video=true",
}


def add_entries(session: Session, split: Split, first: int, count: int) -> None:
    rng, names = np.random.default_rng(first), [metric.name for metric in split.track.metrics]
    for number in range(first, first + count):
        if number % 10 == 0 or number == first:
            name = f"{split.name} team {number}"
            team = Team(challenge_id=split.challenge_id, name=name, folded_name=name)
        scores = rng.uniform(0.2, 0.8, (len(names), 1))
        draws = (scores + rng.normal(0, 0.01, (len(names), bootstrap.RESAMPLES))).astype("<f4")
        submission = Submission(
            id=f"{split.name}-{number}",
            split=split,
            team=team,
            arrival=number,
            submitted_at=utc_now() - timedelta(hours=_SIZES[split.name] - number),
            method=f"Method {number}",
            visibility=Visibility.PUBLIC,
            uses_video=bool(number % 2),
            size=0,
            sha256="",
            outcome=Outcome.SCORED,
        )
        evaluation = Evaluation(
            submission=submission,
            job=Job(kind=JobKind.SCORE, queue=SCORING_QUEUE, owner="", turn=0, state=JobState.DONE),
            is_current=True,
            file_sha256="",
            truth_id=split.truth_id,
            metric_revision=split.metric_revision,
            metrics=dict(zip(names, scores[:, 0].tolist(), strict=True)),
            intervals=dict(
                zip(names, np.stack(bootstrap.bounds(draws, _SEQUENCES), 1).tolist(), strict=True)
            ),
            sequence_count=_SEQUENCES,
            resamples=[
                MetricResamples(metric=name, scores=row.tobytes())
                for name, row in zip(names, draws, strict=True)
            ],
        )
        session.add(evaluation)


def measure(site: Site) -> None:
    client, queries = TestClient(create_app(site)), []
    sa.event.listen(site.db.engine, "before_cursor_execute", lambda *_: queries.append(1))

    def view(split: str, query: str = "", status: int = 200, tag: str = "") -> str:
        response = client.get(f"/challenges/{_SLUG}/{split}{query}", headers={"If-None-Match": tag})
        assert response.status_code == status
        return str(response.headers["ETag"])

    def compare(
        label: str, action: Callable[[str], object], rounds: int, before: Callable[[str], object] = str
    ) -> None:
        seconds: dict[str, list[float]] = {split: [] for split in _SIZES}
        counts = {}
        for _ in range(rounds):
            for split in _SIZES:
                before(split)
                queries.clear()
                seconds[split].append(seconds_for(action, split))
                counts[split] = len(queries)
        small, large = seconds.values()
        times = f"{1000 * median(small):7.1f} ms {1000 * median(large):7.1f} ms"
        print(f"{label:36}{times}  {ratio_of(large, small):26} queries {[*counts.values()]}", flush=True)

    added = iter(range(20_000, 30_000))

    def add_one(split: str) -> None:
        with site.db.write() as session:
            add_entries(session, get_split(session, _SLUG, split), next(added), 1)

    def add_one_and_warm(split: str) -> None:
        add_one(split)
        warm_boards(site)

    client.get("/")
    compare("The process's very first view", view, 1)
    for label, query in _VIEWS.items():
        compare(label, partial(view, query=query), _ROUNDS)
    tags = {split: view(split) for split in _SIZES}
    compare("Repeat view, 304", lambda split: view(split, "", 304, tags[split]), _ROUNDS)
    compare("After a change and a warming", view, 7, add_one_and_warm)
    compare("Right after a change", view, 7, add_one)


def main(database_url: str | None) -> None:
    with TemporaryDirectory() as folder:
        site = open_site(
            Settings(data_dir=Path(folder), database_url=database_url, storage_url=None, broker_url=None)
        )
        open_challenge(site, CHALLENGES[0])
        for name, count in _SIZES.items():
            with site.db.write(is_slow=True) as session:
                add_entries(session, get_split(session, _SLUG, name), 0, count)
        print(
            f"{machine()}; {site.db.engine.name}; {' against '.join(f'{size:,}' for size in _SIZES.values())}"
        )
        measure(site)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
