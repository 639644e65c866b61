import random
import threading

import sqlalchemy as sa

from roadboard.tracks.registry import track_named
from roadboard_server.challenges.models import Split
from roadboard_server.maintenance import sweep
from roadboard_server.submissions.evaluations import evaluation_of
from roadboard_server.submissions.models import Submission
from roadboard_worker.attempts import attempt
from tests.support.panoptic import shard
from tests.support.world import CHALLENGE, TEST, TRUTHS, VALIDATION, entry, relabelled, zipped_truth


def replace_truth(world, images, split=TEST):
    return world.organizer.request("PUT", f"{split}/truth", content=zipped_truth(images))


def progress(world):
    return world.organizer.do("GET", f"{TEST}/rescoring")["rescoring"]


def perfect(world):
    return {row["team"] for row in world.visitor.board() if row["metrics"]["wstq"] == 1}


def test_the_board_switches_in_one_step_with_late_arrivals(world):
    teams = {name: world.team(name) for name in ("old", "new", "late", "later")}
    teams["old"].submit(entry(mistakes=0))
    teams["new"].submit(entry(mistakes=1))
    world.score_all()
    assert replace_truth(world, relabelled(1)).json()["rescoring"]["total"] == 2
    teams["late"].submit(entry(mistakes=1))
    for _ in range(3):
        world.finish(world.claim())
        assert perfect(world) == {"Team old"}
    assert (progress(world)["done"], progress(world)["total"]) == (2, 3)
    last = world.claim()
    later = teams["later"].submit(entry(mistakes=1))
    against_the_old_truth = world.claim()
    world.finish(last)
    assert (perfect(world), progress(world)) == ({"Team new", "Team late"}, None)
    world.finish(against_the_old_truth)
    assert teams["later"].report(later)["metrics"] is None
    world.score_all()
    assert perfect(world) == {"Team new", "Team late", "Team later"}
    assert {team.slots() for team in teams.values()} == {2}


def test_a_board_never_mixes_truths_whatever_the_order(world):
    rng, team, held = random.Random(3), world.team("a"), []
    world.organizer.do("PATCH", TEST, no_quota=True)
    truths = [zipped_truth(relabelled(mistakes)) for mistakes in range(3)]
    sent = []
    for step in range(60):
        match rng.choice(["submit", "relabel", "claim", "claim", "claim", "finish", "finish", "finish"]):
            case "submit":
                sent.append(team.submit(method=f"Method {step}"))
            case "relabel":
                assert world.organizer.request("PUT", f"{TEST}/truth", content=rng.choice(truths)).is_success
            case "claim":
                held += filter(None, [world.claim()])
            case "finish" if held:
                world.finish(held.pop(rng.randrange(len(held))))
        assert len({row["metrics"]["wstq"] for row in team.board()}) <= 1
    for claim in held:
        world.finish(claim)
    world.score_all()
    assert (progress(world), {row["submission_id"] for row in team.board()}) == (None, set(sent))


def test_an_entry_that_no_longer_fits_stays_unranked_and_charged(world):
    replace_truth(world, TRUTHS["test"][:4])
    short, whole = world.team("short"), world.team("whole")
    unfit = short.submit(shard(TRUTHS["test"][:4]))
    whole.submit(entry(mistakes=1))
    world.score_all()
    replace_truth(world, TRUTHS["test"])
    world.score_all()
    assert [(row["rank"], row["team"]) for row in world.visitor.board()] == [
        (1, "Team whole"),
        (None, "Team short"),
    ]
    assert ("Missing frames (1)" in short.report(unfit)["unranked_for"], short.slots()) == (True, 2)
    for url in ("/challenges/pvps/test", f"/submissions/{unfit}"):
        assert "no scores for" in world.visitor.get(url).text
    assert replace_truth(world, TRUTHS["test"][:4]).json()["rescoring"] is None
    assert perfect(world) == {"Team short"}


def test_our_failures_hold_the_switch_until_an_organizer_decides(make_world):
    world = make_world(max_attempts=1)
    team = world.team("a")
    submission = team.submit()
    world.score_all()
    for action, mistakes, scores in (("abandon", 1, {"Team a"}), ("skip-failed", 2, set())):
        replace_truth(world, relabelled(mistakes))
        for _ in range(2):
            world.organizer.do("POST", f"{TEST}/rescoring", action="retry")
            assert world.claim(lease_seconds=-1)
            sweep(world.site)
        assert (progress(world)["failed"], perfect(world)) == (1, {"Team a"})
        assert "Retry them" in world.page_for(world.organizer, "/manage/pvps/splits/test")
        world.organizer.do("POST", f"{TEST}/rescoring", action=action)
        assert (progress(world), perfect(world)) == (None, scores)
        assert world.organizer.do("GET", f"{CHALLENGE}/jobs")["counts"]["failed"] == 0
    assert (team.report(submission)["state"], team.slots()) == ("scored", 2)
    world.organizer.do("POST", f"{TEST}/rescoring", action="retry")
    world.score_all()
    assert team.board()[0]["rank"] == 1


def test_sending_the_present_truth_again_calls_off_a_rescoring(world):
    world.team("a").submit()
    world.score_all()
    replace_truth(world, relabelled(1))
    replace_truth(world, TRUTHS["test"])
    assert (world.claim(), perfect(world)) == (None, {"Team a"})


def test_what_is_no_truth_changes_nothing(world):
    for content, words in (
        (entry(), "no archive of a prepared truth"),
        (zipped_truth(relabelled(1))[:-30], "cut off"),
        (zipped_truth(TRUTHS["validation"]), "share 5 frames"),
    ):
        assert words in world.organizer.request("PUT", f"{TEST}/truth", content=content).json()["detail"]
    assert world.organizer.patch(VALIDATION, rank_by="nothing").status_code == 422
    assert "replaced the ground truth" not in world.organizer.get(f"{CHALLENGE}/audit").text
    assert world.stored_files() == []


def test_an_upgrade_that_corrects_the_metrics_rescores_by_itself(world, monkeypatch):
    team, track = world.team("a"), track_named("panoptic")
    kept, lost = team.submit(method="Kept"), team.submit(method="Lost")
    final = team.submit(entry("validation"), VALIDATION)
    world.score_all()
    world.organizer.do("PATCH", VALIDATION, closed=True)
    world.organizer.do("POST", f"{VALIDATION}/finalize")
    with world.site.db.write() as session:
        session.get_one(Submission, lost).blob_key = None
    waiting = team.submit(method="Waiting")

    monkeypatch.setattr(track, "metric_revision", 2)
    sweep(world.site)
    sweep(world.site)
    assert (progress(world)["total"], progress(world)["is_for_new_metrics"]) == (2, True)
    assert world.organizer.post(f"{TEST}/rescoring", json={"action": "abandon"}).status_code == 409
    while claim := world.claim():
        with world.site.db.read() as session:
            is_lost = evaluation_of(session, claim.job_id).submission_id == lost
        world.finish(claim, b"junk" if is_lost else None)
    revisions = [team.report(id_)["receipt"]["metric_revision"] for id_ in (kept, waiting, lost, final)]
    assert (revisions, progress(world), team.slots()) == ([2, 2, 1, 1], None, 0)
    assert [row["rank"] for row in team.board()] == [1, 1, 1]
    sweep(world.site)
    assert world.claim() is None


def test_a_worker_of_an_older_release_leaves_the_job_to_a_newer_one(make_world):
    world = make_world(max_attempts=1)
    with world.site.db.write() as session:
        session.execute(sa.update(Split).values(metric_revision=99))
    team = world.team("a")
    submission = team.submit()
    attempt(world.site, world.claim(), threading.Event())
    assert team.report(submission)["state"] == "queued"


def test_a_job_that_fails_in_an_upgrades_rescoring_waits_for_no_one(make_world, monkeypatch):
    world = make_world(max_attempts=1)
    team = world.team("a")
    submission = team.submit()
    world.score_all()
    monkeypatch.setattr(track_named("panoptic"), "metric_revision", 2)
    sweep(world.site)
    assert world.claim(lease_seconds=-1)
    sweep(world.site)
    assert (progress(world), team.board()[0]["rank"]) == (None, 1)
    world.organizer.do("POST", f"{TEST}/rescoring", action="retry")
    world.score_all()
    assert team.report(submission)["receipt"]["metric_revision"] == 2
