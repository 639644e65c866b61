"""On a site without mail."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.message import EmailMessage

import pytest

from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import User
from roadboard_server.accounts.passwords import hash_password
from roadboard_server.accounts.users import require_address
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.organizing.accounts import reset_link_by_host
from roadboard_server.times import utc_now
from tests.support.world import CHALLENGE, PASSWORD, Person, relabelled, zipped_truth

NEW = "another long password"
OTHER = "/api/v1/challenges/other"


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
    other.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    assert other.do("GET", "/api/v1/challenges/other/accounts") == {"accounts": []}
    other.request("PUT", "/api/v1/challenges/other/splits/test/truth", content=zipped_truth(relabelled(1)))
    assert sign_up(world, "undecided@example.org").status_code == 422
    world.organizer.do("POST", f"{CHALLENGE}/accounts/reject", email="new@example.org")
    sign_up(world, challenge="pvps")
    foreign = other.do("POST", "/api/v1/challenges/other/registration-code")["code"]
    assert sign_up(world, code=foreign, password=NEW).status_code == 409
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


@pytest.mark.parametrize(
    "email", ["me@localhost", "me@lab.test", "me@pc.local", "me@intranet", "jörg@example.org"]
)
def test_private_domains_and_other_alphabets_are_addresses(email):
    assert require_address(f" {email.upper()}\n") == email


@pytest.mark.parametrize(
    "email", ["<a@b>", "a@[10.0.0.1]", "a(b)@c", "a%b@c", "b!a@c", "a@b.", "a@-b", "a" * 999]
)
def test_an_address_is_plain_and_direct(email):
    with pytest.raises(Invalid, match="is not an e-mail address"):
        require_address(email)


def test_a_mail_header_reads_whatever_passes_as_that_one_address():
    pieces = [*"@,;:<>()[]\\\"'=?. \n\r\u037e\u2028\uff0c\uff20\u3002é", "=?utf-8?q?a=2Cb?=", *["ab"] * 30]
    choose, passed = random.Random(0).choices, 0
    for _ in range(3000):
        try:
            address = require_address("@".join("".join(choose(pieces, k=3)) for _ in range(2)))
        except Invalid:
            continue
        message = EmailMessage()
        message["To"] = address
        assert [each.addr_spec for each in message["To"].addresses] == [address]
        passed += 1
    assert passed > 100


def test_an_existing_account_signs_in_whatever_the_rules_for_new_addresses(world):
    emails = ("me@localhost", "me@pc.local", "me@my_host", "me@-pc-", "me@ab--c.org", "me@xn--0.org")
    with world.site.db.write() as session:
        stored = {"password_hash": hash_password(PASSWORD), "verified_at": utc_now()}
        session.add_all(User(email=email, mailbox=mailbox_of(email), **stored) for email in emails)
    assert {sign_in(world, f" {email.upper()}").status_code for email in emails} == {201}
    assert sign_in(world, "me\0@localhost").status_code == 401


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
    other.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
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


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("me@x.org", "Me+1+2@X.org", True),
        ("m.e+a@gmail.com", "me@googlemail.com", True),
        ("me@bücher.example", "me@xn--bcher-kva.example", True),
        ("me@x.org", "me@\uff58.org", True),
        ("me@my_host", "me+1@my_host", True),
        ("m.e@x.org", "me@x.org", False),
        ("me-1@x.org", "me@x.org", False),
        ("me@faß.de", "me@fass.de", False),
    ],
)
def test_which_spellings_reach_one_mailbox(one, other, is_same):
    assert (mailbox_of(one) == mailbox_of(other)) == is_same


def test_one_mailbox_gets_one_account_by_request_by_code_and_from_the_host(world):
    code = world.organizer.do("POST", f"{CHALLENGE}/registration-code")["code"]
    assert [sign_up(world, f"me+{n}@example.org").status_code for n in range(2)] == [202, 409]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: sign_up(world, f"me+x{n}@example.org", code=code), range(4)))
    assert sorted(answer.status_code for answer in answers) == [202, 409, 409, 409]
    assert world.organizer.do("GET", f"{CHALLENGE}/accounts") == {"accounts": []}
    refusal = sign_up(world, "me@example.org")
    assert (refusal.status_code, "me+x" in refusal.text) == (409, False)
    with pytest.raises(Conflict, match=r"an account, as me\+x"):
        world.person("me+host")


@pytest.fixture
def outsider(world):
    """Came by the code of another challenge, whose organizer is `world.other`."""
    assert world.organizer
    world.other = world.person("other", is_organizer=True)
    world.other.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    world.other_code = world.other.do("POST", f"{OTHER}/registration-code")["code"]
    sign_up(world, code=world.other_code, challenge="pvps")
    return Person(world.client, "new@example.org", sign_in(world).json()["token"])


def ways_in(person, member):
    """The statuses of joining the member's team, and of starting one."""
    secret = member.do("POST", f"{CHALLENGE}/invitations")["invitation"]
    joined = person.post(f"{CHALLENGE}/members", json={"invitation": secret, "accept_rules": True})
    person.post(f"{CHALLENGE}/team/leave")
    started = person.post(f"{CHALLENGE}/teams", json={"name": "New", "accept_rules": True})
    return joined.status_code, started.status_code


def test_admission_to_one_challenge_admits_to_no_other(world, outsider):
    team, url = world.team("a"), f"{CHALLENGE}/admission"
    outsider.do("POST", f"{OTHER}/teams", name="There", accept_rules=True)
    assert (ways_in(outsider, team), outsider.do("GET", url)) == ((403, 403), {"admission": "not admitted"})
    assert "Ask for approval" in world.page_for(outsider, "/teams/pvps")
    assert [outsider.post(url, json={"code": code}).status_code for code in (world.other_code, "x")] == [
        422,
        422,
    ]
    code = world.organizer.do("POST", f"{CHALLENGE}/registration-code")["code"]
    assert outsider.do("POST", url, code=code.upper()) == {"admission": "admitted"}
    assert (outsider.request("DELETE", url).status_code, ways_in(outsider, team)) == (404, (201, 201))


def test_an_existing_account_asks_and_outlives_a_rejection(world, outsider):
    team, url, organizer = world.team("a"), f"{CHALLENGE}/admission", world.organizer

    def waiting():
        return [account["email"] for account in organizer.do("GET", f"{CHALLENGE}/accounts")["accounts"]]

    assert outsider.do("POST", url) == outsider.do("POST", url) == {"admission": "waiting"}
    assert (waiting(), ways_in(outsider, team)) == ([outsider.email], (403, 403))
    assert reset_link(organizer, outsider).status_code == 404
    assert world.other.post(f"{OTHER}/accounts/approve", json={"email": outsider.email}).status_code == 404
    outsider.do("DELETE", url)
    assert waiting() == []
    outsider.do("POST", url)
    organizer.do("POST", f"{CHALLENGE}/accounts/reject", email=outsider.email)
    assert (waiting(), ways_in(outsider, team)) == ([], (403, 403))
    assert outsider.do("GET", f"{OTHER}/admission") == {"admission": "admitted"}

    outsider.do("POST", url)
    link = world.other.do("POST", f"{OTHER}/accounts/reset-link", email=outsider.email)["link"]
    organizer.do("POST", f"{CHALLENGE}/accounts/approve", email=outsider.email)
    assert (use(world, link), reset_link(organizer, outsider).status_code) == (404, 403)
    assert ways_in(outsider, team) == (201, 201)


def test_the_hosts_link_admits_a_waiting_account_to_the_challenge_that_it_asked_for(world):
    sign_up(world)
    with world.site.db.write() as session:
        link = reset_link_by_host(world.site, session, "new@example.org")
    assert use(world, link) == 204
    Person(world.client, token=sign_in(world, password=NEW).json()["token"]).start_team("New")
