"""Signing in, and what slows a stranger's guesses."""

import asyncio
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from roadboard_server.accounts import passwords
from roadboard_server.accounts.models import TokenKind
from roadboard_server.accounts.sign_in_limits import Caller
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.errors import ServiceError
from roadboard_server.http.cookies import KNOWN_BROWSER_COOKIE
from roadboard_server.organizing.accounts import reset_link_by_host
from roadboard_server.rate_limits import RateEvent
from roadboard_server.times import utc_now
from tests.support.world import PASSWORD

NEW = "another long password"
OWNER = "a@example.org"
HOME, AWAY = "192.0.2.1", "192.0.2.2"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def sign_in(world, email, password):
    return world.visitor.post("/api/v1/tokens", json={"email": email, "password": password})


class Device:
    """It has its own cookies and its own network address."""

    def __init__(self, world, address, cookies=None):
        self.http = TestClient(world.client.app, follow_redirects=False, client=(address, 1), cookies=cookies)

    def by_api(self, password=PASSWORD, email=OWNER):
        return self.http.post("/api/v1/tokens", json={"email": email, "password": password})

    def by_page(self, password=PASSWORD, email=OWNER):
        return self.http.post("/sign-in", data={"email": email, "password": password})

    def guess(self, times, email=OWNER):
        """How many were looked at."""
        statuses = [(self.by_api, self.by_page)[n % 2](f"guess {n}", email).status_code for n in range(times)]
        assert set(statuses) <= {401, 429}
        return statuses.count(401)


def guess_from_many(world, networks, times, email=OWNER):
    return sum(Device(world, f"198.51.100.{n}").guess(times, email) for n in range(networks))


def reset_link(world):
    with world.site.db.write() as session:
        return reset_link_by_host(world.site, session, OWNER)


def test_a_strangers_guesses_are_slow_and_leave_the_owner_alone(world, set_time):
    world.person("a")
    stranger = Device(world, AWAY)
    assert stranger.guess(12, " A@Example.org") == 10
    refusal = stranger.by_api()
    assert (refusal.status_code, "--with-token" in refusal.text) == (429, True)
    assert (Device(world, HOME).by_page().status_code, Device(world, HOME).by_api().status_code) == (303, 201)
    assert stranger.guess(1) == 0
    set_time(utc_now() + timedelta(seconds=int(refusal.headers["Retry-After"])))
    assert stranger.guess(1) == 1


@on_sqlite
def test_one_subscribers_addresses_are_one_network(world):
    world.person("a")
    assert sum(Device(world, f"2001:db8:1:{n:x}00::{n}").guess(1) for n in range(1, 13)) == 10
    assert Device(world, "2001:db8:2::1").by_api().status_code == 201
    assert Device(world, AWAY).guess(10, "b@example.org") == 10
    assert Device(world, f"::ffff:{AWAY}").guess(1, "b@example.org") == 0
    assert Device(world, f"::ffff:{HOME}").guess(1, "b@example.org") == 1


@on_sqlite
def test_a_few_networks_cannot_shut_out_a_new_device(world):
    world.person("a")
    assert guess_from_many(world, 10, 10) == 23
    assert Device(world, HOME).by_api().status_code == 201


def test_guesses_from_many_networks_are_slow_and_the_owner_still_has_ways_in(world):
    world.person("a")
    laptop = Device(world, HOME)
    laptop.by_page()
    assert guess_from_many(world, 40, 1) == 30
    assert Device(world, AWAY).by_api().status_code == 429
    assert Device(world, AWAY, laptop.http.cookies).by_page().status_code == 303
    assert Device(world, HOME).by_api().status_code == 201

    phone = Device(world, "203.0.113.1")
    assert phone.http.post(reset_link(world), data={"password": NEW}).status_code == 303
    assert guess_from_many(world, 31, 1) == 30
    assert Device(world, AWAY, phone.http.cookies).by_page(NEW).status_code == 303
    assert Device(world, HOME).by_api(NEW).status_code == 429


@on_sqlite
def test_the_owner_gets_past_a_stranger_at_the_same_address(world):
    world.person("a"), world.person("b")
    browser, stranger = Device(world, HOME), Device(world, HOME)
    for email in (OWNER, "b@example.org"):
        browser.by_page(email=email)
        browser.http.post("/sign-out")
    assert stranger.guess(11) + sum(stranger.guess(10, f"{n}@example.org") for n in range(5)) == 50
    assert (Device(world, HOME).by_api().status_code, browser.by_page().status_code) == (429, 303)
    terminal = Device(world, HOME)
    terminal.http.post("/api/v1/passwords", json={"link": reset_link(world), "password": NEW})
    assert terminal.by_api(NEW).status_code == 201


@on_sqlite
def test_being_known_gives_few_guesses_and_only_at_that_password(world):
    world.person("a"), world.person("b")
    own, other = Device(world, HOME), Device(world, AWAY)
    own.by_page(), other.by_page(email="b@example.org")
    mark = own.http.cookies[KNOWN_BROWSER_COOKIE]
    assert (other.guess(12), own.guess(12), own.by_page().status_code) == (10, 10, 429)
    for forged in (f"0{mark}", mark[:-1], "-", "." * 99, "\xe9"):
        cookie = {"Cookie": f"{KNOWN_BROWSER_COOKIE}={forged}".encode("latin-1")}
        guess = {"email": OWNER, "password": PASSWORD}
        assert other.http.post("/sign-in", data=guess, headers=cookie).status_code == 429

    Device(world, HOME).http.post(reset_link(world), data={"password": NEW})
    assert Device(world, AWAY).guess(10) == 10
    assert Device(world, AWAY, {KNOWN_BROWSER_COOKIE: mark}).guess(1) == 0

    neighbour = Device(world, HOME)
    guess_from_many(world, 20, 1)
    assert (neighbour.guess(10), neighbour.by_api(NEW).status_code) == (0, 429)


@on_sqlite
def test_an_unknown_address_is_answered_alike(world, set_time):
    world.person("a")
    Device(world, HOME).by_api()
    set_time(utc_now())

    def answers(email):
        addresses = [AWAY] * 11 + [f"198.51.100.{n}" for n in range(21)] + [HOME] * 12
        told = [Device(world, address).by_api("wrong", email) for address in addresses]
        return [(each.status_code, each.text, each.headers.get("Retry-After")) for each in told]

    assert answers(OWNER) == answers("nobody@example.org")


def test_simultaneous_guesses_cannot_pass_the_limit(world):
    world.person("a")

    def guess(number):
        caller = Caller(world.site.secret_key, f"network {number}")
        with pytest.raises(ServiceError) as refusal:
            passwords.sign_in(world.site.db, OWNER, "wrong", caller, TokenKind.API)
        return refusal.value.status

    with ThreadPoolExecutor(8) as pool:
        assert Counter(pool.map(guess, range(40))) == {401: 30, 429: 10}


@on_sqlite
def test_changing_the_password_has_tries_of_its_own(world):
    owner = world.person("a")

    def change(current):
        body = {"current_password": current, "new_password": NEW}
        return owner.post("/api/v1/account/password", json=body).status_code

    assert Device(world, "testclient").guess(11) + guess_from_many(world, 21, 1) == 30
    assert change(PASSWORD) == 204
    assert [change("wrong") for _ in range(10)] + [change(NEW)] == [403] * 10 + [429]
    assert sign_in(world, OWNER, NEW).status_code == 201


@on_sqlite
def test_no_address_is_stored(world):
    world.person("a")
    device = Device(world, HOME)
    device.guess(2), device.by_api()
    account = {"email": "new@example.org", "password": PASSWORD}
    device.http.post("/sign-up", data=account), device.http.post("/api/v1/accounts", json=account)
    with world.site.db.read() as session:
        keys = " ".join(session.scalars(sa.select(RateEvent.key)))
    assert "sign-ups" in keys
    assert not any(text in keys for text in (HOME, OWNER, digest_of(HOME), digest_of(OWNER)))


@on_sqlite
@pytest.mark.parametrize(
    ("path", "encoding"),
    [("/api/v1/tokens", "json"), ("/sign-in", "data"), ("/api/v1/accounts", "json"), ("/sign-up", "data")],
)
def test_requests_that_wait_for_a_hash_hold_up_no_page(world, monkeypatch, path, encoding):
    go_on, real = threading.Event(), passwords._hasher

    def held(function):
        return lambda *arguments: go_on.wait() and function(*arguments)

    monkeypatch.setattr(passwords, "_hasher", SimpleNamespace(hash=held(real.hash), verify=held(real.verify)))

    async def ask(address, method, url, **options):
        transport = httpx.ASGITransport(world.client.app, client=(address, 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://site") as client:
            return (await client.request(method, url, **options)).status_code

    async def crowd_and_visitor():
        bodies = ({encoding: {"email": f"{n}@example.org", "password": PASSWORD}} for n in range(50))
        crowd = asyncio.gather(
            *(ask(f"198.51.100.{n}", "POST", path, **body) for n, body in enumerate(bodies))
        )
        try:
            async with asyncio.timeout(30):
                return [await ask(HOME, "GET", url) for url in ("/healthz", "/") * 5]
        finally:
            go_on.set()
            await crowd

    assert set(asyncio.run(crowd_and_visitor())) == {200}


def test_changing_the_password_signs_out_browsers_and_keeps_tokens(world):
    person = world.person("a")
    world.client.post("/sign-in", data={"email": person.email, "password": PASSWORD})
    assert world.client.get("/account").status_code == 200
    cookies = dict(world.client.cookies)
    world.client.cookies.clear()
    person.do("POST", "/api/v1/account/password", current_password=PASSWORD, new_password=NEW)
    world.client.cookies.update(cookies)
    assert (world.client.get("/account").status_code, person.get("/api/v1/account").status_code) == (303, 200)
    assert sign_in(world, person.email, NEW).status_code == 201
