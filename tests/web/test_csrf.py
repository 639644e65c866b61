"""Which sources may change something. The route-by-role test tries forged requests on every route."""

import pytest

from roadboard_server.http.dependencies import SESSION_COOKIE
from tests.support.tus import TUS, begin
from tests.support.world import PASSWORD

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

LAN, PUBLIC = "http://lab-pc:8000", "https://board.example.org"
CASES = [
    # The address that the server sees, the headers, and whether the request is taken.
    (LAN, {}, True),
    (LAN, {"Origin": LAN}, True),
    ("http://[fd00::1]:8000", {"Origin": "http://[fd00::1]:8000"}, True),
    (LAN, {"Origin": "http://lab-pc:8001"}, False),
    (LAN, {"Origin": "http://lab-pc"}, False),
    (LAN, {"Origin": "http://other.lab-pc:8000"}, False),
    (LAN, {"Origin": "null"}, False),
    (LAN, {"Origin": ""}, False),
    (LAN, {"Origin": "https://lab-pc:8000"}, True),  # A proxy left out X-Forwarded-Proto.
    (LAN, {"Origin": PUBLIC}, True),  # A proxy replaced Host.
    (PUBLIC, {"Origin": PUBLIC}, True),
    (PUBLIC, {"Origin": "http://board.example.org"}, False),
    (PUBLIC, {"Origin": f"{PUBLIC}.example.com"}, False),
    (PUBLIC, {"Sec-Fetch-Site": "same-origin", "Origin": PUBLIC}, True),
    (PUBLIC, {"Sec-Fetch-Site": "none"}, True),
    (PUBLIC, {"Sec-Fetch-Site": "same-site", "Origin": "https://wiki.example.org"}, False),
    (PUBLIC, {"Sec-Fetch-Site": "cross-site", "Origin": PUBLIC}, False),
]


def sign_in(world, site="", headers=None):
    account = {"email": "a@example.org", "password": PASSWORD}
    return world.client.post(f"{site}/sign-in", data=account, headers=headers)


def test_only_the_sites_own_pages_and_other_programs_change_anything(make_world):
    world = make_world(public_url=PUBLIC)
    person = world.person("a")
    cookie = {"Cookie": f"{SESSION_COOKIE}={sign_in(world).cookies[SESSION_COOKIE]}"}
    for number, (site, headers, is_taken) in enumerate(CASES):
        name = f"Case {number}"
        by_api = world.client.post(
            f"{site}/api/v1/account/tokens", json={"name": name}, headers=headers | cookie
        )
        names = [token["name"] for token in person.do("GET", "/api/v1/account/tokens")["tokens"]]
        outcome = by_api.status_code, name in names, sign_in(world, site, headers).status_code
        assert outcome == ((201, True, 303) if is_taken else (403, False, 403)), (site, headers)


def test_a_bearer_token_works_from_anywhere_but_does_not_vouch_for_a_cookie(world):
    person, foreign = world.person("a"), {"Sec-Fetch-Site": "cross-site", "Origin": "https://example.org"}
    assert person.post("/api/v1/account/tokens", json={}, headers=foreign).status_code == 201
    sign_in(world)
    assert person.post("/sign-out", headers=foreign).status_code == 403
    assert world.client.get("/account", headers=foreign).status_code == 200


def test_a_safe_method_cannot_be_overridden_past_the_check(world):
    team = world.team("a")
    upload = begin(team, 9)
    sign_in(world)
    headers = TUS | {"X-HTTP-Method-Override": "DELETE", "Origin": "http://example.org"}
    assert world.client.options(upload, headers=headers).status_code == 403
    assert team.get(upload).status_code == 200
