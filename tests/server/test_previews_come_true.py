"""After any action, the leaderboard and the final submissions are what its preview said."""

import random
from collections import defaultdict

import pytest

from tests.support.world import CHALLENGE, TEST, fresh_entry, url


def observed(world, teams):
    rows = {row["submission_id"]: row for row in world.visitor.board()}
    entries = [each for team in teams for each in team.do("GET", f"{TEST}/submissions")["submissions"]]
    return rows, {each["id"] for each in entries if each["is_final_entry"]}


def random_action(rng, world, owners):
    entry = rng.choice(list(owners))
    team, organizer = owners[entry], world.organizer
    verdict, reason = rng.choice([("disqualify", {"reason": "No"}), *[("reinstate", None)] * 2])
    return rng.choice(
        [
            *[(team, "PATCH", url(entry), {"method": rng.choice("MN")})] * 3,
            *[(team, "PATCH", url(entry), {"visibility": rng.choice(["public", "anonymous", "private"])})]
            * 4,
            (team, "POST", f"{url(entry)}/withdraw", None),
            (team, rng.choice(["PUT", "PUT", "DELETE"]), f"{url(entry)}/final", None),
            (team, "POST", f"{CHALLENGE}/team/rename", {"name": f"Team {rng.random()}"}),
            (organizer, "POST", f"{CHALLENGE}/submissions/{entry}/{verdict}", reason),
            (organizer, "POST", f"{team.team_url}/{verdict}", reason),
            (organizer, "PATCH", TEST, {"list_by": rng.choice(["best", "latest"])}),
            (organizer, "PATCH", TEST, {"closed": rng.random() < 0.5}),
        ]
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_the_preview_is_what_then_happens(world, seed):
    rng = random.Random(seed)
    world.organizer.do("PATCH", TEST, no_quota=True)
    teams = world.team("a"), world.team("b")
    owners = {
        team.submit(fresh_entry(mistakes=rng.randrange(4)), method=rng.choice("MN")): team
        for team in teams
        for _ in range(4)
    }
    world.score_all()
    (rows, finals), kinds = observed(world, teams), set()
    for _ in range(30):
        person, method, path, body = random_action(rng, world, owners)
        tried = person.request(method, path, json=body, params={"dry_run": True})
        digest = tried.json().get("digest", "all")
        done = person.request(method, path, json=body, params={"confirm": digest})
        assert done.is_success == tried.is_success, done.text
        said = defaultdict(set)
        for each in tried.json().get("consequences", ()):
            said[each["kind"]] |= set(each["submissions"])
            kinds.add(each["kind"])
        (old, old_finals), (rows, finals) = (rows, finals), observed(world, teams)

        def differing(*keys, old=old, new=rows):
            return {id_ for id_ in old.keys() & new.keys() if any(old[id_][k] != new[id_][k] for k in keys)}

        assert old.keys() - rows.keys() == said["leaves"] | (said["replaced"] & old.keys())
        assert said["replaced"].isdisjoint(rows)
        assert rows.keys() - old.keys() == said["appears"] | said["returns"]
        assert differing("team", "method") == said["renamed"]
        assert said["moves"] == (differing("rank") if person is world.organizer else set())
        assert finals - old_finals == said["final"]
        lost = {id_ for id_ in old_finals if all(owners[id_] is not owners[each] for each in finals)}
        assert lost == said["no-final"]
    assert {"leaves", "replaced", "returns", "renamed", "final"} <= kinds
