"""Real processes die, and every accepted submission still ends once, with the right number of slots used."""

import json
import os
import signal
from contextlib import closing, suppress

import psutil
import pytest
import redis

from roadboard_server.submissions.results import OUR_FAULT
from tests.support.clusters import own_cluster
from tests.support.processes import Installation, descendants, final_report, has_ended, kill_family
from tests.support.services import small_disk, wait_until
from tests.support.tus import begin, head, send
from tests.support.world import CHALLENGE, TEST, entry
from tests.system.conftest import QUICK_RECOVERY
from tests.system.test_end_to_end import start_upload


def scoring_child_of(process):
    return wait_until(lambda: descendants(process, "score_child"))[0]


def assert_scored_once(team, submission):
    assert final_report(team, submission)["state"] == "scored"
    assert [row["submission_id"] for row in team.board() if row["is_own"]] == [submission]
    assert team.slots() == 2


def new_team(installation, name):
    return installation.person(f"{name}@example.org").start_team(name)


def test_faults_of_a_clusters_parts(tmp_path, challenge_file):
    with own_cluster(tmp_path, log_format="json", max_attempts=2, **QUICK_RECOVERY) as cluster:
        cluster.apply(challenge_file)
        cluster.slow_down_jobs()
        server = cluster.serve()
        flushed, down, restarted, stranded, turned_away = (new_team(cluster, name) for name in "abcde")

        submission = flushed.submit(entry(extra=[(99, bytes(10 << 20))] * 2))
        redis.Redis.from_url(cluster.env["ROADBOARD_BROKER_URL"]).flushall()
        worker = cluster.worker()
        assert_scored_once(flushed, submission)
        assert len(list(tmp_path.glob("worker-*/spool/cache/truth/*/labels.bin"))) == 1
        assert not any(name.startswith("AWS_") for name in scoring_environment(worker, flushed))
        lines = [json.loads(line) for line in cluster.logs[worker].read_text().splitlines()]
        assert [line["message"] for line in lines if line.get("submission_id") == submission] == [
            "Scoring",
            "Scored",
        ]

        cluster.redis.close()
        submission = down.submit()
        cluster.redis.start()
        assert_scored_once(down, submission)

        submission = restarted.submit()
        child = scoring_child_of(worker)
        cluster.postgres.crash()
        assert [restarted.get(url).status_code for url in ("/healthz", "/", f"{TEST}/quota")] == [503] * 3
        wait_until(lambda: has_ended(child))
        cluster.postgres.start("-F")
        assert_scored_once(restarted, submission)

        submission = stranded.submit()
        child = scoring_child_of(worker)
        child.suspend()
        cluster.s3.close()
        child.resume()
        upload = begin(turned_away, len(entry()))
        statuses = (turned_away.upload().status_code, send(turned_away, upload, 0, entry()).status_code)
        assert (statuses, turned_away.slots()) == ((503, 503), 3)
        wait_until(lambda: cluster.logs[worker].read_text().count("s3://bucket/site cannot be used") > 2)
        cluster.s3.start()
        assert_scored_once(stranded, submission)
        assert_scored_once(turned_away, head(turned_away, upload).headers["Roadboard-Submission"])
        assert (server.poll(), worker.poll()) == (None, None)


def scoring_environment(worker, team):
    submission = team.submit(b"junk")
    names = scoring_child_of(worker).environ()
    assert final_report(team, submission)["state"] == "failed"
    return names


def test_workers_that_are_stopped_killed_or_paused(installation, challenge_file):
    installation.apply(challenge_file)
    installation.slow_down_jobs()
    installation.env["ROADBOARD_MAX_ATTEMPTS"] = "4"
    installation.serve("--no-worker")
    team = new_team(installation, "a")
    worker = installation.worker()
    submission = team.submit()
    child = scoring_child_of(worker)
    child.suspend()
    worker.terminate()
    assert (worker.wait(30), has_ended(child), team.report(submission)["state"]) == (0, True, "queued")

    worker = installation.worker()
    child = scoring_child_of(worker)
    child.kill()
    wait_until(lambda: has_ended(child))
    orphan = scoring_child_of(worker)
    worker.kill()
    wait_until(lambda: has_ended(orphan))

    sleeper = installation.worker()
    child = scoring_child_of(sleeper)
    with installation.world() as world, world.site.db.write():  # On SQLite, not while it holds the lock.
        sleeper.send_signal(signal.SIGSTOP)
    installation.worker()
    assert_scored_once(team, submission)
    sleeper.send_signal(signal.SIGCONT)
    wait_until(lambda: not psutil.pid_exists(child.pid))
    sleeper.terminate()
    assert sleeper.wait(30) == 0
    assert_scored_once(team, submission)
    assert [path.name for path in installation.folder.rglob("*.npz")] == ["1-5.npz"]


def test_a_file_that_kills_its_scorer_every_time(one_machine, challenge_file):
    one_machine.apply(challenge_file)
    one_machine.slow_down_jobs()
    server = one_machine.serve()
    organizer, team = one_machine.person("host@example.org", is_organizer=True), new_team(one_machine, "a")
    wait_until(lambda: descendants(server, "worker"))[0].kill()
    submission = team.submit()

    def kill_its_scorer():
        for child in descendants(server, "score_child"):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        return team.report(submission)["state"] == "failed"

    wait_until(kill_its_scorer)
    assert (team.report(submission)["error"], team.slots()) == (OUR_FAULT, 3)
    work = organizer.do("GET", f"{CHALLENGE}/jobs")
    [job] = work["jobs"]
    assert (job["failures"], "status -9" in job["last_failure"], bool(work["workers"])) == (3, True, True)
    organizer.do("PATCH", TEST, closed=True)
    organizer.do("POST", f"{CHALLENGE}/jobs/{job['id']}/retry")
    assert_scored_once(team, submission)


def test_the_one_machine_site_is_stopped_and_killed(one_machine, challenge_file):
    one_machine.env["ROADBOARD_PROCESSES"] = "2"
    one_machine.apply(challenge_file)
    one_machine.slow_down_jobs()
    server = one_machine.serve()
    team = new_team(one_machine, "a")
    submission = team.submit()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        scoring_child_of(server).suspend()
        family = descendants(server)
        server.send_signal(ending)
        assert server.wait(30) == (-ending if ending == signal.SIGKILL else 0)
        wait_until(lambda family=family: all(map(has_ended, family)))
        assert "Traceback" not in one_machine.logs[server].read_text()
        server = one_machine.serve()

    with start_upload(one_machine, team, 10 << 20) as upload:
        upload.sendall(bytes(2 << 20))
        wait_until(lambda: any((one_machine.data_dir / "blobs/staging").iterdir()))
        scoring_child_of(server)
        kill_family(server)
    one_machine.serve()
    assert_scored_once(team, submission)
    assert len(team.do("GET", f"{TEST}/submissions")["submissions"]) == 1


@pytest.mark.parametrize("reserve", ["4MiB", "0"])
def test_a_full_disk(tmp_path, challenge_file, reserve):
    with (
        small_disk(tmp_path / "disk", "16m") as disk,
        closing(Installation(tmp_path, data_dir=disk, disk_reserve=reserve, **QUICK_RECOVERY)) as site,
    ):
        site.apply(challenge_file)
        site.slow_down_jobs()
        server = site.serve("--no-worker")
        waiting, turned_away = new_team(site, "a"), new_team(site, "b")
        submission, data = waiting.submit(), entry(extra=[(99, bytes(5 << 20))])
        assert turned_away.upload(bytes(17 << 20)).status_code == 507
        upload = begin(turned_away, len(data))
        worker = site.worker() if reserve == "0" else None
        child = worker and scoring_child_of(worker)
        free = os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(free + 4096 if child else free - (6 << 20)))
        assert send(turned_away, upload, 0, data).status_code == 507
        assert site.visitor.get("/challenges/pvps/test").status_code == 200
        wait_until(lambda: not child or has_ended(child))

        (disk / "filler").unlink()
        offset = int(head(turned_away, upload).headers["Upload-Offset"])
        resumed = send(turned_away, upload, offset, data[offset:]).headers["Roadboard-Submission"]
        worker = worker or site.worker()
        assert_scored_once(waiting, submission)
        assert_scored_once(turned_away, resumed)
        assert (server.poll(), worker.poll()) == (None, None)
