"""Becoming an organizer, and what that means for one's team."""

from datetime import timedelta

import pytest

from roadboard_server.challenges.audit import SystemActor
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.errors import Conflict
from roadboard_server.organizing import co_organizers, moderation
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.organizing.transactions import organizer_write
from roadboard_server.times import utc_now
from tests.support.world import (
    CHALLENGE,
    CHALLENGE_FILE,
    PASSWORD,
    TEST,
    TRUTHS,
    write_challenge,
    zipped_truth,
)

ANSWER, ALLOW = f"{CHALLENGE}/organizer-invitation", f"{CHALLENGE}/team/allow-organizers"


def invite(world, person, by=None):
    (by or world.organizer).do("POST", f"{CHALLENGE}/organizers", email=person.email)
    return person


def accept(person, **body):
    return person.post(f"{ANSWER}/accept", json=body).status_code


def remove(world, person):
    world.organizer.do("POST", f"{CHALLENGE}/organizers/remove", email=person.email)


def has_labels(person):
    return person.get(f"{TEST}/truth").is_success


def marked(world):
    teams = world.organizer.do("GET", f"{CHALLENGE}/teams")["teams"]
    return [team["name"] for team in teams if team["saw_labels_at"]]


def board_versions(world):
    with world.site.db.read() as session:
        return [split.board_version for split in get_challenge(session, "pvps").splits]


def test_an_invitation_gives_nothing_until_it_is_accepted(world):
    person = invite(world, world.person("a"))
    [received] = person.do("GET", "/api/v1/account/organizer-invitations")["invitations"]
    assert (received["challenge"], received["invited_by"]) == ("pvps", world.organizer.email)
    assert world.organizer.do("GET", f"{CHALLENGE}/organizers")["invited"] == [person.email]
    assert "Revoke the invitation" in world.page_for(world.organizer, "/manage/pvps/people")
    assert (has_labels(person), accept(world.person("uninvited"))) == (False, 404)
    assert (accept(person), has_labels(person), accept(person)) == (204, True, 404)
    assert world.organizer.do("GET", f"{CHALLENGE}/organizers") == {
        "organizers": [person.email, world.organizer.email],
        "invited": [],
    }


def test_an_invitation_ends_when_declined_revoked_or_expired_and_with_its_sender(world, set_time):
    team, colleague = world.team("a"), invite(world, world.person("colleague"))
    invite(world, team).do("POST", f"{ANSWER}/decline")
    assert accept(team, accept_unranked=True) == 404
    remove(world, invite(world, team))
    assert accept(team, accept_unranked=True) == 404
    accept(colleague)
    invite(world, team, by=colleague)
    remove(world, colleague)
    assert accept(team, accept_unranked=True) == 404
    invite(world, team)
    set_time(utc_now() + timedelta(days=7))
    assert (accept(team, accept_unranked=True), marked(world)) == (404, [])


def test_a_member_becomes_an_organizer_only_if_the_whole_team_accepts_the_mark(world):
    founder = world.team("a")
    mate, before = invite(world, world.person("b").join(founder)), board_versions(world)
    assert "loses its rank" in world.page_for(mate, "/account")
    refusal = mate.post(f"{ANSWER}/accept", json={"accept_unranked": True})
    assert "Still to agree: a@example.org" in refusal.text
    founder.do("PUT", ALLOW)
    founder.do("DELETE", ALLOW)
    assert accept(mate, accept_unranked=True) == 409
    founder.do("PUT", ALLOW)
    assert (accept(mate), has_labels(mate), marked(world)) == (409, False, [])
    assert (accept(mate, accept_unranked=True), marked(world)) == (204, ["Team a"])
    assert board_versions(world) == [version + 1 for version in before]

    remove(world, mate)
    mate.do("POST", f"{CHALLENGE}/team/leave")
    assert "Your team is not ranked" in world.page_for(founder, "/teams/pvps")
    assert "unranked" in world.page_for(world.organizer, "/manage/pvps/teams")
    founder.submit()


@pytest.mark.parametrize("has_stepped_down", [False, True])
def test_an_organizer_marks_the_team_that_they_start_and_joins_only_a_willing_one(world, has_stepped_down):
    founder = world.team("a")
    mate, person = world.person("b").join(founder), invite(world, world.person("c").join(founder))
    person.do("POST", f"{CHALLENGE}/team/leave")
    assert accept(person) == 204
    [stay] = world.organizer.do("GET", f"{CHALLENGE}/overlaps")["organizers"]
    assert (stay["team"], stay["email"]) == ("Team a", person.email)
    assert f"became organizers: {person.email}" in world.page_for(world.organizer, "/manage/pvps/teams")
    if has_stepped_down:
        remove(world, person)
    secret = founder.do("POST", f"{CHALLENGE}/invitations")["invitation"]
    founder.do("PUT", ALLOW)
    body = {"invitation": secret, "accept_rules": True}
    assert (person.post(f"{CHALLENGE}/members", json=body).status_code, marked(world)) == (409, [])
    mate.do("PUT", ALLOW)
    assert "this team becomes unranked" in world.page_for(person, f"/join/{secret}")
    assert person.do("POST", f"{CHALLENGE}/members", **body)["saw_labels_at"]

    person.do("POST", f"{CHALLENGE}/team/leave")
    assert "is not ranked" in world.page_for(person, "/teams/pvps")
    secret = person.start_team("Team c").do("POST", f"{CHALLENGE}/invitations")["invitation"]
    assert marked(world) == ["Team a", "Team c"]
    assert "This team is not ranked" in world.page_for(world.person("d"), f"/join/{secret}")


def test_the_host_needs_no_consent_and_can_undo_a_slip(world, tmp_path):
    team, organizers = world.team("a"), f'organizers = ["{world.organizer.email}", "a@example.org"]\n'
    apply_challenge(world.site, write_challenge(tmp_path, organizers + CHALLENGE_FILE))
    assert (has_labels(team), marked(world)) == (True, ["Team a"])
    with (
        pytest.raises(Conflict, match="can still see"),
        organizer_write(world.site, SystemActor.HOST, "pvps") as context,
    ):
        moderation.clear_mark(context, context.team("Team a"), "A typo")
    remove(world, team)
    before = board_versions(world)
    with organizer_write(world.site, SystemActor.HOST, "pvps") as context:
        moderation.clear_mark(context, context.team("Team a"), "A typo")
    assert accept(invite(world, world.person("b"))) == 204
    assert (marked(world), board_versions(world)) == ([], [version + 1 for version in before])


def test_the_organizers_of_another_challenge_count_only_if_it_has_the_same_hidden_labels(world):
    assert world.organizer
    other, member = world.person("other", is_organizer=True), world.team("a")
    other.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    other.start_team("Before").do("POST", f"{CHALLENGE}/invitations")
    assert marked(world) == []
    url = "/api/v1/challenges/other"
    assert other.request("PUT", f"{url}/splits/test/truth", content=zipped_truth(TRUTHS["test"])).is_success
    other.do("POST", f"{url}/organizers", email=member.email)
    assert member.post(f"{url}/organizer-invitation/accept").status_code == 409
    with organizer_write(world.site, SystemActor.HOST, "other") as context:
        co_organizers.add_organizer(context, member.email)
    assert marked(world) == ["Before", "Team a"]


def test_no_reset_link_accepts_an_invitation_or_outlives_its_organizer(world):
    team, colleague = world.team("a"), invite(world, world.person("colleague"))
    accept(colleague)

    def link():
        return colleague.post(f"{CHALLENGE}/accounts/reset-link", json={"email": team.email})

    def use(made):
        body = {"link": made.json()["link"], "password": PASSWORD}
        return world.visitor.post("/api/v1/passwords", json=body).status_code

    earlier = link()
    invite(world, team)
    assert (use(earlier), link().status_code) == (404, 403)
    remove(world, team)
    later = link()
    remove(world, colleague)
    assert use(later) == 404
