"""Announcements, those that changes make by themselves, and the teams' addresses."""

import csv
import re
from xml.etree import ElementTree

import pytest
import sqlalchemy as sa

from roadboard_server.accounts.mail import send_pending_emails
from roadboard_server.accounts.models import OutboxEmail, User
from roadboard_server.challenges.models import Challenge, ChallengeState
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support.services import free_port, running_smtp
from tests.support.world import (
    CHALLENGE,
    CHALLENGE_FILE,
    TEST,
    TRUTHS,
    relabelled,
    write_challenge,
    zipped_truth,
)

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

NEWS, FEED = f"{CHALLENGE}/announcements", "/challenges/pvps/announcements.atom"
ATOM = {"": "http://www.w3.org/2005/Atom"}


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def world(make_world, port):
    return make_world(
        smtp_url=f"smtp://127.0.0.1:{port}", public_url="https://board.example.org", mail_from="b@example.org"
    )


def texts(world):
    return [each["text"] for each in world.visitor.do("GET", NEWS)["announcements"]]


def take_outbox(world):
    with world.site.db.write() as session:
        mails = [(each.user.email, each.subject) for each in session.scalars(sa.select(OutboxEmail))]
        session.execute(sa.delete(OutboxEmail))
    return mails


def feed_entries(world):
    feed = ElementTree.fromstring(world.visitor.get(FEED).content)
    assert all(feed.findtext(name, namespaces=ATOM) for name in ("id", "title", "updated", "author/name"))
    return [
        {name: entry.findtext(name, namespaces=ATOM) for name in ("id", "title", "updated", "content")}
        for entry in feed.findall("entry", ATOM)
    ]


def test_one_is_posted_corrected_and_deleted_on_every_page_and_in_the_feed(world):
    team, organizer, text = (
        world.team("a"),
        world.organizer,
        "Room <b>4</b> & more\nSee https://example.org/x",
    )
    organizer.do("PATCH", CHALLENGE, title="A\x0bB", contact="ask@example.org", forum="https://example.org/f")

    def pages():
        public = ("/challenges/pvps", "/challenges/pvps/test", "/announcements/pvps")
        own = ("/challenges/pvps/test/submit", "/teams/pvps")
        return [world.visitor.get(url).text for url in public] + [world.page_for(team, url) for url in own]

    assert feed_entries(world) == []
    for page in pages():
        assert all(
            f'href="{link}"' in page for link in (FEED, "mailto:ask@example.org", "https://example.org/f")
        )
    one = f"{NEWS}/{organizer.do('POST', NEWS, text=text)['id']}"
    assert all("Room &lt;b&gt;4" in page and 'href="https://example.org/x"' in page for page in pages())
    [first] = feed_entries(world)
    assert (first["title"], first["content"]) == ("Room <b>4</b> & more", text)

    organizer.do("PATCH", one, text="Room 5")
    [second] = feed_entries(world)
    assert (second["id"], second["content"]) == (first["id"], "Room 5")
    assert second["updated"] > first["updated"]
    for bad in (" \n", "a\x1b[2J", "a" * 10_001):
        assert organizer.post(NEWS, json={"text": bad}).status_code == 422
    organizer.do("POST", "/api/v1/challenges", slug="other", title="Other")
    assert organizer.request("DELETE", one.replace("pvps", "other")).status_code == 404
    organizer.do("DELETE", one)
    assert (feed_entries(world), take_outbox(world)) == ([], [])
    assert "Room" not in world.visitor.get("/challenges/pvps").text
    actions = [event["action"] for event in organizer.do("GET", f"{CHALLENGE}/audit")["events"][:3]]
    assert actions == [f"{verb} an announcement" for verb in ("deleted", "corrected", "posted")]


def test_mail_goes_once_to_members_who_want_it_and_follows_a_change_of_mind(world):
    team, organizer = world.team("a"), world.organizer
    world.person("quiet").join(team).do("PATCH", "/api/v1/account", wants_mail=False)
    world.person("loner")
    counts = [
        organizer.do("POST", NEWS, text="Room 4", mail=mail)["recipients"] for mail in (False, True, True)
    ]
    assert (counts, texts(world)) == ([0, 1, 0], ["Room 4"])
    assert take_outbox(world) == [(team.email, "[Panoptic] Room 4")]

    one = f"{NEWS}/{organizer.do('POST', NEWS, text='Lunch at 1', mail=True)['id']}"
    organizer.do("PATCH", one, text="Lunch at 2")
    assert take_outbox(world) == [(team.email, "[Panoptic] Correction: Lunch at 2")]
    organizer.do("PATCH", one, text="Lunch at 3")
    assert take_outbox(world) == []
    assert organizer.do("PATCH", one, mail=True)["recipients"] == 1
    organizer.do("DELETE", one)
    assert take_outbox(world) == []


def test_a_large_mailing_arrives_whole_and_holds_up_no_password_link(world, port):
    world.organizer.do("PATCH", CHALLENGE, contact="ask@example.org", forum="https://example.org/f")
    team = world.team("a")
    world.organizer.do("POST", NEWS, text="Room 4", mail=True)
    with world.site.db.write() as session:
        user_id = session.scalar(sa.select(User.id).where(User.email == team.email))
        session.add_all(OutboxEmail(user_id=user_id, subject=str(n), body="") for n in range(44))
        session.add(OutboxEmail(user_id=user_id, subject="Link", body="", link_query=""))
    with running_smtp(port) as mailbox:
        send_pending_emails(world.site.settings, world.site.db)
        messages = [message for _, message in mailbox.take()]
    assert [each["Subject"] for each in messages] == ["Link", "[Panoptic] Room 4", *map(str, range(44))]
    assert messages[1]["From"] == "Roadboard <b@example.org>"
    for part in ("https://board.example.org/announcements/pvps#", "ask@example.org", "https://example.org/f"):
        assert part in messages[1].get_content()


def test_each_change_of_the_terms_announces_itself_once(world):
    team, organizer = world.team("a"), world.organizer
    steps = [
        (
            TEST,
            {"closes_at": "2999-05-31T23:59:00+02:00"},
            "deadline of test is now 2999-05-31 21:59:00 UTC.",
        ),
        (TEST, {"closes_at": "2999-06-07T00:00:00Z"}, "It was 2999-05-31 21:59:00 UTC."),
        (TEST, {"grace_minutes": 1}, "grace period of test is now 1 minute."),
        (TEST, {"closes_at": None}, "no longer applies"),
        (
            TEST,
            {"quota": {"submissions": 5, "days": 1}},
            "now 5 submissions per day. It was 3 submissions per 30",
        ),
        (
            TEST,
            {"closed": True, "no_quota": True},
            "closed to submissions.\nThe quota of test is now unlimited",
        ),
        (TEST, {"closed": False}, "open for submissions"),
        (CHALLENGE, {"rules": "Be kind", "minor_edit": True}, "version 2. It is a minor edit"),
        (CHALLENGE, {"rules": "Be quick"}, "version 3. A team can submit again once"),
    ]
    for count, (url, changes, words) in enumerate(steps):
        organizer.do("PATCH", f"{url}?dry_run=true", **changes)
        assert len(texts(world)) == count
        for _ in range(2):
            organizer.do("PATCH", url, **changes)
        assert (len(texts(world)), words in texts(world)[0]) == (count + 1, True), texts(world)[0]
        assert [email for email, _ in take_outbox(world)] == [team.email]
    organizer.do("PATCH", CHALLENGE, title="New", description="New", rules="Be\nquick")
    organizer.do("PATCH", TEST, show_classes=True)
    assert organizer.patch(TEST, closes_at="2999-01-01T00:00:00Z", rank_by="nothing").status_code == 422
    assert len(texts(world)) == len(steps)


def test_a_challenge_file_announces_all_of_its_changes_together_and_a_draft_none(world, tmp_path):
    assert texts(world) == []
    edited = CHALLENGE_FILE.replace("Be fair", "Be kind") + "closes_at = 2999-01-01T00:00:00Z\n"
    path = write_challenge(tmp_path / "edited", edited)
    for _ in range(2):
        apply_challenge(world.site, path)
    [text] = texts(world)
    assert [line.split()[1] for line in text.splitlines()] == ["deadline", "rules"]

    world.team("a")
    with world.site.db.write() as session:
        session.scalars(sa.select(Challenge)).one().state = ChallengeState.DRAFT
    world.organizer.do("PATCH", TEST, closes_at=None)
    assert len(world.organizer.do("GET", NEWS)["announcements"]) == 1
    assert world.organizer.do("POST", NEWS, text="Soon", mail=True)["recipients"] == 0


def test_new_ground_truth_is_announced_without_details_and_not_through_a_freeze(world):
    organizer = world.organizer
    world.team("a").submit()
    world.score_all()

    def replace(images):
        assert organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(images)).is_success
        return texts(world)

    [changed] = replace(relabelled(1))
    assert ("ground truth of test has changed" in changed, re.search(r"\d", changed)) == (True, None)
    assert "called off" in replace(TRUTHS["test"])[0]
    organizer.do("POST", f"{TEST}/freeze")
    frozen = texts(world)
    assert replace(relabelled(2)) == frozen
    world.score_all()
    organizer.do("POST", f"{TEST}/reveal")
    assert "has changed since the freeze began" in texts(world)[0]
    assert len(texts(world)) == len(frozen) + 1 == 4


def test_the_teams_addresses_are_exported_at_any_time(world):
    team = world.person("a").start_team("=1+1, Über")
    world.person("b").join(team).do("PATCH", "/api/v1/account", wants_mail=False)
    world.person("loner")
    assert list(csv.reader(world.organizer.get(f"{CHALLENGE}/addresses.csv").text.splitlines())) == [
        ["team", "status", "email", "wants_mail"],
        ["'=1+1, Über", "active", "a@example.org", "yes"],
        ["'=1+1, Über", "active", "b@example.org", "no"],
    ]
    assert world.organizer.do("GET", f"{CHALLENGE}/audit")["events"][0]["detail"] == "2 members"
