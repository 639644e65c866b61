"""Which entry counts: dates that move, choices that wait, and clocks that step back."""

import hashlib
from datetime import UTC, datetime, timedelta

import pytest

from roadboard_server.times import utc_now
from tests.support.tus import begin, send
from tests.support.world import CHALLENGE, TEST, entry, final, url

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def minutes(count):
    return NOON + timedelta(minutes=count)


def final_method(team):
    history = team.do("GET", f"{TEST}/submissions")["submissions"]
    return next((each["method"] for each in history if each["is_final_entry"]), None)


def test_an_entry_after_a_closing_that_was_moved_does_not_count(world, set_time):
    organizer, early, late = world.organizer, world.team("early"), world.team("late")
    set_time(NOON)
    in_time = early.submit(entry(mistakes=2))
    set_time(minutes(2))
    replacing, _ = early.submit(entry(mistakes=1)), late.submit()
    world.score_all()
    early.do("PUT", f"{url(replacing)}/final")
    organizer.do("PATCH", TEST, closes_at=minutes(1).isoformat())
    assert [row["submission_id"] for row in early.board()] == [in_time]
    assert "closed at 2026-01-01 12:01:00" in early.report(replacing)["late_for"]
    assert "after the deadline" in world.page_for(early, f"/submissions/{replacing}")
    assert "late submissions: 2" in organizer.do("GET", f"{CHALLENGE}/audit")["events"][0]["detail"]

    organizer.do("PATCH", TEST, closes_at=minutes(3).isoformat())
    assert (len(early.board()), early.report(replacing)["is_final_entry"]) == (2, True)
    organizer.do("PATCH", TEST, closes_at=minutes(1).isoformat())
    organizer.do("POST", f"{TEST}/finalize", awards=["Winner"])
    assert final(world) == [(1, "Team early", "Method", "Winner")]
    assert early.report(in_time)["is_final_entry"]


def test_a_shortened_grace_period_applies_to_entries_that_used_it(world, set_time):
    team, data = world.team("a"), entry()
    world.organizer.do("PATCH", TEST, closes_at=NOON.isoformat(), grace_minutes=10)
    set_time(minutes(-1))
    upload = begin(team, len(data), sha256=hashlib.sha256(data).hexdigest())
    set_time(minutes(5))
    send(team, upload, 0, data)
    world.score_all()
    counted = []
    for closing, grace in ((0, 5), (0, 4), (-2, 10), (-1, 10)):
        world.organizer.do("PATCH", TEST, closes_at=minutes(closing).isoformat(), grace_minutes=grace)
        counted.append((len(team.board()), final_method(team)))
    assert counted == [(1, "Method"), (0, None), (0, None), (1, "Method")]


def test_a_choice_after_a_closing_that_was_moved_does_not_count(world, set_time):
    team = world.team("a")
    set_time(NOON)
    first, second, _ = (team.submit(method=name) for name in ("First", "Second", "Third"))
    world.score_all()
    team.do("PUT", f"{url(first)}/final")
    set_time(minutes(2))
    team.do("PUT", f"{url(second)}/final")
    world.organizer.do("PATCH", TEST, closes_at=minutes(1).isoformat())
    assert final_method(team) == "First"


@pytest.mark.parametrize("ending", ["invalid", "cancelled", "taken back", "made private", "scored"])
def test_a_choice_holds_until_the_next_has_scores(world, ending):
    team = world.team("a")
    chosen, _ = team.submit(method="Chosen"), team.submit(method="Latest")
    world.score_all()
    team.do("PUT", f"{url(chosen)}/final")
    waiting = team.submit(b"junk" if ending == "invalid" else None, method="Waiting")
    team.do("PUT", f"{url(waiting)}/final")
    assert final_method(team) == "Chosen"
    match ending:
        case "cancelled":
            team.do("POST", f"{url(waiting)}/cancel")
        case "taken back":
            team.do("DELETE", f"{url(waiting)}/final")
        case "made private":
            team.do("PATCH", url(waiting), visibility="private")
    world.score_all()
    is_scored = ending == "scored"
    assert final_method(team) == ("Waiting" if is_scored else "Chosen")
    assert [team.report(id_)["is_chosen"] for id_ in (chosen, waiting)] == [not is_scored, is_scored]


def test_of_several_waiting_choices_the_last_that_scores_counts(world):
    team = world.team("a")
    first, second, failing = (
        team.submit(data, method=name) for name, data in zip("ABC", (None, None, b"junk"), strict=True)
    )
    for submission in (second, first, failing):
        team.do("PUT", f"{url(submission)}/final")
    world.score_all()
    assert final_method(team) == "A"
    team.do("DELETE", f"{url(first)}/final")
    assert final_method(team) == "B"
    assert not team.report(second)["is_chosen"]


def test_the_later_arrival_is_the_latest_although_the_clock_stepped_back(world, set_time):
    team, data = world.team("a"), entry(mistakes=1)
    first = team.submit()
    set_time(utc_now() - timedelta(hours=1))
    second = send(team, begin(team, len(data)), 0, data).headers["Roadboard-Submission"]
    set_time(utc_now() - timedelta(hours=1))
    third = team.submit(entry(mistakes=2))
    world.score_all()
    assert [row["submission_id"] for row in team.board()] == [third]
    assert [each["id"] for each in team.do("GET", f"{TEST}/submissions")["submissions"]] == [
        third,
        second,
        first,
    ]
    assert team.report(third)["is_final_entry"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)  # PostgreSQL has a clock of its own.
def test_a_freeze_holds_although_the_clock_steps_back(world, set_time):
    team = world.team("a")
    team.submit(method="Before")
    world.score_all()
    set_time(utc_now() - timedelta(hours=1))
    world.organizer.do("POST", f"{TEST}/freeze")
    set_time(utc_now() - timedelta(hours=1))
    team.submit(method="After")
    world.score_all()
    assert [row["method"] for row in team.board()] == ["Before"]


def test_a_team_that_could_see_the_labels_is_listed_but_never_ranked(world):
    organizer, honest = world.organizer, world.team("honest")
    organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    organizer.start_team("Insiders")
    for team, mistakes in ((organizer, 0), (honest, 1)):
        team.submit(entry("validation", mistakes), f"{CHALLENGE}/splits/validation")
    inside, _ = organizer.submit(), honest.submit(entry(mistakes=1))
    anonymous = organizer.submit(visibility="anonymous")
    world.score_all()
    assert world.visitor.get(url(anonymous)).status_code == 404
    board = world.visitor.do("GET", f"{TEST}/leaderboard")
    assert [(row["rank"], row["team"]) for row in board["entries"]] == [
        (1, "Team honest"),
        (None, "Insiders"),
    ]
    assert board["best"]["wstq"] < 1
    for view in (f"{TEST}/leaderboard.csv", "/challenges/pvps/test", url(inside), f"/submissions/{inside}"):
        assert "could see the hidden ground truth" in world.visitor.get(view).text
    assert [row["team"] for row in world.visitor.do("GET", f"{CHALLENGE}/combined")["entries"]] == [
        "Team honest"
    ]
    assert world.visitor.board(f"{CHALLENGE}/splits/validation")[0]["team"] == "Insiders"
    organizer.do("PATCH", TEST, closed=True, labels="public", reveal_labels=True)
    organizer.do("POST", f"{TEST}/finalize")
    assert final(world) == [(1, "Team honest", "Method", None)]


def test_hiding_or_showing_after_a_closing_that_was_moved_is_no_way_to_choose(world, set_time):
    shower, hider = world.team("shower"), world.team("hider")
    set_time(NOON)
    shower.submit(method="Public")
    shown = shower.submit(method="Private", visibility="private")
    _, hidden = hider.submit(method="Earlier"), hider.submit(method="Latest")
    world.score_all()
    set_time(minutes(2))
    shower.do("PATCH", url(shown), visibility="public")
    hider.do("POST", f"{url(hidden)}/withdraw")
    finals = []
    for closing in (1, 600, 1):
        world.organizer.do("PATCH", TEST, closes_at=minutes(closing).isoformat())
        finals.append((final_method(shower), final_method(hider)))
    assert finals == [("Public", None), ("Private", "Earlier"), ("Public", None)]


def test_a_choice_holds_if_the_next_is_scored_after_closing_and_cannot_count(world):
    team = world.team("a")
    chosen, _ = team.submit(method="Chosen"), team.submit(method="Latest")
    world.score_all()
    waiting = team.submit(method="Waiting")
    for submission in (chosen, waiting):
        team.do("PUT", f"{url(submission)}/final")
    team.do("PATCH", url(waiting), visibility="private")
    world.organizer.do("PATCH", TEST, closes_at=utc_now().isoformat())
    world.score_all()
    assert final_method(team) == "Chosen"
