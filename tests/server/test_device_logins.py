from datetime import timedelta
from unittest import mock

import pytest
from typer.testing import CliRunner

import roadboard
from roadboard_cli import login_command
from roadboard_cli.main import app
from roadboard_server.times import utc_now
from tests.support.world import CHALLENGE, PASSWORD, Person


def begin(world):
    return world.visitor.do("POST", "/api/v1/logins", name="Cluster")


def approve(person, code):
    return person.post("/api/v1/logins/approve", json={"code": code}).status_code


def collect(world, secret):
    return world.visitor.post("/api/v1/logins/token", json={"secret": secret})


def test_a_code_gives_its_command_one_token_of_whoever_entered_it_first(world):
    a, b, login = world.person("a"), world.person("b"), begin(world)
    assert collect(world, login["secret"]).json() == {"token": None}
    typed = f" {login['code'].lower().replace('-', ' ')}\n"
    assert [approve(person, typed) for person in (world.visitor, a, a, b)] == [401, 204, 204, 404]
    assert collect(world, login["code"]).status_code == 404
    command = Person(world.client, token=collect(world, login["secret"]).json()["token"])
    assert command.do("GET", "/api/v1/account")["email"] == a.email
    assert a.do("GET", "/api/v1/account/tokens")["tokens"][-1]["name"] == "Cluster"
    assert collect(world, login["secret"]).status_code == 404


def test_a_login_ends_with_a_password_link_or_its_time_and_cannot_be_guessed(world, set_time):
    person, other, approved, waiting = world.team("a"), world.person("b"), begin(world), begin(world)
    approve(person, approved["code"])
    link = world.organizer.do("POST", f"{CHALLENGE}/accounts/reset-link", email=person.email)
    world.visitor.do("POST", "/api/v1/passwords", password=PASSWORD, **link)
    assert collect(world, approved["secret"]).status_code == 404
    assert [approve(other, "guess") for _ in range(21)] == [404] * 20 + [429]
    set_time(utc_now() + timedelta(minutes=15))
    assert (approve(other, waiting["code"]), collect(world, waiting["secret"]).status_code) == (404, 404)


@pytest.mark.parametrize(
    ("typed", "credentials"),
    [("\n", ()), ("a@x.org\n\n", ()), (" a@x.org \n two words \n", ("a@x.org", " two words "))],
)
def test_an_empty_answer_in_a_terminal_chooses_the_browser(monkeypatch, typed, credentials):
    monkeypatch.setattr(login_command, "sys", mock.Mock(**{"stdin.isatty.return_value": True}))
    client = mock.Mock(url="https://b.org", **{"account.return_value": {"email": "a@x.org"}})
    monkeypatch.setattr(roadboard.Client, "login", login := mock.Mock(return_value=client))
    assert CliRunner().invoke(app, ["login", client.url], input=typed).exit_code == 0
    assert login.call_args.args == (client.url, *credentials)
    assert ("show_code" in login.call_args.kwargs) == (not credentials)
