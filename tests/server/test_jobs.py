import os
import pickle
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

from roadboard import RoadboardError, SubmissionInfo
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import Job
from roadboard_server.maintenance import housekeeping, sweep
from roadboard_server.storage.base import StoreUnreachable
from roadboard_server.submissions import results
from roadboard_server.times import utc_now
from roadboard_worker.attempts import attempt
from roadboard_worker.process.messages import REQUEST_FILE
from tests.support.services import wait_until
from tests.support.world import CHALLENGE, TEST, VALIDATION, entry, relabelled, zipped_truth


def the_job(world):
    with world.site.db.read() as session:
        return session.scalars(sa.select(Job)).one()


def renew(world, claim, progress=0.5):
    with world.site.db.write() as session:
        return leases.renew(session, claim, progress, 60)


def test_each_job_is_claimed_once(world):
    team = world.team("a")
    for _ in range(8):
        team.submit(entry("validation"), VALIDATION)
    with ThreadPoolExecutor(12) as pool:
        claims = [claim for claim in pool.map(lambda _: world.claim(), range(12)) if claim]
    assert sorted(claim.job_id for claim in claims) == list(range(1, 9))


def test_a_heartbeat_keeps_the_lease_and_shows_progress(world):
    team = world.team("a")
    submission = team.submit()
    assert renew(world, world.claim(lease_seconds=-1), 0.25)
    sweep(world.site)
    assert (team.report(submission)["state"], team.report(submission)["progress"]) == ("running", 0.25)


def test_only_the_current_attempt_can_write(world):
    team = world.team("a")
    submission = team.submit()
    lost = world.claim(lease_seconds=-1)
    sweep(world.site)
    assert team.report(submission)["state"] == "queued"
    current = world.claim()
    assert not renew(world, lost)
    world.finish(lost, entry(mistakes=2))
    results.record_invalid(world.site, lost, ["Too late"], None)
    assert team.report(submission)["state"] == "running"
    world.finish(current)
    assert team.report(submission)["metrics"]["wstq"] == 1
    assert world.stored_files() == [f"submissions/{submission}", "statistics/1-2.npz"]


def test_a_job_that_keeps_losing_its_worker_fails_free_of_charge(world):
    team = world.team("a")
    submission = team.submit()
    attempts = 0
    while world.claim(lease_seconds=-1):
        attempts += 1
        sweep(world.site)
    assert (attempts, team.report(submission)["error"], team.slots()) == (3, results.OUR_FAULT, 3)


@pytest.mark.parametrize(
    ("settings", "attempts", "reason"),
    [
        ({"job_time_limit_seconds": 0.01, "lease_seconds": 0.2}, 1, "time limit"),
        ({"job_memory_limit": "1MiB"}, 2, "memory limit is too low"),
    ],
)
def test_the_child_has_a_time_and_a_memory_limit(make_world, settings, attempts, reason):
    world = make_world(max_attempts=2, **settings)
    team = world.team("a")
    submission = team.submit()
    world.work()
    assert (the_job(world).failures, team.report(submission)["error"]) == (attempts, results.OUR_FAULT)
    assert reason in the_job(world).last_failure


def test_a_child_cannot_take_more_memory_than_its_limit(tmp_path):
    (tmp_path / REQUEST_FILE).write_bytes(pickle.dumps(2 << 30))
    code = "from roadboard_worker.process.child import serve; serve(lambda size, *_: bytes(size))"
    command = [sys.executable, "-c", code, tmp_path, str(2 << 30)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(b"\n")
        assert b"MemoryError" in child.stdout.readline()


def test_damaged_labels_are_not_blamed_on_the_file(make_world):
    world = make_world(max_attempts=1)
    team = world.team("a")
    submission = team.submit()
    for records in world.site.blobs.path("truth").glob("*/labels.bin"):
        records.write_bytes(b"junk")
    world.work()
    assert (team.report(submission)["error"], team.slots()) == (results.OUR_FAULT, 3)
    assert "damaged" in the_job(world).last_failure


def test_a_failed_attempt_waits_before_the_next(make_world):
    world = make_world(retry_seconds=60, job_memory_limit="1MiB")
    world.team("a").submit()
    world.work()
    assert (the_job(world).state, the_job(world).failures, world.claim()) == ("queued", 1, None)


def test_a_worker_without_the_blobs_takes_no_job(world, make_world, tmp_path):
    world.team("a").submit()
    with pytest.raises(RoadboardError, match="ROADBOARD_STORAGE_URL"):
        make_world(storage_url=str(tmp_path / "wrong"))
    world.site.blobs.path("site-id").rename(tmp_path / "unmounted")
    with pytest.raises(StoreUnreachable, match="mounted"):
        world.work()
    assert the_job(world).attempt == 0


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_worker_frozen_inside_a_transaction_loses_its_job(make_world):
    world = make_world(lease_seconds=1)
    world.team("a").submit()
    claim = world.claim(lease_seconds=-1)

    def freeze_while_holding_the_job():
        with world.site.db.write() as session:
            leases.renew(session, claim, 0.5, 60)
            wait_until(lambda: sweep(world.site) or the_job(world).state == "queued")

    with pytest.raises(sa.exc.DBAPIError, match="idle-in-transaction"):
        freeze_while_holding_the_job()


def test_a_stopping_worker_hands_its_job_back(make_world):
    world = make_world(lease_seconds=0.2)
    world.team("a").submit()
    stopping = threading.Event()
    stopping.set()
    attempt(world.site, world.claim(), stopping)
    assert (the_job(world).state, the_job(world).failures) == ("queued", 0)


def test_cancel_works_until_a_result_is_stored(world):
    team = world.team("a")
    early, late = team.submit(), team.submit()
    claim = world.claim()
    assert team.post(f"/api/v1/submissions/{early}/withdraw").status_code == 409
    assert team.post(f"/api/v1/submissions/{early}/cancel").json()["state"] == "cancelled"
    assert not renew(world, claim)
    world.finish(claim, entry())
    assert (team.report(early)["state"], team.report(early)["metrics"], team.slots()) == (
        "cancelled",
        None,
        2,
    )
    assert world.stored_files() == [f"submissions/{late}"]
    world.score_all()
    assert team.post(f"/api/v1/submissions/{late}/cancel").status_code == 409


@pytest.mark.parametrize(("split", "path"), [("test", TEST), ("validation", VALIDATION)])
@pytest.mark.parametrize("winner", ["cancel", "result"])
def test_a_race_of_cancel_and_result_has_one_winner(world, monkeypatch, split, path, winner):
    """The winner is held inside its transaction until the loser has had time to reach the lock."""
    world.organizer.do("PATCH", path, quota={"submissions": 3, "days": 30})
    team = world.team("a")
    submission, claim = team.submit(entry(split), path), world.claim()
    is_inside, may_commit = threading.Event(), threading.Event()

    def hold_the_first(session):
        if not is_inside.is_set():
            session.flush()
            is_inside.set()
            may_commit.wait(30)

    monkeypatch.setattr(world.site.db, "rules", [*world.site.db.rules, hold_the_first])
    sides = {
        "cancel": lambda: team.post(f"/api/v1/submissions/{submission}/cancel").status_code,
        "result": lambda: world.finish(claim),
    }
    with ThreadPoolExecutor() as pool:
        running = {winner: pool.submit(sides.pop(winner))}
        assert is_inside.wait(30)
        [(loser, action)] = sides.items()
        running[loser] = pool.submit(action)
        assert not wait([running[loser]], timeout=0.3).done
        may_commit.set()
    running["result"].result()
    report, left = team.report(submission), team.do("GET", f"{path}/quota")["remaining"]
    outcome = (running["cancel"].result(), report["state"], report["metrics"] is None, left)
    assert outcome == {"cancel": (200, "cancelled", True, 3), "result": (409, "scored", False, 2)}[winner]


def test_the_sweeper_resends_what_is_lost_and_no_more(world):
    world.team("a").submit()
    with closing(
        sqlite3.connect(world.site.settings.data_dir / "broker.sqlite3", isolation_level=None)
    ) as broker:
        broker.execute("UPDATE kombu_message SET visible = 0")
        for _ in range(3):
            sweep(world.site)
            assert broker.execute("SELECT visible FROM kombu_message").fetchall() == [(1,)]


def test_the_sweeper_removes_only_abandoned_uploads(world):
    for name, age in (("abandoned", 2 * 3600), ("arriving", 60)):
        path = world.site.blobs.path(f"staging/{name}")
        path.touch()
        os.utime(path, (time.time() - age,) * 2)
    housekeeping(world.site)
    assert world.stored_files() == ["staging/arriving"]


def test_steady_traffic_starves_no_one(world):
    burst, *steady = (world.team(name) for name in "abc")
    waiting = [burst.submit(entry("validation"), VALIDATION) for _ in range(3)]
    for team in steady * 4:
        team.submit(entry("validation"), VALIDATION)
        world.claim()
    assert {burst.report(id_)["state"] for id_ in waiting} == {"running"}


def test_a_workers_full_disk_uses_no_attempts_for_a_day(make_world, monkeypatch, set_time):
    world = make_world(max_attempts=1)
    team = world.team("a")
    submission = team.submit()
    monkeypatch.setattr(world.site.blobs, "fetched", lambda *_: Path("/dev/full").write_text("x"))
    attempt(world.site, world.claim(), threading.Event())
    assert (the_job(world).state, "No space left" in the_job(world).last_failure) == ("queued", True)
    set_time(utc_now() + timedelta(days=1))
    attempt(world.site, world.claim(), threading.Event())
    assert team.report(submission)["error"] == results.OUR_FAULT
    monkeypatch.undo()
    team.submit(method="Another")
    world.score_all()
    world.organizer.do("PATCH", TEST, closed=True)
    assert "failed on our side" in world.organizer.post(f"{TEST}/finalize").text
    world.organizer.do("POST", f"{TEST}/finalize", despite_failures=True)


def test_teams_take_turns_and_are_told_their_place(world):
    burst, other = world.team("a"), world.team("b")
    sent = [(burst, burst.submit()) for _ in range(3)] + [(other, other.submit())]
    assert [team.report(id_)["queue"] for team, id_ in sent] == [
        {"position": position, "has_worker": False} for position in (1, 3, 4, 2)
    ]
    assert [world.claim().job_id for _ in sent] == [1, 4, 2, 3]


def test_organizers_cancel_any_job_and_can_take_that_back(world):
    organizer, team, jobs = world.organizer, world.team("a"), f"{CHALLENGE}/jobs"
    running, queued = team.submit(), team.submit()
    claim = world.claim()
    assert results.record_check(world.site, claim, SubmissionInfo(method="Method"), [])
    for job_id in (1, 2):
        organizer.do("POST", f"{jobs}/{job_id}/cancel")
    assert not renew(world, claim)
    assert [team.report(id_)["error"] for id_ in (running, queued)] == [results.STOPPED] * 2
    assert (team.slots(), world.claim(), organizer.post(f"{jobs}/1/cancel").status_code) == (3, None, 409)
    assert "Cancelled: 2" in world.page_for(organizer, "/manage/pvps/jobs")

    organizer.do("POST", f"{jobs}/1/retry")
    assert organizer.post(f"{jobs}/1/retry").status_code == 409
    world.score_all()
    assert (team.report(running)["state"], team.slots()) == ("scored", 2)
    organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(1)))
    for job in organizer.do("GET", jobs)["jobs"]:
        if job["state"] == "queued":  # Its pictures, and its rescoring.
            organizer.do("POST", f"{jobs}/{job['id']}/cancel")
    assert organizer.do("GET", jobs)["counts"] == {"failed": 1, "running": 0, "queued": 0, "cancelled": 1}
    assert team.report(running)["metrics"]["wstq"] == 1


def test_a_job_that_is_tried_again_goes_behind_those_that_wait(world):
    world.team("a").submit()
    world.team("b").submit()
    world.score_all()
    world.organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(1)))
    slow = world.claim()
    with world.site.db.write() as session:
        results.record_time_out(world.site, session, leases.held_job(session, slow), "Too slow.")
    world.organizer.do("POST", f"{CHALLENGE}/jobs/{slow.job_id}/retry")
    assert [world.claim().job_id for _ in range(2)] == [slow.job_id + 1, slow.job_id]
