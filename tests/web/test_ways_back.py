"""Slips at signing up, in and out, none of which may end nowhere."""

import re
from datetime import timedelta

import pytest

from roadboard_server.http.dependencies import SESSION_COOKIE
from roadboard_server.maintenance import housekeeping
from roadboard_server.times import utc_now
from tests.support.services import free_port, running_smtp
from tests.support.world import CHALLENGE, PASSWORD, relabelled, zipped_truth

SITE, OTHER = "https://board.example.org", "/api/v1/challenges/other"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def two(world):
    world.organizer.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    world.organizer.request("PUT", f"{OTHER}/splits/test/truth", content=zipped_truth(relabelled(1)))
    return world


@pytest.fixture
def mailing(make_world):
    with running_smtp(port := free_port()) as mailbox:
        world = make_world(smtp_url=f"smtp://127.0.0.1:{port}", public_url=SITE, mail_from="b@example.org")
        world.mailbox = mailbox
        yield world


def sign_up(world, **fields):
    return world.client.post("/sign-up", data={"email": "dana@example.org", "password": PASSWORD} | fields)


def code_of(world, challenge):
    return world.organizer.do("POST", f"{challenge}/registration-code")["code"]


def admissions(world):
    return [world.visitor.do("GET", f"{each}/admission")["admission"] for each in (CHALLENGE, OTHER)]


def invitation(world):
    return f"/join/{world.team('a').do('POST', f'{CHALLENGE}/invitations')['invitation']}"


def mailed_link(world):
    [(_, message)] = world.mailbox.take()
    return re.search(r"/set-password/\S+", message.get_content())[0]


def submit(world, page, **fields):
    """Sends the page's form with its hidden field."""
    action = re.search(r'class="card narrow" method="post"(?: action="(.*?)")?', page.text)[1]
    hidden = re.search(r'name="next" value="(.*?)"', page.text)[1]
    return world.client.post(action or page.url, data={"next": hidden} | fields)


@pytest.mark.parametrize("first", ["waiting", "admitted"])
def test_the_wrong_challenge_and_then_the_right_ones_code(two, first):
    sign_up(two, challenge="other", code=code_of(two, OTHER) * (first == "admitted"))
    two.client.cookies.clear()
    code = code_of(two, CHALLENGE)
    assert "same address and password" in sign_up(two, code=code, password="a stranger's password").text
    assert sign_up(two, code=code, next="/teams/pvps").headers["Location"] == "/teams/pvps"
    assert admissions(two) == ["admitted", first]


def test_the_wrong_challenges_rejection_spares_the_right_request(two):
    for slug in ("other", "pvps", "pvps"):
        assert "Waiting for approval" in sign_up(two, challenge=slug).text
    two.organizer.do("POST", f"{OTHER}/accounts/reject", email="dana@example.org")
    two.organizer.do("POST", f"{CHALLENGE}/accounts/approve", email="dana@example.org")
    assert sign_up(two, challenge="pvps").status_code == 303
    assert admissions(two) == ["admitted", "not admitted"]


@on_sqlite
def test_signing_up_again_gives_no_more_guesses_at_a_password(world):
    world.person("dana")
    assert [sign_up(world, password="a wrong password").status_code for _ in range(11)] == [409] * 10 + [429]


@on_sqlite
def test_an_invitation_chooses_its_challenge_and_waits_for_the_approval(two):
    path = invitation(two)
    for way in (path, "/teams/pvps"):
        assert 'value="pvps" selected' in two.client.get(f"/sign-up?next={way}").text
    sign_up(two, challenge="pvps", next=path)
    two.organizer.do("POST", f"{CHALLENGE}/accounts/approve", email="dana@example.org")
    forms = [{"email": f"{name}@example.org", "password": PASSWORD} for name in ("a", "dana", "dana")]
    assert [two.client.post("/sign-in", data=form).headers["Location"] for form in forms] == ["/", path, "/"]


@on_sqlite
def test_an_invitation_outlasts_an_organizers_reset_link(world):
    path, dana = invitation(world), world.team("dana")
    assert f'href="/forgot-password?next={path}"' in world.client.get(f"/sign-in?next={path}").text
    world.client.get(f"/forgot-password?next={path}")
    link = world.organizer.do("POST", f"{CHALLENGE}/accounts/reset-link", email=dana.email)["link"]
    assert submit(world, world.client.get(link), password=PASSWORD).headers["Location"] == path
    assert "for a new link" in world.client.post(link, data={"password": PASSWORD}).text


@on_sqlite
@pytest.mark.parametrize("start", ["/forgot-password", "/sign-up"])
def test_an_expired_link_offers_a_new_one_that_keeps_the_invitation(mailing, set_time, start):
    path = invitation(mailing)
    if start == "/forgot-password":
        mailing.person("dana")
    submit(mailing, mailing.client.get(f"{start}?next={path}"), email="dana@example.org")
    link = mailed_link(mailing)
    set_time(utc_now() + timedelta(days=8))
    housekeeping(mailing.site)
    expired = mailing.client.get(link)
    assert expired.status_code == 404
    submit(mailing, expired, email="dana@example.org")
    assert (
        submit(mailing, mailing.client.get(mailed_link(mailing)), password=PASSWORD).headers["Location"]
        == path
    )


@on_sqlite
@pytest.mark.parametrize("route", ["/forgot-password", "/sign-up"])
def test_the_page_names_the_spelling_that_gets_the_mail_and_reveals_no_account(mailing, route):
    mailing.person("dana")
    known, unknown = (
        mailing.client.post(route, data={"email": f"{name}+x@example.org"}).text for name in ("dana", "eli")
    )
    assert ("<b>dana@example.org</b>" in known, known.replace("dana", "eli")) == (True, unknown)
    recipients, message = mailing.mailbox.take()[0]
    assert (recipients, "Sign in as dana@example.org" in message.get_content()) == (
        ["dana@example.org"],
        True,
    )


@on_sqlite
def test_an_old_tab_signs_out_whatever_has_happened_since(world):
    form = {"email": world.person("a").email, "password": PASSWORD}
    ended = world.client.post("/sign-in", data=form).cookies[SESSION_COOKIE]
    world.client.post("/sign-out")
    newer = world.client.post("/sign-in", data=form).cookies[SESSION_COOKIE]
    for cookie in ("", f"{SESSION_COOKIE}={ended}", f"{SESSION_COOKIE}={newer}"):
        headers = {"Cookie": cookie, "Sec-Fetch-Site": "same-origin"}
        answer = world.client.post("/sign-out", headers=headers)
        assert (answer.status_code, "Max-Age=0" in answer.headers["Set-Cookie"]) == (303, True)
        assert world.client.get("/api/v1/account", headers=headers).status_code == 401


@on_sqlite
def test_a_draft_is_neither_offered_nor_named_by_an_invitation(two):
    organizer = two.organizer
    organizer.do("POST", "/api/v1/challenges", slug="next", title="Secret plan")
    organizer.do("POST", "/api/v1/challenges/next/teams", name="Trial", accept_rules=True)
    path = f"/join/{organizer.do('POST', '/api/v1/challenges/next/invitations')['invitation']}"
    pages = [two.client.get(path), two.client.get(f"/sign-up?next={path}"), sign_up(two, challenge="next")]
    assert [(page.status_code, "Secret plan" in page.text) for page in pages] == [
        (404, False),
        (200, False),
        (404, False),
    ]
