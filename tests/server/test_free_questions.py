"""On a hidden split, all that is free is decided before a label is read."""

import threading

import pytest

from roadboard_server.jobs import leases
from roadboard_server.submissions import results
from roadboard_worker.attempts import attempt
from roadboard_worker.process.runner import ChildFailed, ChildTimedOut
from tests.support.panoptic import shard
from tests.support.world import CHALLENGE, TEST, TRUTHS, VALIDATION, entry, url


def once_checked(monkeypatch, action):
    """Runs it in the worker, between the check and the scoring."""
    record_check = results.record_check

    def and_then(site, claim, *rest):
        assert record_check(site, claim, *rest)
        action(claim)
        return True

    monkeypatch.setattr(results, "record_check", and_then)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_file_is_refunded_without_the_labels(world):
    for records in world.site.blobs.path("truth").glob("*/labels.bin"):
        records.write_bytes(b"Any reading of these fails on our side.")
    team = world.team("a")
    files = {
        "no method name": entry(method=None),
        "account_name": entry(account="stranger@example.org"),
        "Missing frames": shard(TRUTHS["test"][:-1]),
    }
    sent = {words: team.submit(data) for words, data in files.items()}
    world.work()
    assert [words for words, id_ in sent.items() if words not in team.report(id_)["error"]] == []
    assert team.slots() == 3


def test_once_it_is_checked_its_team_cannot_free_the_slot_or_watch_the_scorer(world, monkeypatch):
    team, seen = world.team("a"), []
    mate = world.person("mate").join(team)
    submission = team.submit(entry(account="mate@example.org"))

    def meddle(claim):
        with world.site.db.write() as session:
            leases.renew(session, claim, 0.9, 60)
        report = team.report(submission)
        seen.append(
            (report["progress"], report["may_cancel"], team.post(f"{url(submission)}/cancel").status_code)
        )
        mate.do("POST", f"{CHALLENGE}/team/leave")

    once_checked(monkeypatch, meddle)
    world.work()
    assert seen == [(0.5, False, 409)]
    assert (team.report(submission)["state"], team.slots()) == ("scored", 2)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_public_split_is_read_once(world, monkeypatch):
    team = world.team("a")
    submission = team.submit(entry("validation"), VALIDATION)
    once_checked(monkeypatch, lambda claim: 1 / 0)
    world.work()
    assert team.report(submission)["state"] == "scored"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("error", "slots"), [(ChildFailed, 3), (ChildTimedOut, 2)])
def test_after_the_check_only_our_own_fault_frees_the_slot(make_world, monkeypatch, error, slots):
    world = make_world(max_attempts=1)
    team = world.team("a")
    submission = team.submit()

    def fail(claim):
        raise error("It went wrong.")

    with monkeypatch.context() as patch:
        once_checked(patch, fail)
        attempt(world.site, world.claim(), threading.Event())
    report = team.report(submission)
    assert (report["state"], team.slots(), report["uses_slot"]) == ("failed", slots, slots == 2)
    world.organizer.do("PATCH", TEST, closed=True)
    assert "failed on our side" in world.organizer.post(f"{TEST}/finalize").text
    world.organizer.do("POST", f"{CHALLENGE}/jobs/1/retry")
    world.score_all()
    assert (team.report(submission)["state"], team.slots()) == ("scored", 2)
