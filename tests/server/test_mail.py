"""Against a real SMTP server."""

import re
import ssl
from datetime import timedelta

import pytest
from aiosmtpd.smtp import AuthResult

from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import User
from roadboard_server.maintenance import housekeeping
from roadboard_server.settings import Settings
from roadboard_server.times import utc_now
from tests.support.services import free_port, running_smtp, self_signed
from tests.support.world import CHALLENGE, PASSWORD, Person

SITE = "https://board.example.org"


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def mailing_world(make_world, port):
    def make(start="smtp://"):
        return make_world(
            smtp_url=f"{start}127.0.0.1:{port}", public_url=f"{SITE}/", mail_from="Board <b@example.org>"
        )

    return make


def link_in(message):
    return re.search(rf"{SITE}(/set-password/\S+)", message.get_content())[1]


def test_signing_up_and_resetting(mailing_world, port):
    world = mailing_world()
    with running_smtp(port) as mailbox:
        form = {"email": "A@example.org", "next": "/teams/pvps"}
        assert world.client.post("/sign-up", data=form, headers={"Host": "evil.example"}).status_code == 200
        [(recipients, message)] = mailbox.take()
        assert (recipients, "evil" in message.as_string()) == (["a@example.org"], False)
        assert 'value="/teams/pvps"' in world.client.get(link_in(message)).text
        assert world.client.post(link_in(message), data={"password": PASSWORD}).status_code == 303
        assert "a@example.org" in world.client.get("/account").text

        answers = [
            world.client.post(f"/api/v1/{route}", json={"email": email})
            for route in ("password-resets", "accounts")
            for email in ("a@example.org", "b@example.org")
        ]
        assert (answers[0].content, answers[2].content) == (answers[1].content, answers[3].content)
        assert [(message["To"], message["Subject"]) for _, message in mailbox.take()] == [
            ("a@example.org", "Reset your password"),
            ("a@example.org", "Reset your password"),
            ("b@example.org", "Confirm your address"),
        ]
        chosen_early = {"email": "c@example.org", "password": PASSWORD}
        assert world.client.post("/api/v1/accounts", json=chosen_early).status_code == 422
        flood = [world.client.post("/api/v1/accounts", json={"email": "c@example.org"}) for _ in range(6)]
        assert (flood[-1].status_code, len(mailbox.take())) == (429, 5)
    assert (
        world.organizer.post(f"{CHALLENGE}/accounts/reset-link", json={"email": "a@example.org"}).status_code
        == 409
    )


def test_results_reach_the_team_after_an_outage_and_names_stay_text(mailing_world, port, set_time):
    world = mailing_world()
    team = world.team("a")
    world.person("quiet").join(team).do("PATCH", "/api/v1/account", wants_mail=False)
    name = "Über =?utf-8?q?=0ABcc:_x?="
    scored = team.submit(method=name)
    team.submit(b"junk")
    world.score_all()
    housekeeping(world.site)
    with running_smtp(port) as mailbox:
        set_time(utc_now() + timedelta(minutes=2))
        housekeeping(world.site)
        housekeeping(world.site)
        (to, failure), (also_to, success) = mailbox.take()
    assert to == also_to == ["a@example.org"]
    assert (success["Subject"], success["Bcc"]) == (
        f"[Panoptic] {name.replace('=?', '= ?')} on test is scored",
        None,
    )
    assert "wSTQ: 100.00" in success.get_content()
    assert f"{SITE}/submissions/{scored}" in success.get_content()
    assert "not valid" in failure.get_content()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("server", ["trusted", "untrusted", "without TLS"])
def test_a_password_goes_only_over_verified_tls(mailing_world, port, tmp_path, monkeypatch, server):
    (key, certificate), logins = self_signed(tmp_path), []
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    if server == "trusted":
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    def authenticate(*arguments):
        logins.append(arguments[-1].password)
        return AuthResult(success=True)

    options = {"tls_context": None if server == "without TLS" else tls, "auth_require_tls": False}
    with running_smtp(port, authenticator=authenticate, **options) as mailbox:
        mailing_world("smtp://me:p%40ss@").client.post("/api/v1/accounts", json={"email": "a@example.org"})
    assert (logins, len(mailbox.take())) == (([b"p@ss"], 1) if server == "trusted" else ([], 0))


def test_mail_needs_the_sites_own_address():
    with pytest.raises(ValueError, match="PUBLIC_URL"):
        Settings(smtp_url="smtp://127.0.0.1", mail_from="a@example.org")


def test_one_mailbox_gets_one_account_and_one_limit(mailing_world, port):
    world = mailing_world()
    with running_smtp(port) as mailbox:

        def sign_up(name):
            world.visitor.do("POST", "/api/v1/accounts", email=f"{name}@example.org")
            [(_, message)] = mailbox.take()
            return message

        links = [link_in(sign_up(name)) for name in ("a_b+slip", "a_b+1")]
        assert [world.client.post(link, data={"password": PASSWORD}).status_code for link in links] == [
            404,
            303,
        ]
        world.client.cookies.clear()
        names = [sign_up(name)["To"].partition("@")[0] for name in ("a_b+2", "a_b", "a_b+3", "a-b+1", "a_bc")]
        assert names == ["a_b+1"] * 3 + ["a-b+1", "a_bc"]
        assert world.visitor.post("/api/v1/accounts", json={"email": "a_b+4@example.org"}).status_code == 429


def test_an_account_with_an_address_that_a_new_one_could_not_have_gets_its_reset_link(mailing_world, port):
    world, email = mailing_world(), "me@my_host"
    with world.site.db.write() as session:
        session.add(User(email=email, mailbox=mailbox_of(email), verified_at=utc_now()))
    with running_smtp(port) as mailbox:
        assert world.client.post("/api/v1/password-resets", json={"email": "me"}).status_code == 422
        world.visitor.do("POST", "/api/v1/password-resets", email=email)
        assert [to for to, _ in mailbox.take()] == [[email]]


def test_another_spelling_leads_to_the_mailboxs_account_which_needs_no_admission(mailing_world, port):
    world = mailing_world()
    with running_smtp(port) as mailbox:
        world.visitor.do("POST", "/api/v1/accounts", email="a.b@gmail.com")
        world.visitor.do("POST", "/api/v1/passwords", link=link_in(mailbox.take()[0][1]), password=PASSWORD)
        for route in ("accounts", "password-resets"):
            world.visitor.do("POST", f"/api/v1/{route}", email="ab+1@googlemail.com")
        assert [(to, message["Subject"]) for to, message in mailbox.take()] == [
            (["a.b@gmail.com"], "Reset your password")
        ] * 2
        token = world.visitor.do("POST", "/api/v1/tokens", email="a.b@gmail.com", password=PASSWORD)["token"]
        Person(world.client, token=token).start_team("Proven")

        world.organizer.do("POST", f"{CHALLENGE}/organizers", email="a.b@gmail.com")
        housekeeping(world.site)
        [(_, invitation)] = mailbox.take()
    assert f"{SITE}/account" in invitation.get_content()
