import re

import sqlalchemy as sa

from roadboard_server.accounts.models import Token
from roadboard_server.http.dependencies import SESSION_COOKIE
from tests.support.world import PASSWORD, TEST, Person


def sign_in(world, password=PASSWORD, url="/sign-in", **fields):
    return world.client.post(url, data={"email": " A@example.org", "password": password, **fields})


def test_signing_out_ends_the_session(world):
    world.person("a")
    sign_in(world)
    cookie = world.client.cookies[SESSION_COOKIE]
    assert world.client.get(f"{TEST}/quota").status_code == 200
    assert world.client.post("/sign-out").status_code == 303
    assert (
        world.client.get(f"{TEST}/quota", headers={"Cookie": f"{SESSION_COOKIE}={cookie}"}).status_code == 401
    )


def test_the_cookie_and_the_stored_secrets(world):
    person = world.person("a")
    plain, secure = (sign_in(world, url=f"{scheme}://testserver/sign-in") for scheme in ("http", "https"))
    assert re.search(r"HttpOnly.*SameSite=lax$", plain.headers["Set-Cookie"])
    assert secure.headers["Set-Cookie"].endswith("Secure")
    cookie = plain.cookies[SESSION_COOKIE]
    assert Person(world.client, token=cookie).get(f"{TEST}/quota").status_code == 401
    with world.site.db.read() as session:
        assert not {cookie, person.token} & set(session.scalars(sa.select(Token.digest)))


def test_sign_in_stays_on_this_site(world):
    world.person("a")
    assert sign_in(world, next="/challenges/pvps").headers["Location"] == "/challenges/pvps"
    for elsewhere in ("//example.org", "https://example.org", "/\\example.org"):
        assert sign_in(world, next=elsewhere).headers["Location"] == "/"


def test_only_failed_sign_ins_are_throttled(world):
    world.person("a")
    assert {sign_in(world).status_code for _ in range(11)} == {303}
    assert {sign_in(world, "wrong").status_code for _ in range(10)} == {401}
    assert sign_in(world).status_code == 429
