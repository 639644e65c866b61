"""The freeze, and the final ranking."""

import csv
import io
import time
from datetime import timedelta

from roadboard_server.times import utc_now
from tests.support.world import CHALLENGE, TEST, VALIDATION, entry, final, relabelled, url, zipped_truth

PAST = "2020-01-01T00:00:00Z"


def test_nothing_changes_for_outsiders_during_a_freeze(world):
    organizer, team, rival, cheat = world.organizer, world.team("a"), world.team("rival"), world.team("cheat")
    organizer.do("PATCH", TEST, no_quota=True)
    organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    edited, withdrawn, replaced = (team.submit(entry(mistakes=2), method=name) for name in "ABC")
    private, copied = team.submit(method="D", visibility="private"), cheat.submit()
    team.submit(entry("validation"), VALIDATION, method="C")
    world.score_all()
    in_flight = team.submit(method="E")
    organizer.do("POST", f"{TEST}/freeze")

    def outside_views():
        views = ["/", "/challenges/pvps", "/challenges/pvps/test", "/challenges/pvps/combined", CHALLENGE]
        views += [
            f"{base}{kind}"
            for base in (f"{TEST}/leaderboard", f"{CHALLENGE}/combined")
            for kind in ("", ".csv")
        ]
        for submission in (edited, withdrawn, replaced, private, copied, in_flight):
            views += [url(submission), f"/submissions/{submission}"]
        answers = [person.get(view) for person in (world.visitor, rival) for view in views]
        return [(answer.status_code, answer.text, answer.headers.get("ETag")) for answer in answers]

    before = outside_views()
    team.submit(method="C")
    world.score_all()
    team.do("PATCH", url(edited), method="Renamed", description="New", visibility="anonymous")
    team.do("PATCH", url(private), visibility="public")
    team.do("POST", f"{url(withdrawn)}/withdraw")
    organizer.do("POST", f"{cheat.team_url}/disqualify", reason="Copied")
    organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(1)))
    organizer.do("PATCH", TEST, rank_by="miou")
    organizer.do("PATCH", CHALLENGE, combined={"splits": {"validation": 1, "test": 3}, "rank_by": "waq"})
    world.score_all()
    assert outside_views() == before
    assert team.report(in_flight)["metrics"]
    assert rival.get(f"{TEST}/leaderboard?live=true").status_code == 403
    live = organizer.get(f"{TEST}/leaderboard?live=true").json()["entries"]
    organizer.do("POST", f"{TEST}/reveal")
    assert world.visitor.board() == live
    boards = (f"{TEST}/leaderboard", f"{CHALLENGE}/combined")
    assert [world.visitor.do("GET", board)["ranking_metric"] for board in boards] == ["miou", "waq"]
    assert {row["method"] for row in live} == {"Renamed", "C", "D", "E"}


def test_a_freeze_may_lie_ahead_and_never_behind(world):
    team = world.team("a")
    world.organizer.do("POST", f"{TEST}/freeze", at=(utc_now() + timedelta(days=1)).isoformat())
    team.submit(method="Before")
    world.score_all()
    assert world.visitor.get(f"{TEST}/leaderboard").json()["frozen_at"] is None
    world.organizer.do("POST", f"{TEST}/freeze", at=PAST)
    time.sleep(0.01)
    team.submit(method="After")
    world.score_all()
    assert [row["method"] for row in team.board()] == ["Before"]
    assert world.organizer.post(f"{TEST}/freeze").status_code == 409


def test_the_final_ranking_has_one_entry_per_team_and_changes_only_by_amendment(world):
    organizer = world.organizer
    chooser, default, secret = (
        world.team("chooser"),
        world.person("b").start_team("=Default"),
        world.team("secret"),
    )
    world.person("mate").join(chooser)
    chosen = chooser.submit(entry(mistakes=1), method="Chosen")
    chooser.submit(entry(mistakes=0), method="Latest")
    default.submit(entry(mistakes=0), method="Better")
    latest = default.submit(entry(mistakes=2), method="Latest", visibility="anonymous")
    default.submit(entry(mistakes=0), method="Private", visibility="private")
    hidden = secret.submit(visibility="private")
    chooser.do("PUT", f"{url(chosen)}/final")
    assert secret.request("PUT", f"{url(hidden)}/final").status_code == 409
    assert "has not closed" in organizer.post(f"{TEST}/finalize").text
    organizer.do("PATCH", TEST, closes_at=utc_now().isoformat())
    assert "waiting to be scored" in organizer.post(f"{TEST}/finalize").text
    organizer.do("POST", f"{TEST}/freeze")
    world.score_all()
    assert (final(world), "not final" in world.visitor.get("/challenges/pvps/test").text) == (None, True)

    organizer.do("POST", f"{TEST}/finalize", awards=["Winner"])
    organizer.do("POST", f"{CHALLENGE}/submissions/{latest}/award", award="Most daring")
    ranking = [(1, "Team chooser", "Chosen", "Winner"), (2, None, "Latest", "Most daring")]
    assert (final(world), "not final" in world.visitor.get("/challenges/pvps/test").text) == (ranking, False)
    refused = [
        chooser.post(f"{url(chosen)}/withdraw"),
        chooser.patch(url(chosen), method="Other"),
        chooser.patch(url(chosen), visibility="private"),
        chooser.upload(),
        organizer.post(f"{CHALLENGE}/submissions/{chosen}/disqualify", json={"reason": "Late"}),
        organizer.post(f"{chooser.team_url}/disqualify", json={"reason": "Late"}),
        organizer.patch(TEST, rank_by="miou"),
        organizer.patch(TEST, closes_at=None),
        organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(2))),
        organizer.post(f"{TEST}/finalize"),
    ]
    assert {response.status_code for response in refused} == {409}
    chooser.do("PATCH", url(chosen), link="https://example.org/paper")
    assert final(world) == ranking
    contacts = csv.DictReader(io.StringIO(organizer.get(f"{TEST}/contacts.csv").text))
    assert [(row["rank"], row["team"], row["email"]) for row in contacts] == [
        ("1", "Team chooser", "chooser@example.org"),
        ("1", "Team chooser", "mate@example.org"),
        ("2", "'=Default", "b@example.org"),
    ]
    assert "Default" not in world.visitor.get(f"{TEST}/final.csv").text
    assert "Most daring" in world.page_for(organizer, "/manage/pvps/splits/test")


def test_hiding_or_showing_after_closing_is_no_way_to_choose(world):
    hider, shower, cheat = world.team("hider"), world.team("shower"), world.team("cheat")
    earlier, hidden = hider.submit(method="Good"), hider.submit(entry(mistakes=2), method="Bad")
    shower.submit(entry(mistakes=2), method="Bad")
    shown = shower.submit(method="Good", visibility="private")
    cheat.submit(entry(mistakes=1), method="Honest")
    disqualified = cheat.submit(method="Copied")
    world.score_all()
    world.organizer.do("PATCH", TEST, closes_at=utc_now().isoformat())
    assert hider.request("PUT", f"{url(earlier)}/final").status_code == 409
    hider.do("POST", f"{url(hidden)}/withdraw")
    shower.do("PATCH", url(shown), visibility="public")
    world.organizer.do("POST", f"{CHALLENGE}/submissions/{disqualified}/disqualify", reason="Copied")
    world.organizer.do("POST", f"{TEST}/finalize")
    assert final(world) == [(1, "Team cheat", "Honest", None), (2, "Team shower", "Bad", None)]


def test_one_person_gets_one_final_place_and_no_one_joins_a_closed_challenge(world):
    person, outsider = world.team("a"), world.person("b")
    person.submit(method="Left behind")
    person.do("POST", f"{CHALLENGE}/team/leave")
    person.start_team("Tpyo").submit(entry(mistakes=1))
    world.score_all()
    person.do("POST", f"{CHALLENGE}/team/rename", name="Typo")
    link = person.do("POST", f"{CHALLENGE}/invitations")["link"]
    world.organizer.do("PATCH", TEST, closed=True)
    assert (
        outsider.post(f"{CHALLENGE}/members", json={"invitation": link, "accept_rules": True}).status_code
        == 409
    )
    world.organizer.do("POST", f"{TEST}/finalize")
    assert final(world) == [(1, "Typo", "Method", None)]


def test_an_anonymous_entry_and_a_named_one_never_replace_each_other(world):
    team = world.team("a")
    world.organizer.do("PATCH", TEST, no_quota=True)

    def rows():
        world.score_all()
        return {row["submission_id"]: row["team"] for row in world.visitor.board()}

    named = team.submit()
    assert rows() == {named: "Team a"}
    preview = team.do("POST", f"{TEST}/preview", details={"method": "Method", "visibility": "anonymous"})
    assert (preview["replaces"], preview["names_team"]) == (None, True)
    anonymous = team.submit(visibility="anonymous")
    assert rows() == {named: "Team a", anonymous: None}
    named = team.submit()
    assert rows() == {named: "Team a", anonymous: None}
    anonymous = team.submit(visibility="anonymous")
    assert rows() == {named: "Team a", anonymous: None}
