"""What a browser may keep."""

import pytest
from fastapi.testclient import TestClient

from roadboard_web import rendering
from tests.support.world import CHALLENGE, PASSWORD, TEST

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

PUBLIC = ("/", "/challenges/pvps/test", f"{TEST}/leaderboard", f"{TEST}/leaderboard.csv")


def rules(client, urls):
    return {client.get(url).headers["Cache-Control"] for url in urls}


def test_only_what_any_visitor_sees_is_stored(world):
    team = world.team("a")
    invitation = team.do("POST", f"{CHALLENGE}/invitations")["link"]
    reset = world.organizer.do("POST", f"{CHALLENGE}/accounts/reset-link", email=team.email)["link"]
    assert rules(world.visitor, PUBLIC) == {"private, no-cache"}
    assert rules(world.visitor, ("/sign-in", "/sign-up", invitation, reset)) == {"no-store"}
    assert world.client.post("/forgot-password").headers["Cache-Control"] == "no-store"

    own = (*PUBLIC, "/account", "/api/v1/account", f"/submissions/{team.submit()}", "/nowhere")
    assert rules(team, own) == {"no-store"}
    world.client.post("/sign-in", data={"email": team.email, "password": PASSWORD})
    assert rules(world.client, own) == {"no-store"}
    assert rules(world.client, ["/static/site.css"]) == {"private, no-cache"}


def test_the_page_after_a_crash_is_not_stored(world, monkeypatch):
    browser = TestClient(world.client.app, raise_server_exceptions=False)
    browser.post("/sign-in", data={"email": world.person("a").email, "password": PASSWORD})
    monkeypatch.setattr(rendering._Page, "user", property(lambda page: 1 / 0))
    crashed = browser.get("/account")
    assert (crashed.status_code, crashed.headers["Cache-Control"]) == (500, "no-store")
