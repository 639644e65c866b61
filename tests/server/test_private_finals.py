"""The final ranking on a private part."""

import csv
import hashlib
import io
from itertools import product

import pytest
import sqlalchemy as sa

from roadboard_server.accounts.models import OutboxEmail
from roadboard_server.jobs.models import CPU_QUEUES, GPU_QUEUE
from roadboard_server.maintenance import sweep
from roadboard_server.operations.backups import back_up, restore
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.settings import Settings
from tests.support.private_part import PART, apply, claim_private, file_of, score_both
from tests.support.toy_roads import prepare_roads
from tests.support.upgrades import correct_the_metrics
from tests.support.world import CHALLENGE, TEST, Person, final, opened_world, url

NOISE = {"overfit": (0, 3), "steady": (0.3, 0.3), "weak": (1, 1)}


@pytest.fixture
def world(make_world):
    mail = {"public_url": "https://example.org", "mail_from": "b@example.org"}
    return make_world(max_attempts=1, smtp_url="smtp://127.0.0.1:1", **mail)


def enter(world, splits=(TEST,)):
    teams = {name: world.team(name) for name in NOISE}
    for name, team in teams.items():
        team.entry, *_ = [team.submit(file_of(*NOISE[name]), split, method=name) for split in splits]
    world.score_all()
    return teams


def finalize(world, split=TEST, **body):
    world.organizer.do("PATCH", split, closed=True)
    return world.organizer.post(f"{split}/finalize", json=body)


def test_a_team_that_overfits_leads_and_then_falls(world, tmp_path):
    apply(world, tmp_path)
    teams = enter(world)
    overfit = teams["overfit"]
    later = overfit.submit(file_of(0.01, 0), method="other", visibility="private")
    world.score_all()
    world.organizer.do("POST", f"{TEST}/freeze")
    assert [(row["method"], row["part"]) for row in world.visitor.board()] == [
        (name, "public") for name in NOISE
    ]
    assert "<b>public part</b>" in world.visitor.get("/challenges/pvps/test").text
    assert "private part of some submissions is still waiting" in finalize(world).json()["detail"]
    score_both(world)
    hidden = world.organizer.report(overfit.entry)["private_part"]
    assert overfit.report(overfit.entry)["private_part"] is None
    assert finalize(world, awards=["Winner"]).status_code == 204

    rows = world.visitor.get(f"{TEST}/leaderboard").json()["final"]
    keys = ("rank", "method", "award", "public_rank", "rank_change", "part")
    assert [tuple(map(row.get, keys)) for row in rows] == [
        (1, "steady", "Winner", 2, 1, "private"),
        (2, "weak", None, 3, 1, "private"),
        (3, "overfit", None, 1, -2, "private"),
    ]
    assert (rows[2]["public_score"], rows[2]["metrics"]) == (1, hidden["metrics"])
    assert [row["method"] for row in world.visitor.board()] == [*NOISE]
    assert world.visitor.report(overfit.entry)["private_part"] == hidden
    assert overfit.report(later)["private_part"] is None
    last = [*csv.DictReader(io.StringIO(world.visitor.get(f"{TEST}/final.csv").text))][-1]
    assert (last["part"], last["public_rank"], last["rank_change"]) == ("private", "1", "-2")
    assert "of the private part" in world.visitor.get(f"{TEST}/final.tex").text
    assert "of the public part" in world.visitor.get(f"{TEST}/leaderboard.tex").text
    assert '<span class="unseen">down</span> 2' in world.visitor.get("/challenges/pvps/test").text
    assert "Scores on the private part" in world.visitor.get(f"/submissions/{overfit.entry}").text
    with world.site.db.read() as session:
        mail = session.scalars(sa.select(OutboxEmail.body).order_by(OutboxEmail.id)).all()[-1]
    assert "Final rank: 3 of 3" in mail
    assert "its rank was 1, so it has moved down by 2" in mail
    assert world.organizer.patch(TEST, labels="public", reveal_labels=True).is_success
    assert final(world)[0][2] == "steady"


@pytest.mark.parametrize("retries", [False, True])
def test_a_failure_on_the_private_part_is_the_organizers_to_settle(world, tmp_path, retries):
    apply(world, tmp_path)
    enter(world)
    lost = claim_private(world, lease_seconds=-1)
    sweep(world.site)
    score_both(world)
    assert "failed on our side" in finalize(world).json()["detail"]
    retry = f"{CHALLENGE}/jobs/{lost.job_id}/retry"
    if retries:
        world.organizer.do("POST", retry)
        score_both(world)
    assert finalize(world, despite_failures=not retries).status_code == 204
    assert final(world)[-1][::2] == (3 if retries else None, "overfit")
    assert world.organizer.post(retry).status_code == 409


def test_the_combined_leaderboard_turns_to_the_private_parts_once_all_are_final(world, tmp_path):
    more = '[splits.more]\ntruth = "truth"\nprivate = "private.txt"\n[combined]\nsplits = ["test", "more"]'
    apply(world, tmp_path, more=f'{more}\nrank_by = "auprc"')
    splits = [TEST, f"{CHALLENGE}/splits/more"]
    enter(world, splits)
    score_both(world)
    for split, leader, part in zip(splits, ("overfit", "steady"), ("public", "private"), strict=True):
        assert finalize(world, split).is_success
        board = world.visitor.get(f"{CHALLENGE}/combined").json()
        assert (board["entries"][0]["method"], board["parts"]) == (leader, {"test": part, "more": part})
        assert f"<b>{part} part</b>" in world.visitor.get("/challenges/pvps/combined").text


def test_amendments_and_a_benchmark_publish_no_other_private_score(world, tmp_path):
    apply(world, tmp_path, more='open_benchmark = true\nlist_by = "best"')
    teams = enter(world)
    steady, barred = teams["steady"], teams["weak"]
    best = steady.entry
    final_entry = steady.submit(file_of(0.5, 0.4), method="steady")
    score_both(world)
    world.organizer.do("POST", f"{barred.team_url}/disqualify", reason="Copied")
    secrets = [
        world.organizer.report(each)["private_part"]["metrics"]["auprc"] for each in (best, barred.entry)
    ]
    finalize(world)
    link = world.visitor.do("GET", f"{TEST}/leaderboard")["changed_at"]
    published = world.visitor.report(final_entry)["private_part"]
    world.organizer.do("POST", f"{teams['overfit'].team_url}/disqualify", reason="Copied", note="A copy.")
    later = steady.submit(file_of(0, 0), method="steady")
    correct_the_metrics(world)
    world.score_all()
    assert claim_private(world) is None
    assert world.visitor.report(final_entry)["private_part"] == published
    assert [row["submission_id"] for row in world.visitor.board()] == [later]

    views = [f"{TEST}/{name}" for name in ("leaderboard", "leaderboard.csv", "final.csv", "submissions")]
    views += [*map(url, (best, barred.entry, later)), "/api/v1/comparison"]
    for person, view, query in product(
        (world.visitor, steady, barred), views, ({"entry": [best, final_entry]}, {}, {"as_of": link})
    ):
        text = person.get(view, params=query).text
        assert [each for each in secrets if str(each) in text] == []
    assert str(published["metrics"]["auprc"]) in world.visitor.get(f"{TEST}/leaderboard").text


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_amended_private_ranking_moves_to_postgresql_whole(world, tmp_path, postgres):
    apply(world, tmp_path)
    winner = enter(world)["steady"]
    score_both(world)
    finalize(world, awards=["Winner"])
    link = world.visitor.do("GET", f"{TEST}/leaderboard")["changed_at"]
    world.organizer.do("POST", f"{winner.team_url}/disqualify", reason="Copied", note="A copy.")

    def views(site):
        organizer = Person(site.client, token=world.organizer.token)
        boards = [site.visitor.get(f"{TEST}/leaderboard", params={"as_of": at}).json() for at in (None, link)]
        return [*boards, organizer.do("GET", PART)]

    assert back_up(world.site, tmp_path / "backup") == []
    settings = Settings(data_dir=tmp_path / "moved", database_url=postgres.new_database())
    restore(tmp_path / "backup", settings)
    with opened_world(settings) as moved:
        assert views(moved) == views(world)


@pytest.mark.slow
def test_a_baseline_gets_private_scores_from_real_workers(world, tmp_path):
    pytest.importorskip("torch")
    prepare_roads(tmp_path / "roads")
    file = tmp_path / "challenge.toml"
    file.write_text('slug = "pvps"\ntitle = "Roads"\n[splits.test]\ntruth = "roads"\nprivate_share = 0.5')
    apply_challenge(world.site, file)
    world.organizer.do("POST", f"{CHALLENGE}/baselines", split="test", model="random")
    world.work([GPU_QUEUE, *CPU_QUEUES])
    part = world.organizer.do("GET", PART)
    [score] = part["scores"]
    report = world.organizer.report(score["submission_id"])
    assert (list(report["sequences"]), bool(report["pictures"]["exhibits"])) == (part["public"], True)
    assert world.visitor.report(report["id"])["private_part"] is None
    address = f"/api/v1/submissions/{report['id']}/file"
    baseline_file = world.organizer.get(address).content
    assert hashlib.sha256(baseline_file).hexdigest() == report["file"]["sha256"]
    assert world.team("Bob").get(address).status_code == 403
    assert "nothing to rank" in finalize(world).json()["detail"]
    world.organizer.do("PATCH", TEST, closed=False)
    world.team("Ann").submit(baseline_file, method="Copy")
    world.work(CPU_QUEUES)
    assert finalize(world).is_success
    assert world.visitor.report(report["id"])["private_part"]["metrics"]["overall"] == score["private_score"]
