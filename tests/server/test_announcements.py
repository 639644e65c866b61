"""Announcements, those that changes make by themselves, and the teams' addresses."""

import csv
import re
from xml.etree import ElementTree

import pytest
import sqlalchemy as sa

from roadboard_server.accounts.mail import send_pending_emails
from roadboard_server.accounts.models import OutboxEmail, User
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.times import utc_now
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
    assert all(feed.findtext(name, namespaces=ATOM) for name in ("title", "updated", "author/name"))
    assert feed.findtext("id", namespaces=ATOM).startswith("urn:uuid:")  # It must stay when the site moves.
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
    assert "mailto:ask@example.org" in world.visitor.get("/challenges/pvps").text
    one = f"{NEWS}/{organizer.do('POST', NEWS, text=text)['id']}"
    links = FEED, "mailto:ask@example.org", "https://example.org/f", "https://example.org/x"
    for page in pages():
        assert all(part in page for part in ("Room &lt;b&gt;4", *(f'href="{link}"' for link in links)))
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
        session.add_all(OutboxEmail(user_id=user_id, subject=str(n), body="") for n in range(24))
        session.add(OutboxEmail(user_id=user_id, subject="Link", body="", link_query=""))
    with running_smtp(port) as mailbox:
        send_pending_emails(world.site.settings, world.site.db)
        messages = [message for _, message in mailbox.take()]
    assert [each["Subject"] for each in messages] == ["Link", "[Panoptic] Room 4", *map(str, range(24))]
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
        organizer.do("PATCH", url, **changes)
        newest, *earlier = texts(world)
        assert (len(earlier), words in newest) == (count, True), newest
        assert [email for email, _ in take_outbox(world)] == [team.email]
    organizer.do("PATCH", CHALLENGE, title="New", description="New", rules="Be\nquick")
    organizer.do("PATCH", TEST, show_classes=True, closed=False, grace_minutes=1, no_quota=True)
    organizer.do("PATCH", f"{TEST}?dry_run=true", grace_minutes=5, closes_at="2999-01-01T00:00:00Z")
    assert organizer.patch(TEST, closes_at="2999-01-01T00:00:00Z", rank_by="nothing").status_code == 422
    assert len(texts(world)) == len(steps)


def test_a_challenge_file_announces_its_changes_together_and_a_draft_only_to_its_teams(world, tmp_path):
    assert texts(world) == []
    edited = CHALLENGE_FILE.replace("Be fair", "Be kind") + "closes_at = 2999-01-01T00:00:00Z\n"
    path = write_challenge(tmp_path / "edited", edited)
    for _ in range(2):
        apply_challenge(world.site, path)
    [text] = texts(world)
    assert [line.split()[1] for line in text.splitlines()] == ["deadline", "rules"]

    organizer = world.organizer
    organizer.start_team("Our own")
    organizer.do("POST", f"{CHALLENGE}/unpublish")
    organizer.do("PATCH", TEST, closes_at=None)
    organizer.do("POST", f"{CHALLENGE}/publish")
    assert texts(world) == [text]

    team = world.team("a")
    take_outbox(world)
    organizer.do("POST", f"{CHALLENGE}/unpublish")
    organizer.do("PATCH", TEST, closes_at="2998-01-01T00:00:00Z")
    assert organizer.do("POST", NEWS, text="Soon", mail=True)["recipients"] == 0
    assert take_outbox(world) == []
    organizer.do("POST", f"{CHALLENGE}/publish")
    assert dict(take_outbox(world))[team.email].startswith("[Panoptic] The deadline of test is now 2998")
    for action, words in (("archive", "takes no more submissions"), ("publish", "no longer archived")):
        organizer.do("POST", f"{CHALLENGE}/{action}")
        assert words in texts(world)[0]


def test_setting_up_floods_no_one(world):
    organizer, split = world.organizer, f"{CHALLENGE}/splits/next"
    world.team("a")
    organizer.request("PUT", f"{split}/truth", content=zipped_truth(TRUTHS["test"]))
    organizer.do("PATCH", split, closes_at="2999-01-01T00:00:00Z", quota={"submissions": 1, "days": 30})
    assert (len(texts(world)), take_outbox(world)) == (1, [])

    def outbox():
        with world.site.db.read() as session:
            return session.scalars(sa.select(OutboxEmail).order_by(OutboxEmail.id)).all()

    for day in range(2, 9):
        organizer.do("PATCH", split, closes_at=f"2999-01-0{day}T00:00:00Z")
    assert [mail.due_at > utc_now() for mail in outbox()] == [False] * 4 + [True]
    assert re.findall(r"is now 2999-01-0(.)", outbox()[-1].body) == ["6", "7", "8"]
    last, before, *_ = (f"{NEWS}/{each['id']}" for each in organizer.do("GET", NEWS)["announcements"])
    organizer.do("DELETE", last)
    organizer.do("PATCH", before, text="It is now 2999-01-09.")
    *_, gathered = outbox()
    assert (re.findall(r"is now 2999-01-0(.)", gathered.body), gathered.due_at > utc_now()) == (
        ["6", "9"],
        True,
    )
    assert "to be mailed at" in world.page_for(organizer, "/manage/pvps/announcements")
    organizer.do("DELETE", f"{CHALLENGE}?confirm=all")
    assert outbox() == []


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
