import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from roadboard_server.organizing import team_overviews
from roadboard_server.teams import rosters
from roadboard_server.times import utc_now
from roadboard_web.pages import organizing_teams
from tests.support.world import CHALLENGE, TEST, VALIDATION, entry


def create(person, name, **extra):
    return person.post(f"{CHALLENGE}/teams", json={"name": name, "accept_rules": True} | extra).status_code


def join(person, code, accept_rules=True):
    return person.post(
        f"{CHALLENGE}/members", json={"invitation": code, "accept_rules": accept_rules}
    ).status_code


def test_names_and_rules(world):
    world.person("a").start_team("Café Racers")
    person = world.person("b")
    assert create(person, "Fine", accept_rules=False) == 422
    assert create(person, " CAFE\u0301   racers\u200b") == 409
    for name in ("", " \u200b", "x" * 121, "a\0", "\u202eab", "b@example.org"):
        assert create(person, name) == 422, name
    assert create(person, "道路 @ 2026") == 201


def test_one_person_gets_one_team_however_fast_they_click(world):
    person = world.person("a")
    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(lambda n: create(person, f"Team {n}"), range(6))) == [201] + [409] * 5


@pytest.mark.parametrize("expired", [False, True])
def test_an_invitation_works_once_and_expires(world, monkeypatch, expired):
    if expired:
        monkeypatch.setattr(rosters, "INVITATION_LIFE", -rosters.INVITATION_LIFE)
    code = world.team("a").post(f"{CHALLENGE}/invitations").json()["invitation"]
    person = world.person("b")
    assert join(person, code, accept_rules=False) == (404 if expired else 422)
    assert join(person, code) == (404 if expired else 201)
    assert join(world.person("c"), code) == 404


def test_a_full_team_takes_no_one_however_many_are_invited(world):
    world.organizer.do("PATCH", CHALLENGE, team_size=2)
    team = world.team("a")
    invited = [(world.person(name), team.do("POST", f"{CHALLENGE}/invitations")["link"]) for name in "bcde"]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda pair: join(*pair), invited)) == [201, 409, 409, 409]


def test_leaving_ends_access_and_open_invitations_and_frees_an_unused_name(world):
    founder = world.team("a")
    leaver = world.person("b").join(founder)
    way_back = leaver.do("POST", f"{CHALLENGE}/invitations")["invitation"]
    submission = leaver.submit(entry(account=leaver.email), visibility="private")
    leaver.do("POST", f"{CHALLENGE}/team/leave")
    world.score_all()
    assert (founder.report(submission)["state"], leaver.report(submission)["status"]) == ("scored", 404)
    assert join(leaver, way_back) == 404
    leaver.start_team("Unused").do("POST", f"{CHALLENGE}/team/leave")
    founder.do("POST", f"{CHALLENGE}/team/leave")
    assert (create(leaver, "Team a"), create(leaver, "Unused")) == (409, 201)


def test_every_member_accepts_changed_rules_unless_the_edit_is_minor(world):
    team = world.team("a")
    mate = world.person("b").join(team)
    world.organizer.do("PATCH", CHALLENGE, rules="Be  fair\r\n")
    world.organizer.do("PATCH", CHALLENGE, rules="Be fair.", minor_edit=True)
    team.submit()
    world.organizer.do("PATCH", CHALLENGE, rules="No extra data.")
    accept = f"{CHALLENGE}/team/accept-rules"
    assert team.post(accept, json={"accept_rules": True, "rules_version": 2}).status_code == 409
    team.do("POST", accept, accept_rules=True, rules_version=3)
    assert team.upload().json()["detail"].endswith(": b@example.org.")
    assert [member["rules_version"] for member in team.do("GET", f"{CHALLENGE}/team")["members"]] == [3, 1]
    assert "Be fair" in world.visitor.get("/rules/pvps/1").text
    mate.do("POST", accept, accept_rules=True)
    team.submit()


def test_approval_is_for_teams_that_form_while_it_is_asked_for(world):
    early = world.team("early")
    world.organizer.do("PATCH", CHALLENGE, approve_teams=True)
    late = world.team("late")
    assert (early.upload().status_code, late.upload().status_code) == (202, 403)
    world.organizer.do("POST", f"{late.team_url}/approve")
    late.submit()


def test_rosters_lock_at_the_last_closing(world, set_time):
    team, outsider = world.team("a"), world.person("b")
    link = team.do("POST", f"{CHALLENGE}/invitations")["link"]
    now = utc_now()
    for split, days in ((VALIDATION, 1), (TEST, 2)):
        world.organizer.do("PATCH", split, closes_at=(now + timedelta(days=days)).isoformat())
    set_time(now + timedelta(days=2))
    mate = world.person("c").join(team)
    set_time(now + timedelta(days=2, seconds=1))
    left = mate.post(f"{CHALLENGE}/team/leave").status_code
    assert (join(outsider, link), create(outsider, "New"), left) == (409, 409, 409)
    world.organizer.do("POST", f"{team.team_url}/remove-member", email=mate.email)
    world.organizer.do("PATCH", VALIDATION, closes_at=None)
    assert (join(outsider, link), create(outsider, "New")) == (404, 201)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_who_may_remove_a_member_and_that_it_frees_no_quota(world):
    def remove(person, other, **params):
        return person.post(f"{CHALLENGE}/team/remove-member", json={"email": other.email}, params=params)

    founder, second = world.team("a"), world.team("b")
    second.submit()
    second.do("POST", f"{CHALLENGE}/team/leave")
    second.join(founder)
    third = world.person("c").join(founder)
    assert [remove(third, other).status_code for other in (founder, third, world.organizer)] == [
        403,
        422,
        404,
    ]
    assert "loses a member" in remove(founder, second, dry_run=True).text
    assert remove(founder, second).status_code == 204
    assert (founder.slots(), second.slots()) == (2, 2)
    world.organizer.do("PATCH", CHALLENGE, rules="No extra data.")
    assert remove(third, founder).status_code == 403
    third.do("POST", f"{CHALLENGE}/team/accept-rules", accept_rules=True)
    assert "Remove a@example.org from" in world.page_for(third, "/teams/pvps")
    assert remove(third, founder).status_code == 204
    third.submit()
    notice = "c@example.org removed a@example.org"
    assert notice in founder.get(f"{CHALLENGE}/team").text
    assert notice in world.page_for(third, "/teams/pvps")
    assert notice in world.page_for(founder, "/teams/pvps")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_rejected_team_is_dissolved_and_told_why(world):
    early = world.team("early")
    world.organizer.do("PATCH", CHALLENGE, approve_teams=True)
    late = world.team("late")
    team = late.team_url
    assert world.organizer.post(f"{early.team_url}/reject").status_code == 409
    world.organizer.do("POST", f"{team}/reject", reason="Name your lab")
    assert "Name your lab" in late.get(f"{CHALLENGE}/team").text
    assert [world.organizer.post(f"{team}/{end}").status_code for end in ("approve", "reject")] == [409, 409]
    assert create(late, "Team late") == 201


def test_only_an_unused_extra_slot_is_taken_back(world):
    organizer, team = world.organizer, world.team("a")
    organizer.do("PATCH", TEST, quota={"submissions": 1, "days": 30})
    team.submit()
    for _ in range(2):
        organizer.do("POST", f"{team.team_url}/slots", split="test")
    team.submit()
    team.do("POST", f"/api/v1/submissions/{team.submit()}/cancel")
    answers = [organizer.post(f"{team.team_url}/revoke-slot", json={"split": "test"}) for _ in range(2)]
    assert ([each.status_code for each in answers], team.slots()) == ([204, 409], 0)


def test_organizers_page_through_the_teams_and_search_them(world, monkeypatch):
    for module in (team_overviews, organizing_teams):
        monkeypatch.setattr(module, "TEAMS_PER_PAGE", 2)
    for person, name in (("x", "Ants"), ("y", "Bees"), ("z", "Émus")):
        world.person(person).start_team(name)
    for query, wanted in (
        ("page=2", ["Émus"]),
        ("q=EMU", ["Émus"]),
        ("q=y@+be", ["Bees"]),
        ("team=1", ["Ants"]),
    ):
        found = world.organizer.do("GET", f"{CHALLENGE}/teams?{query}")["teams"]
        page = world.page_for(world.organizer, f"/manage/pvps/teams?{query}")
        assert [team["name"] for team in found] == re.findall(r"<h2><bdi>(.*?)<", page) == wanted
    assert len(world.organizer.do("GET", f"{CHALLENGE}/teams")["teams"]) == 3
