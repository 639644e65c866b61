"""On a site without mail."""

from datetime import timedelta

from roadboard_server.times import utc_now
from tests.support.world import CHALLENGE, PASSWORD, Person, relabelled, zipped_truth

NEW = "another long password"


def sign_up(world, email="new@example.org", **more):
    return world.visitor.post("/api/v1/accounts", json={"email": email, "password": PASSWORD} | more)


def sign_in(world, email="new@example.org", password=PASSWORD):
    return world.visitor.post("/api/v1/tokens", json={"email": email, "password": password})


def reset_link(organizer, person):
    return organizer.post(f"{CHALLENGE}/accounts/reset-link", json={"email": person.email})


def use(world, link):
    return world.visitor.post("/api/v1/passwords", json={"link": link, "password": NEW}).status_code


def test_an_account_waits_for_its_challenges_organizers(world):
    assert sign_up(world, " New@Example.org").json() == {"next_step": "await approval"}
    assert (sign_in(world).status_code, sign_up(world).status_code) == (403, 409)
    assert (
        world.organizer.post(f"{CHALLENGE}/organizers", json={"email": "new@example.org"}).status_code == 409
    )
    other = world.person("other", is_organizer=True)
    other.do("POST", "/api/v1/challenges", slug="other", title="Other")
    assert other.do("GET", "/api/v1/challenges/other/accounts") == {"accounts": []}
    other.request("PUT", "/api/v1/challenges/other/splits/test/truth", content=zipped_truth(relabelled(1)))
    assert sign_up(world, "undecided@example.org").status_code == 422
    world.organizer.do("POST", f"{CHALLENGE}/accounts/reject", email="new@example.org")
    sign_up(world, challenge="pvps")
    foreign = other.do("POST", "/api/v1/challenges/other/registration-code")["code"]
    assert sign_up(world, code=foreign).status_code == 409
    world.organizer.do("POST", f"{CHALLENGE}/accounts/approve", email="new@example.org")
    Person(world.client, token=sign_in(world).json()["token"]).start_team("New")


def test_a_registration_code_works_however_it_is_typed_until_it_is_replaced(world):
    old, code = (world.organizer.do("POST", f"{CHALLENGE}/registration-code")["code"] for _ in range(2))
    sign_up(world, password="a squatter's password")
    assert sign_up(world, code=old).status_code == 422
    assert sign_up(world, code=f" {code.upper().replace('-', ' ')}\n").json() == {"next_step": "sign in"}
    assert (sign_in(world).status_code, sign_up(world, code=code).status_code) == (201, 409)
    world.organizer.do("DELETE", f"{CHALLENGE}/registration-code")
    assert sign_up(world, "late@example.org", code=code).status_code == 422


def test_what_is_no_address_or_password(world):
    for email in ("a", "a@b\nBcc: c@d", "a@b, c@d", "A <a@b>", "=?utf-8?q?a?=@b", "a\0@b", '"a b"@c'):
        assert sign_up(world, email).status_code == 422, email
    assert sign_up(world, password="short").status_code == 422
    half_a_pair = rb'{"email": "a@b", "password": "\ud800 is no character"}'
    assert (
        world.client.post(
            "/api/v1/tokens", content=half_a_pair, headers={"Content-Type": "application/json"}
        ).status_code
        == 422
    )
    assert sign_up(world, "o'neil+x@bücher.example").status_code == 202


def test_a_reset_link_works_once_and_ends_all_earlier_access(world, set_time):
    person = world.team("a")
    link = reset_link(world.organizer, person).json()["link"]
    assert (world.visitor.get(link).status_code, use(world, link), use(world, link)) == (200, 204, 404)
    assert person.get("/api/v1/account").status_code == 401
    assert [sign_in(world, person.email, password).status_code for password in (PASSWORD, NEW)] == [401, 201]
    link = reset_link(world.organizer, person).json()["link"]
    set_time(utc_now() + timedelta(hours=24))
    assert use(world, link) == 404


def test_a_reset_link_leads_nowhere_that_its_organizer_cannot_go(world):
    organizer, other = world.organizer, world.person("other", is_organizer=True).start_team("Rival")
    other.do("POST", "/api/v1/challenges", slug="other", title="Other")
    in_both, promoted = world.team("a"), world.team("b")
    earlier = [reset_link(organizer, person).json()["link"] for person in (in_both, promoted)]
    in_both.do("POST", "/api/v1/challenges/other/teams", name="A", accept_rules=True)
    other.do("POST", "/api/v1/challenges/other/organizers", email=promoted.email)
    assert [use(world, link) for link in earlier] == [404, 404]
    people = (other, in_both, promoted, world.person("unrelated"))
    assert [reset_link(organizer, person).status_code for person in people] == [403, 403, 403, 404]


def test_a_token_is_shown_once_and_can_be_revoked(world):
    person = world.person("a")
    script = Person(world.client, token=person.do("POST", "/api/v1/account/tokens", name="Cluster")["token"])
    listing = script.get("/api/v1/account/tokens")
    assert "rb_" not in listing.text
    person.do("DELETE", f"/api/v1/account/tokens/{listing.json()['tokens'][-1]['id']}")
    assert (script.get("/api/v1/account").status_code, person.get("/api/v1/account").status_code) == (
        401,
        200,
    )


def test_someone_who_signs_up_during_set_up_has_organizers_to_ask(world):
    organizer, account = world.organizer, {"email": "new@example.org", "password": PASSWORD}
    for split in ("validation", "test"):
        organizer.do("DELETE", f"{CHALLENGE}/splits/{split}")
    world.visitor.do("POST", "/api/v1/accounts", **account)
    assert "new@example.org" in organizer.get(f"{CHALLENGE}/accounts").text
