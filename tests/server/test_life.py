"""Drafts and archived challenges. The walks take their routes from the access test, so they miss none."""

import pytest
import sqlalchemy as sa

from roadboard_server.accounts.tokens import new_secret
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.tables import metadata
from tests.server.test_access import ROLES, RULES
from tests.support.tus import PART, begin
from tests.support.world import CHALLENGE, PASSWORD, TEST, VALIDATION, entry, url, write_challenge

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

ABOUT_A_CHALLENGE = ("{slug}", "{submission_id}", "{upload_id}", "/join/", "/compar")


@pytest.fixture
def member(world):
    assert world.organizer
    member = world.team("member")
    member.names = {
        "slug": "pvps",
        "submission_id": member.submit(entry("validation"), VALIDATION, method="Tracker"),
        "upload_id": begin(member, 9).rpartition("/")[2],
        "team_id": member.team_url.rpartition("/")[2],
        "secret": member.do("POST", f"{CHALLENGE}/invitations")["invitation"],
    }
    world.score_all()
    return member


class Names(dict):
    def __missing__(self, key):
        return "test" if key in ("split", "name") else 1


def ask(person, route, names):
    method, path = route.split()
    options = RULES[route][1] if len(RULES[route]) == 2 else {}
    query = "?entry={submission_id}&entry={submission_id}" * ("/compar" in path)
    return person.request(method, (path + query).format_map(Names(names)), **options)


def lets_in(route, role):
    """The access test shows that the other routes turn the role away."""
    statuses = RULES[route][0] if len(RULES[route]) == 2 else RULES[route]
    return statuses[ROLES.index(role)] not in (401, 403)


def is_about_a_challenge(route):
    return any(part in route for part in ABOUT_A_CHALLENGE)


def test_a_draft_answers_everywhere_as_if_there_were_none(world, member):
    for page in ("/", "/challenges/pvps", f"{VALIDATION}/leaderboard"):
        assert world.visitor.get(page).status_code == 200  # Now they are in the cache.
    preview = world.organizer.post(f"{CHALLENGE}/unpublish?dry_run=true").json()
    assert "1 team can neither submit" in preview["consequences"][0]["text"]
    world.organizer.do("POST", f"{CHALLENGE}/unpublish")
    unknown = {"slug": "nobody", "submission_id": "ab" * 10, "upload_id": "cd" * 10, "secret": new_secret()}

    def answer(person, route, names):
        response = ask(person, route, member.names | names)
        text = response.text
        for key in unknown:
            text = text.replace(names[key], key)
        return f"{response.status_code}\n{text}"

    def walk(person, routes):
        no_challenge = answer(person, "GET /api/v1/challenges/{slug}", unknown)
        for route in routes:
            if is_about_a_challenge(route):
                found = answer(person, route, member.names)
                assert found == no_challenge or found == answer(person, route, unknown), route
            # A person's own data is theirs wherever it is, and the reference has a challenge in its examples.
            elif route.startswith("GET") and not any(n in route for n in ("/data", "/docs", "/openapi")):
                assert "pvps" not in ask(person, route, member.names).text, route

    walk(world.visitor, [route for route in RULES if lets_in(route, "visitor")])
    world.client.post("/sign-in", data={"email": member.email, "password": PASSWORD})
    walk(member, RULES)


def test_a_new_challenge_is_a_draft_that_its_organizers_publish(world):
    organizer, invited, other = world.organizer, world.person("invited"), world.person("other", True)
    new = "/api/v1/challenges/new"
    assert organizer.do("POST", "/api/v1/challenges", slug="new", title="Fresh")["state"] == "draft"
    assert "Publish" in world.page_for(organizer, "/manage/new")
    assert "Fresh" in world.page_for(organizer, "/")
    assert "Fresh" not in world.page_for(other, "/")
    assert other.post("/api/v1/challenges", json={"slug": "New", "title": "Mine"}).status_code == 409
    assert organizer.post(f"{new}/archive").status_code == 409
    assert invited.get(new).status_code == 404
    organizer.do("POST", f"{new}/organizers", email=invited.email)
    invited.do("POST", f"{new}/organizer-invitation/accept")
    assert world.visitor.get(new).status_code == 404
    invited.do("POST", f"{new}/publish")
    assert world.visitor.get(new).json()["state"] == "published"
    other.do("POST", "/api/v1/challenges", slug="at-once", title="At once", state="published")
    assert world.visitor.get("/api/v1/challenges/at-once").status_code == 200


def contents(world):
    of_people = ("audit", "organizer", "users", "tokens", "letters", "rate_", "uploads", "table_versions")
    with world.site.db.read() as session:
        return {
            name: session.execute(sa.select(table)).all()
            for name, table in metadata.tables.items()
            if not any(part in name for part in of_people)
        }


def test_no_route_changes_an_archived_challenge_and_all_still_read_it(world, member):
    organizer = world.organizer
    organizer.do("POST", f"{CHALLENGE}/archive")
    before = contents(world)
    for route in filter(is_about_a_challenge, RULES):
        if route.startswith("GET /api"):
            answer = ask(organizer, route, member.names)
            assert answer.is_success or (answer.status_code < 500 and "is archived" not in answer.text), route
        elif not route.startswith("GET") and not route.endswith("publish"):
            for person, role in ((member, "member"), (organizer, "organizer")):
                assert not lets_in(route, role) or ask(person, route, member.names).status_code < 500, route
    assert contents(world) == before
    assert "is archived" in member.upload().json()["detail"]
    assert "is archived" in member.patch(url(member.names["submission_id"]), method="New").json()["detail"]
    assert [split["phase"] for split in world.visitor.get(CHALLENGE).json()["splits"]] == ["closed"] * 2
    assert len(world.visitor.board(VALIDATION)) == 1
    organizer.do("POST", f"{CHALLENGE}/publish")
    member.submit()


def test_what_goes_on_in_an_archive(world, member, tmp_path):
    file = write_challenge(tmp_path / "again")
    world.organizer.do("POST", f"{CHALLENGE}/unpublish")
    apply_challenge(world.site, file)
    member.submit(method="In time")
    upload = begin(member, 1)
    world.organizer.do("POST", f"{CHALLENGE}/archive")
    assert apply_challenge(world.site, file).challenge.is_archived
    refused = member.request("PATCH", upload, headers=PART | {"Upload-Offset": "0"}, content=b"x")
    assert (refused.status_code, "is archived" in refused.text) == (403, True)
    world.score_all()
    assert [row["method"] for row in world.visitor.board(TEST)] == ["In time"]
    member.do("POST", "/api/v1/account/deletion", password=PASSWORD)
    assert member.get("/api/v1/account").status_code == 401
