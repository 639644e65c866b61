"""Signing in through providers that run on loopback."""

import json
import logging
import socket
from datetime import timedelta

import httpx
import pytest
from django.http import HttpResponse

from roadboard_server.accounts import oauth
from roadboard_server.http.dependencies import SESSION_COOKIE
from roadboard_server.logs import _Formatter
from roadboard_server.settings import load_settings
from roadboard_server.times import utc_now
from tests.support.providers import OpenId, running_github, running_openid
from tests.support.scanning import places_of
from tests.support.services import free_port
from tests.support.world import CHALLENGE, PASSWORD

SITE = "https://board.example.org"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_openid(tmp_path_factory) as provider:
        provider.settings = provider.register(f"{SITE}/sign-in/lab/callback")
        yield provider


@pytest.fixture(scope="module")
def github(lab):
    with running_github() as provider:
        yield provider


@pytest.fixture
def open_site(make_world, lab, github):
    def make(changes=None, **settings):
        providers = {"lab": lab.settings | (changes or {}), "github": github.settings() | (changes or {})}
        world = make_world(public_url=SITE, sign_in=providers, **settings)
        world.client.base_url = SITE
        return world

    return make


@pytest.fixture
def world(open_site):
    return open_site()


def leave(world, path="/sign-in/lab", **params):
    return world.client.get(path, params=params).headers["Location"]


def through_lab(world, lab, subject, **params):
    return world.client.get(lab.answer(leave(world, **params), sub=subject))


def through_github(world, github, number, *emails):
    return world.client.get(github.answer(leave(world, "/sign-in/github"), number, *emails))


def begin_link(world, provider="lab", password=PASSWORD):
    page = world.client.post("/account/link", data={"provider": provider, "password": password})
    return leave(world, page.headers["Refresh"].partition("url=")[2])


def with_password(world, email, password=PASSWORD):
    return world.client.post("/sign-in", data={"email": email, "password": password})


def who(world):
    return world.visitor.get("/api/v1/account").json().get("email")


def linked(world):
    return world.visitor.do("GET", "/api/v1/account/identities")["identities"]


@on_sqlite
def test_a_newcomer_keeps_their_invitation_but_must_be_admitted(open_site, world, lab):
    invitation = world.team("a").do("POST", f"{CHALLENGE}/invitations")
    path = f"/join/{invitation['invitation']}"
    assert f'href="{SITE}/sign-in/lab?next={path}"' in world.client.get(f"/sign-up?next={path}").text
    lab.add("dana", "Dana@example.org")
    url = leave(world, next=path)
    assert invitation["invitation"] not in url + str(world.client.cookies)

    other_server = open_site()
    other_server.client.cookies = world.client.cookies
    back = other_server.client.get(lab.answer(url, sub="dana"))
    assert (back.headers["Location"], back.headers["Cache-Control"]) == (path, "no-store")
    assert who(other_server) == "dana@example.org"
    dana, joining = other_server.visitor, {"invitation": invitation["invitation"], "accept_rules": True}
    assert dana.post(f"{CHALLENGE}/members", json=joining).status_code == 403
    dana.do("POST", f"{CHALLENGE}/admission", **world.organizer.do("POST", f"{CHALLENGE}/registration-code"))
    dana.do("POST", f"{CHALLENGE}/members", **joining)

    lab.add("dana", "a@example.org")
    assert through_lab(world, lab, "dana", next="//example.org").headers["Location"] == "/"
    assert who(world) == "dana@example.org"


@on_sqlite
def test_with_mail_a_provider_replaces_an_unconfirmed_sign_up_and_needs_no_admission(open_site, lab):
    world = open_site(smtp_url=f"smtp://127.0.0.1:{free_port()}", mail_from="b@example.org")
    world.visitor.do("POST", "/api/v1/accounts", email="dana+x@example.org")
    lab.add("dana", "dana@example.org")
    through_lab(world, lab, "dana")
    assert who(world) == "dana@example.org"
    world.visitor.start_team("New")


@on_sqlite
def test_a_strangers_sign_up_gives_them_no_way_in_and_deleting_refills_no_quota(world, lab):
    world.visitor.do("POST", "/api/v1/accounts", email="dana@example.org", password=PASSWORD)
    lab.add("dana", "dana@example.org")
    through_lab(world, lab, "dana")
    assert world.visitor.do("GET", f"{CHALLENGE}/admission") == {"admission": "waiting"}
    assert with_password(world, "dana@example.org").status_code == 401

    dana = world.visitor
    world.organizer.do("POST", f"{CHALLENGE}/accounts/approve", email="dana@example.org")
    dana.start_team("Owls").submit()
    assert dana.do("GET", "/api/v1/account/data")["linked_accounts"][0]["subject"] == "dana"
    assert dana.do("POST", "/api/v1/account/address", email="new@example.org")["still_to_approve"] == ["pvps"]
    dana.do("POST", "/api/v1/account/deletion", email="dana@example.org")
    assert places_of(world, "dana") == set()
    lab.add("dana", "changed@example.org")
    through_lab(world, lab, "dana")
    assert (who(world), dana.slots()) == ("changed@example.org", 2)


@on_sqlite
def test_only_a_verified_address_of_no_account_makes_one(world, lab, github):
    world.person("a")
    for email, is_verified, status in (
        ("new@example.org", False, 403),
        ("new@example.org", "false", 403),
        ("new@example.org", None, 403),
        ("no address", True, 403),
        ("A+x@example.org", True, 409),
    ):
        lab.add("someone", email, is_verified)
        assert (through_lab(world, lab, "someone").status_code, who(world)) == (status, None)
    hidden = ("1+me@users.noreply.github.com", True)
    assert through_github(world, github, 1, hidden, ("new@example.org", False)).status_code == 403
    assert (
        through_github(world, github, 1, ("a@example.org", True), ("b@example.org", True)).status_code == 409
    )
    through_github(
        world, github, 1, ("a@example.org", False), ("c@example.org", True), ("b@example.org", True)
    )
    assert who(world) == "b@example.org"
    lab.add("1", "other@example.org")
    through_lab(world, lab, "1")
    assert who(world) == "other@example.org"
    lab.add("terse", "terse@example.org")
    through_lab(world, lab, "terse")
    assert who(world) == "terse@example.org"
    through_github(world, github, 1)
    assert who(world) == "b@example.org"


@on_sqlite
def test_state_nonce_and_pkce_are_each_enforced(world, lab, set_time):
    lab.add("dana", "dana@example.org")

    def outcome(callback):
        page = world.client.get(callback)
        assert who(world) is None
        return page

    for key, value, words in (
        ("state", "other", "another browser"),
        ("nonce", "other", "did not pass"),
        ("code_challenge", "x" * 43, "invalid_grant"),
    ):
        assert (
            words in outcome(lab.answer(httpx.URL(leave(world)).copy_set_param(key, value), sub="dana")).text
        )
    state = httpx.URL(leave(world)).params["state"]
    assert "cancelled" in outcome(f"/sign-in/lab/callback?error=access_denied&state={state}").text
    callback = lab.answer(leave(world), sub="dana")
    assert outcome(callback.replace("/lab/", "/github/")).status_code == 403
    callback = lab.answer(leave(world), sub="dana")
    world.client.cookies.clear()
    assert outcome(callback).status_code == 403

    tabs = [lab.answer(leave(world), sub="dana") for _ in range(3)]
    assert [world.client.get(tabs[n]).status_code for n in (1, 0, 0)] == [303, 303, 403]
    set_time(utc_now() + timedelta(minutes=31))
    assert world.client.get(tabs[2]).status_code == 403


@on_sqlite
def test_an_id_token_must_be_signed_and_the_ways_of_known_providers_are_met(world, lab, monkeypatch):
    lab.add("dana", "dana@example.org")
    for words, change in (
        ("did not pass", lambda token: token[:-12] + "A" * 12),
        ("not that of", lambda token: None),
    ):

        def tamper(path, response, change=change):
            if path == "/token/":
                answer = json.loads(response.content)
                answer["id_token"] = change(answer["id_token"])
                response.content = json.dumps({key: value for key, value in answer.items() if value})
            return response

        monkeypatch.setattr(OpenId, "tamper", tamper)
        assert (words in through_lab(world, lab, "dana").text, who(world)) == (True, None)

    def as_orcid(path, response):
        if "openid-configuration" in path:
            response.content = json.dumps(json.loads(response.content) | {"scopes_supported": ["openid"]})
        return response

    monkeypatch.setattr(OpenId, "tamper", as_orcid)
    assert httpx.URL(leave(world)).params["scope"] == "openid"
    monkeypatch.setattr(OpenId, "tamper", lambda path, response: response)
    for is_verified, email in ((False, None), (True, "entra@example.org")):
        lab.claims["entra"] = {"email": "entra@example.org", "xms_edov": is_verified}
        through_lab(world, lab, "entra")
        assert who(world) == email
    assert httpx.URL(leave(world, confirm=True)).params["prompt"] == "login"
    monkeypatch.setattr(oauth, "GOOGLE", lab.url)
    assert httpx.URL(leave(world, confirm=True)).params["prompt"] == "select_account"


def test_linking_needs_the_password_and_the_same_session_and_a_password_link_undoes_it(world, lab, github):
    a, b = world.person("a"), world.person("b")
    lab.add("work", "elsewhere@example.org", False)
    with_password(world, a.email)
    assert (
        world.client.post("/account/link", data={"provider": "lab", "password": "guess"}).status_code == 403
    )
    assert leave(world, "/sign-in/lab/link") == "/account"
    callback = lab.answer(begin_link(world), sub="work")
    with_password(world, b.email)
    assert (world.client.get(callback).status_code, linked(world)) == (403, [])

    world.client.get(lab.answer(begin_link(world), sub="work"))
    with_password(world, a.email)
    assert world.client.get(lab.answer(begin_link(world), sub="work")).status_code == 409
    through_lab(world, lab, "work")
    assert who(world) == b.email
    url = f"/api/v1/account/identities/{linked(world)[0]['id']}"
    assert [person.request("DELETE", url, {"Cookie": ""}).status_code for person in (a, b)] == [404, 204]
    assert (who(world), through_lab(world, lab, "work").status_code) == (None, 403)

    person = a.start_team("Owls")
    with_password(world, person.email)
    lab.add("squatter", "squatter@example.org")
    world.client.get(lab.answer(begin_link(world), sub="squatter"))
    emails = (person.email, True), ("home@example.org", True)
    world.client.get(github.answer(begin_link(world, "github"), 7, *emails))
    link = world.organizer.do("POST", f"{CHALLENGE}/accounts/reset-link", email=person.email)["link"]
    assert len(linked(world)) == 2
    world.client.post(link, data={"password": PASSWORD})
    assert [each["title"] for each in linked(world)] == ["GitHub"]


@on_sqlite
def test_without_a_password_grave_actions_need_a_fresh_sign_in(world, lab, set_time):
    lab.add("dana", "dana@example.org")
    lab.add("eli", "eli@example.org")
    for subject in ("eli", "dana"):
        through_lab(world, lab, subject)
    unlink = f"/api/v1/account/identities/{linked(world)[0]['id']}"
    assert world.client.delete(unlink).status_code == 409

    def set_password(**headers):
        body = {"new_password": PASSWORD}
        return world.client.post("/api/v1/account/password", json=body, headers=headers).status_code

    token = world.visitor.do("POST", "/api/v1/account/tokens", name="Script")["token"]
    assert set_password(Authorization=f"Bearer {token}", Cookie=f"{SESSION_COOKIE}={token}") == 403
    assert "confirm=true" not in world.client.get("/account").text
    set_time(utc_now() + timedelta(minutes=11))
    assert (set_password(), "confirm=true" in world.client.get("/account").text) == (403, True)
    assert world.client.post("/account/link", data={"provider": "github"}).status_code == 403
    for action in ("address", "deletion"):
        assert (
            world.client.post(f"/api/v1/account/{action}", json={"email": "dana@example.org"}).status_code
            == 403
        )
    assert "confirm=true&amp;next=/account/delete" in world.client.get("/account/delete").text
    assert (through_lab(world, lab, "eli", confirm=True).status_code, who(world)) == (403, "dana@example.org")
    through_lab(world, lab, "dana", confirm=True)
    assert (set_password(), set_password(), world.client.delete(unlink).status_code) == (204, 403, 204)
    assert with_password(world, "dana@example.org").status_code == 303


@on_sqlite
def test_a_provider_in_trouble_gets_a_page_that_says_why(open_site, lab, github, monkeypatch, caplog):
    lab.add("dana", "dana@example.org")
    world = open_site({"client_secret": "a wrong secret"})
    assert "invalid_client" in through_lab(world, lab, "dana").text
    assert "incorrect_client_credentials" in through_github(world, github, 1).text
    assert ("with lab failed" in caplog.text, "a wrong secret" in caplog.text) == (True, False)

    def refusal(**changes):
        world.site.settings.sign_in["lab"] = given.model_copy(update=changes)
        page = world.client.get("/sign-in/lab?next=/teams/pvps")
        assert (page.status_code, 'value="/teams/pvps"' in page.text) == (503, True)
        return page.text

    given = world.site.settings.sign_in["lab"]
    assert "SIGN_IN__LAB__CLIENT_ID is not set" in refusal(client_id="")
    assert "must start with https://" in refusal(issuer=lab.url.removeprefix("http://"))
    assert "status 404" in refusal(issuer=github.url)
    assert "cannot reach" in refusal(issuer=f"http://127.0.0.1:{free_port()}")
    for answer, words in (
        ("<html>", "not that of"),
        ("[]", "not that of"),
        ('{"issuer": "x"}', "another issuer"),
    ):
        monkeypatch.setattr(OpenId, "tamper", lambda *_, answer=answer: HttpResponse(answer))
        assert words in refusal()
    monkeypatch.setattr(oauth, "_PATIENCE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "cannot reach" in refusal(issuer=f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_the_variables_keep_their_text_and_a_slip_stops_nothing(monkeypatch):
    for name, value in (("LAB__CLIENT_ID", "0123"), ("LAB__SECRET", "x"), ("GITHUB_CLIENT_ID", "4")):
        monkeypatch.setenv(f"ROADBOARD_SIGN_IN__{name}", value)
    assert {name: each.client_id for name, each in load_settings().sign_in.items()} == {
        "lab": "0123",
        "github": "",
    }


def test_the_log_hides_a_providers_answer():
    record = logging.makeLogRecord({"msg": '"GET /sign-in/lab/callback?code=abc&state=def HTTP/1.1" 303'})
    assert _Formatter(False).format(record).endswith('/callback?[secret] HTTP/1.1" 303')
