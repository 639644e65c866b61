"""What an older release scored gets new intervals by itself."""

import numpy as np
import pytest
import sqlalchemy as sa

from roadboard_server.jobs.models import PICTURE_QUEUE
from roadboard_server.leaderboards.cache import BoardCache
from roadboard_server.maintenance import sweep
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.submissions.listings import reread_listings
from roadboard_server.submissions.models import Evaluation, IntervalUpdate, MetricDeviations
from tests.support.obstacle import as_zip, prepare

ROADS = "/api/v1/challenges/roads"
DAY = f"{ROADS}/splits/day"


def make_old(site, without_file):
    """As the migration leaves it."""
    with site.db.write() as session:
        session.execute(sa.delete(MetricDeviations))
        for evaluation in session.scalars(sa.select(Evaluation)).all():
            path = site.blobs.path(evaluation.statistics_key)
            with np.load(path) as file:
                old = {name: file[name] for name in file if not name.endswith(("slopes", "deviations"))}
            np.savez(path, **old)
            evaluation.intervals = evaluation.interval_note = None
            session.add(IntervalUpdate(evaluation_id=evaluation.id))
            reread_listings(session, evaluation)
            if evaluation.submission_id == without_file:
                evaluation.submission.blob_key = None


@pytest.mark.slow
def test_the_file_is_scored_again_where_it_is_needed_and_kept(world, tmp_path):
    rng = np.random.default_rng(0)
    labels = {(f"s{number}", "0"): np.repeat([[1, 0]], [60 + number, 100], axis=1) for number in range(64)}
    prepare(labels, tmp_path / "day")
    (tmp_path / "roads.toml").write_text('slug = "roads"\ntitle = "Roads"\n[splits.day]\ntruth = "day"\n')
    apply_challenge(world.site, tmp_path / "roads.toml")
    person = world.person("a")
    person.post(f"{ROADS}/teams", json={"name": "a", "accept_rules": True})
    ids = [
        person.submit(
            as_zip({k: v + rng.normal(0, noise, v.shape) for k, v in labels.items()}), DAY, method=f"{noise}"
        )
        for noise in (0.2, 0.25, 0.3)
    ]
    world.score_all()
    fresh = world.visitor.board(DAY)
    make_old(world.site, without_file=ids[2])
    BoardCache._by_pool.pop(world.site.db.engine.pool)
    quota = person.do("GET", f"{DAY}/quota")

    waiting = world.visitor.get(f"{DAY}/leaderboard").json()
    assert [row["intervals"] for row in waiting["entries"]] == [dict.fromkeys(fresh[0]["intervals"])] * 3
    assert "being computed again" in waiting["interval_note"]
    assert "being computed again" in world.visitor.get(f"/submissions/{ids[0]}").text

    sweep(world.site)
    world.work([PICTURE_QUEUE])
    first, second, gone = world.visitor.board(DAY)
    assert [first, second] == fresh[:2]
    assert (first["level_with_leader"], gone["level_with_leader"]) == (True, None)
    assert (gone["rank"], gone["metrics"], gone["interval"]) == (3, fresh[2]["metrics"], None)
    assert gone["intervals"]["auprc"] == fresh[2]["intervals"]["auprc"] is not None
    assert "not enough for an interval of Overall" in world.visitor.get("/challenges/roads/day").text
    assert person.do("GET", f"{DAY}/quota") == quota
