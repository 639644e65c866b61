import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from tests.support.world import CHALLENGE, TEST, VALIDATION, entry

# The window spans a change of the clocks in most zones that have one.
START = datetime(2026, 3, 7, 12, 0, 0, tzinfo=UTC)
SERIALS = itertools.count()
MONTH, SECOND = timedelta(hours=30 * 24), timedelta(seconds=1)


def test_the_window_rolls_to_the_second(world, set_time):
    team = world.team("a")
    for day in range(3):
        set_time(START + timedelta(days=day))
        assert team.get(f"{TEST}/quota").json()["next_slot_at"] is None
        team.submit()

    set_time(START + MONTH - SECOND)
    refusal = team.upload()
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    assert refusal.headers["Content-Type"] == "application/problem+json"
    assert "2026-04-06 12:00:00 UTC" in refusal.json()["detail"]
    quota = team.get(f"{TEST}/quota").json()
    assert (quota["remaining"], quota["next_slot_at"]) == (0, "2026-04-06T12:00:00Z")

    set_time(START + MONTH)
    assert team.slots() == 1
    team.submit()
    assert team.upload().headers["Retry-After"] == str(24 * 3600)


def test_the_time_shown_for_the_next_slot_is_never_early(world, set_time):
    team = world.team("a")
    set_time(START + SECOND / 4)
    for _ in range(3):
        team.submit()
    set_time(datetime.fromisoformat(team.get(f"{TEST}/quota").json()["next_slot_at"]))
    assert team.slots() == 3


def test_what_counts(world):
    team = world.team("a")
    scored = team.submit(visibility="private")
    world.score_all()
    team.post(f"/api/v1/submissions/{scored}/withdraw")
    assert team.slots() == 2

    running, queued = team.submit(entry(account="other@example.org")), team.submit()
    claim = world.claim()
    assert [team.report(id_)["state"] for id_ in (running, queued)] == ["running", "queued"]
    assert team.slots() == 0
    world.finish(claim)
    assert (team.report(running)["state"], team.slots()) == ("failed", 1)
    team.post(f"/api/v1/submissions/{queued}/cancel")
    assert team.slots() == 2


def test_teams_and_splits_are_apart_and_a_public_split_has_no_quota(world):
    team = world.team("a")
    for _ in range(4):
        team.submit(entry("validation"), VALIDATION)
    quota = team.get(f"{VALIDATION}/quota").json()
    assert (quota["remaining"], quota["next_slot_at"], team.slots()) == (None, None, 3)
    team.submit()
    assert (team.slots(), world.team("b").slots()) == (2, 3)


def test_charges_follow_people_and_also_stay_with_the_team(world):
    founder = world.team("a")
    mover = world.person("mover").join(founder)
    founder.submit()
    founder.submit()
    latecomer = world.person("latecomer").join(founder)
    for person in (founder, mover):
        person.do("POST", f"{CHALLENGE}/team/leave")
    other = world.team("b")
    other.submit()
    assert (latecomer.slots(), mover.slots(), other.slots()) == (1, 1, 2)
    mover.join(other)
    assert other.slots() == 0
    founder.join(latecomer)
    assert latecomer.slots() == 1
    seen_by_organizer = world.organizer.do("GET", f"{CHALLENGE}/teams")["teams"]
    assert [team["splits"]["test"]["quota"]["remaining"] for team in seen_by_organizer] == [1, 0]


def test_an_extra_slot_is_used_last_and_once_and_delays_nothing(world, set_time):
    team = world.team("a")
    set_time(START)
    world.organizer.do("POST", f"{team.team_url}/slots", split="test")
    for _ in range(3):
        team.submit()
    set_time(START + MONTH / 2)
    assert team.slots() == 1
    team.post(f"/api/v1/submissions/{team.submit()}/cancel")
    team.submit()
    assert (team.upload().status_code, world.team("b").slots()) == (429, 3)
    set_time(START + MONTH)
    assert team.slots() == 3


def leave(person):
    person.do("POST", f"{CHALLENGE}/team/leave")
    return person


def invitation(member):
    return member.do("POST", f"{CHALLENGE}/invitations")["invitation"]


def try_to_join(person, secret):
    return person.post(f"{CHALLENGE}/members", json={"invitation": secret, "accept_rules": True})


def use_slots(person, count):
    """Each file differs from all others."""
    return [person.submit(entry(extra=[(5, str(next(SERIALS)))])) for _ in range(count)]


def test_a_join_waits_until_both_sides_charges_fit_one_quota(world, set_time):
    set_time(START)
    founder = world.team("a")
    mate = leave(world.person("mate").join(founder)).start_team("Side")
    for day, person in enumerate((mate, founder, mate, founder, mate)):
        set_time(START + timedelta(days=day))
        use_slots(person, 1)
    refusal = try_to_join(leave(mate), invitation(founder))
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, str(27 * 24 * 3600))
    assert "on test. You can join from 2026-04-07 12:00:00 UTC" in refusal.text
    assert "new invitation" in refusal.text

    set_time(START + MONTH + timedelta(days=1) - SECOND)
    secret = invitation(founder)
    assert "You can join from" in world.page_for(mate, f"/join/{secret}")
    assert try_to_join(mate, secret).headers["Retry-After"] == "1"
    set_time(START + MONTH + timedelta(days=1))
    assert (try_to_join(mate, secret).status_code, founder.slots()) == (201, 0)


def test_a_waiting_entry_bars_a_join_until_it_is_refunded_and_extra_slots_never_do(world):
    founder, newcomer = world.team("a"), world.team("b")
    world.organizer.do("POST", f"{founder.team_url}/slots", split="test")
    first, *_ = use_slots(founder, 4)
    use_slots(newcomer, 1)
    secret = invitation(founder)
    assert try_to_join(leave(newcomer), secret).status_code == 429
    founder.do("POST", f"/api/v1/submissions/{first}/cancel")
    assert (try_to_join(newcomer, secret).status_code, founder.slots()) == (201, 0)


def test_a_join_that_pools_nothing_is_free_even_over_a_lowered_quota(world):
    founder = world.team("a")
    mate = world.person("mate").join(founder)
    use_slots(founder, 3)
    world.organizer.do("PATCH", TEST, quota={"submissions": 1, "days": 30})
    leave(mate).join(founder)
    world.person("fresh").join(founder)
    unused = world.team("b")
    assert leave(mate).join(unused).slots() == 0


def test_a_closed_split_bars_a_join_until_it_is_final(world):
    founder, newcomer = world.team("a"), world.team("b")
    use_slots(founder, 2), use_slots(newcomer, 2)
    world.score_all()
    leave(newcomer)
    closes_at = (datetime.now(UTC) + timedelta(days=2)).isoformat()
    world.organizer.do("PATCH", VALIDATION, closes_at=closes_at)
    world.organizer.do("PATCH", TEST, closed=True)
    secret = invitation(founder)
    assert "teams lock before that" in try_to_join(newcomer, secret).text
    world.organizer.do("POST", f"{TEST}/finalize")
    assert try_to_join(newcomer, secret).status_code == 201


def test_passing_through_a_team_leaves_neither_side_fresh_slots(world):
    spent, unspent = world.team("spent"), world.team("unspent")
    use_slots(spent, 3)
    visitor = leave(world.person("visitor").join(spent))
    assert visitor.slots() == 0
    visitor.join(unspent)
    world.organizer.do("POST", f"{unspent.team_url}/remove-member", email=visitor.email)
    assert unspent.slots() == 0


@pytest.mark.parametrize("seed", range(2))
def test_in_no_order_of_changes_does_anyone_learn_more_scores_than_the_quota(world, seed):
    rng, people = random.Random(seed), [world.person(name) for name in "abcd"]
    known, team_of, refused = {person.email: set() for person in people}, {}, 0
    for step in range(70):
        person, other = rng.sample(people, 2)
        learnt = set()
        if person.email in team_of and rng.random() < 0.7:
            del team_of[leave(person).email]
            continue
        if person.email in team_of:
            response = person.upload(entry(extra=[(5, str(step))]))
            learnt = {step} if response.is_success else set()
        elif other.email in team_of and step > 12:
            if try_to_join(person, invitation(other)).status_code == 429:
                assert len(known[person.email] | known[other.email]) > 3
                refused += 1
                continue
            team_of[person.email] = team_of[other.email]
        elif person.post(f"{CHALLENGE}/teams", json={"name": str(step), "accept_rules": True}).is_success:
            team_of[person.email] = step
            learnt = {step} if person.upload(entry(extra=[(5, str(step))])).is_success else set()
        else:
            continue
        mates = [email for email, team in team_of.items() if team == team_of[person.email]]
        pooled = learnt.union(*(known[email] for email in mates))
        known |= dict.fromkeys(mates, pooled)
        assert len(pooled) + person.slots() == 3
    assert refused


def test_older_accounts_of_one_mailbox_share_their_slots(world):
    first, second = world.team("me"), world.team("alias")
    with world.site.db.write() as session:
        session.execute(sa.text("UPDATE users SET mailbox = 'me@example.org'"))
    first.submit()
    assert second.slots() == 2
    teams = world.organizer.do("GET", f"{CHALLENGE}/teams")["teams"]
    assert [team["splits"]["test"]["quota"]["remaining"] for team in teams] == [2, 2]


def test_a_total_never_renews_but_takes_refunds_and_extras(world, set_time):
    world.organizer.do("PATCH", TEST, quota={"submissions": 2, "days": 30, "total": 3})
    team = world.team("a")
    set_time(START)
    team.submit()
    team.submit()
    assert team.upload().status_code == 429
    set_time(START + MONTH)
    assert team.slots() == 1
    team.do("POST", f"/api/v1/submissions/{team.submit()}/cancel")
    team.submit()
    set_time(START + 9 * MONTH)
    refusal, quota = team.upload(), team.do("GET", f"{TEST}/quota")
    assert (refusal.status_code, refusal.headers.get("Retry-After")) == (403, None)
    assert "3 in total" in refusal.json()["detail"]
    assert (quota["remaining"], quota["next_slot_at"], quota["total_remaining"]) == (0, None, 0)
    for page in ("/teams/pvps", "/challenges/pvps/test/submit"):
        assert "The total of 3 is used up" in world.page_for(team, page)
    world.organizer.do("POST", f"{team.team_url}/slots", split="test")
    team.submit()
    assert team.upload().status_code == 403


def test_simultaneous_uploads_cannot_pass_the_total(world):
    world.organizer.do("PATCH", TEST, quota={"submissions": 9, "days": 30, "total": 2})
    first = world.team("a")
    members = [first, world.person("b").join(first)] * 3
    with ThreadPoolExecutor(len(members)) as pool:
        statuses = sorted(pool.map(lambda member: member.upload().status_code, members))
    assert statuses == [202] * 2 + [403] * 4
    assert len(first.do("GET", f"{TEST}/submissions")["submissions"]) == 2


def test_a_total_follows_people_between_teams(world, set_time):
    world.organizer.do("PATCH", TEST, quota={"total": 2})
    mover, host = world.team("a"), world.team("b")
    set_time(START)
    for person in (mover, mover, host):
        person.submit()
    set_time(START + 2 * MONTH)
    mover.do("POST", f"{CHALLENGE}/team/leave")
    code = host.do("POST", f"{CHALLENGE}/invitations")["invitation"]
    refusal = mover.post(f"{CHALLENGE}/members", json={"invitation": code, "accept_rules": True})
    assert (refusal.status_code, refusal.headers.get("Retry-After")) == (403, None)
    assert mover.start_team("Fresh").slots() == 0
