import json
import re
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from roadboard_cli.main import app
from roadboard_server.accounts.models import User
from roadboard_server.accounts.redaction import replacing_address
from roadboard_server.maintenance import housekeeping
from roadboard_server.personal_data import purging
from roadboard_server.personal_data.address_approvals import change_by_host
from roadboard_server.personal_data.host_erasure import erase_by_host
from roadboard_server.personal_data.references import REFERENCES, user_references
from roadboard_server.tables import metadata
from roadboard_server.times import utc_now
from tests.support.scanning import places_of
from tests.support.services import free_port, running_smtp
from tests.support.world import CHALLENGE, PASSWORD, TEST, TRUTHS, Person, entry, final, url, zipped_truth

ACCOUNT, CHANGES = "/api/v1/account", f"{CHALLENGE}/address-changes"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def delete(person):
    person.do("POST", f"{ACCOUNT}/deletion", password=PASSWORD)


def ask(person, email):
    return person.do("POST", f"{ACCOUNT}/address", email=email, password=PASSWORD)


def admin(*arguments):
    done = CliRunner().invoke(app, ["admin", *arguments])
    return str(done.exception or done.stdout)


def finalize(world):
    world.organizer.do("PATCH", TEST, closed=True)
    world.organizer.do("POST", f"{TEST}/finalize", awards=["Winner"])


def check_download(dana, own):
    """It has her own data, and neither a secret nor the organizers' notes on another team."""
    answer = dana.get(f"{ACCOUNT}/data")
    data = answer.json()
    assert "attachment" in answer.headers["Content-Disposition"]
    assert [(each["id"], each["info"]["account"]) for each in data["submissions"]] == [
        (own, "Zelda@Example.org")
    ]
    assert data["final_contacts"] == [{"challenge": "pvps", "split": "test", "team": "Owls"}]
    assert (data["teams"][0]["team"], len(data["quota_charges"])) == ("Owls", 2)
    assert "mate@" not in str(data | {"audit_log": None, "unsent_mail": None})
    to_her = {each["action"] for each in data["audit_log"] if not each["by_you"]}
    assert to_her == {"allowed an extra submission", "changed an address"}
    assert not re.search("organizer@|rival|nuisance|argon2|code_digest", answer.text)


def test_every_column_that_refers_to_a_user_is_downloaded_and_erased():
    """A new one needs a line in REFERENCES. So does a plain id, which no foreign key would show."""
    columns = [column for table in metadata.tables.values() for column in table.columns]
    by_name = {str(column) for column in columns if re.search(r"(user|actor|author)_id$", column.name)}
    assert by_name <= {str(column) for column, _ in user_references()}
    for column, reference in user_references():
        assert set(reference.shown.split()) <= set(column.table.c.keys())
        assert column.nullable or not reference.outlasts
    assert len({each.section for each in REFERENCES.values()}) == len(REFERENCES)


def test_only_the_whole_address_is_replaced():
    others = "jordana@x.org j.dana@x.org o'dana@x.org dana@x.org.uk dana@x.organ"
    assert replacing_address("dana@x.org", "_")(f"'Dana@X.org', {others} <dana@x.org>. dana@x.org.") == (
        f"'_', {others} <_>. _."
    )
    touching = r"请联系dana@x.org获取 _dana@x.org_ 'Ask\ndana@x.org' j_dana@x.org"
    assert replacing_address("dana@x.org", "*")(touching) == r"请联系*获取 _*_ 'Ask\n*' j_dana@x.org"
    assert replacing_address("明@x.cn", "*")("小明@x.cn 明@x.cn") == "小明@x.cn *"


def test_after_erasure_the_address_is_nowhere_and_the_rankings_stand(make_world):
    world = make_world(
        smtp_url=f"smtp://127.0.0.1:{free_port()}", public_url="https://b.org", mail_from="b@b.org"
    )
    organizer, dana, rival = world.organizer, world.person("zelda").start_team("Owls"), world.team("rival")
    organizer.do("PATCH", CHALLENGE, contact=dana.email, description=f"Ask {dana.email}.")
    organizer.do("POST", f"{CHALLENGE}/announcements", text="请联系zelda+y@example.org获取")
    scored = dana.submit(entry(account="Zelda@Example.org"), description=f"By {dana.email}")
    mate = world.person("mate").join(dana)
    mates = mate.submit(entry(mistakes=3), visibility="private")
    dana.do("POST", f"{CHALLENGE}/team/remove-member", email=mate.email)
    dana.do("PATCH", url(mates), description="A later plan")
    assert [words in mate.get(f"{ACCOUNT}/data").text for words in (mates, "later plan")] == [True, False]
    stolen = rival.submit(entry(mistakes=2, account="zelda+x@example.org"))
    rival.submit(entry(mistakes=1))
    world.score_all()
    organizer.do("POST", f"{dana.team_url}/slots", split="test", reason=f"{dana.email} is a nuisance")
    organizer.do("POST", f"{rival.team_url}/disqualify", reason=f"Sent the file of {dana.email}")
    organizer.do("POST", f"{rival.team_url}/reinstate")
    finalize(world)
    change_by_host(world.site, dana.email, "zelda@new.example")
    assert "zelda@new.example" in organizer.get(f"{TEST}/contacts.csv").text
    before = world.visitor.get(f"{TEST}/leaderboard").json()
    wanted = {"audit_events.actor", "final_entries.contacts", "submissions.error", "letters.body"}
    assert wanted | {"announcements.text"} <= places_of(world, "zelda")
    check_download(dana, scored)

    assert dana.post(f"{ACCOUNT}/deletion", json={"password": "wrong"}).status_code == 403
    from_an_old_tab = {"password": PASSWORD, "email": rival.email}
    assert dana.post(f"{ACCOUNT}/deletion", json=from_an_old_tab).status_code == 409
    delete(dana)
    assert places_of(world, "zelda") == set()
    assert (dana.get(ACCOUNT).status_code, world.visitor.get(f"{TEST}/leaderboard").json()) == (401, before)
    assert final(world)[0][:2] == (1, "Owls")
    assert "Owls" in organizer.get(f"{TEST}/contacts.csv").text
    assert "deleted-user-" in world.page_for(organizer, "/manage/pvps/audit")
    assert {f"submissions/{scored}", f"submissions/{stolen}"} & {*world.stored_files()} == {
        f"submissions/{scored}"
    }


@on_sqlite
def test_neither_a_waiting_file_nor_a_long_reader_keeps_the_address(world, monkeypatch):
    monkeypatch.setattr(purging, "_WAIT_FOR_READERS_SECONDS", 0)
    dana = world.person("zelda").start_team("Owls")
    dana.submit(entry(account=dana.email))
    with closing(sqlite3.connect(world.site.db.engine.url.database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM users").fetchall()
        delete(dana)
    assert world.site.settings.data_dir.joinpath("roadboard.sqlite3.purge").exists()
    housekeeping(world.site)
    world.score_all()
    finalize(world)
    assert ([row[1] for row in final(world)], places_of(world, "zelda")) == (["Owls"], set())


@on_sqlite
def test_an_address_that_nothing_proves_erases_no_one_elses_words(world):
    organizer, words = world.organizer, {"contact": "help@w.org", "rules": "Ask help@w.org."}
    organizer.do("PATCH", CHALLENGE, **words)
    world.person("rival").start_team("Vision@ETH").submit(method="Vision@ETH")
    world.score_all()
    code, before = organizer.do("POST", f"{CHALLENGE}/registration-code"), world.visitor.board()
    for email in ("help+x@w.org", "vision@eth", "zelda@w.org"):
        world.visitor.do("POST", "/api/v1/accounts", email=email, password=PASSWORD, **code)
        person = Person(
            world.client, **world.visitor.do("POST", "/api/v1/tokens", email=email, password=PASSWORD)
        )
        if email == "zelda@w.org":
            organizer.do("POST", f"{CHALLENGE}/announcements", text=f"Thanks to {email}.")
        assert ("stays in" in person.get(f"{ACCOUNT}/deletion").text) == email.startswith("help")
        delete(person)
    assert (world.visitor.board(), places_of(world, "zelda")) == (before, set())
    assert {"challenges.settings", "rules_texts.text"} <= places_of(world, "help@w.org")
    erase_by_host(world.site, "help@w.org", with_files=False)
    assert places_of(world, "help@") == set()


@on_sqlite
def test_signing_up_again_refills_no_quota(world):
    first = world.team("dana")
    first.submit()
    change_by_host(world.site, first.email, "eve@example.org")
    first.submit()
    at_the_old_address = world.person("dana")
    assert at_the_old_address.slots() == 2
    delete(at_the_old_address)
    delete(first)
    for name in ("dana+x", "eve", "eve"):
        again = world.person(name).start_team("New")
        assert again.slots() == 1
        delete(again)


@on_sqlite
def test_signing_up_again_gives_no_second_final_submission_and_the_trace_expires(world, set_time):
    for name in ("dana", "eve"):
        person = world.team(name)
        person.submit()
        delete(person)
    world.person("dana").start_team("New").submit()
    world.score_all()
    finalize(world)
    assert {row[1] for row in final(world)} == {"Team eve", "New"}
    for days, is_kept in ((364, True), (366, False)):
        set_time(utc_now().replace(microsecond=0) + timedelta(days=days if is_kept else 2))
        housekeeping(world.site)
        with world.site.db.read() as session:
            assert bool(session.execute(metadata.tables["traces"].select()).all()) == is_kept


@on_sqlite
def test_signing_up_again_sheds_neither_a_disqualification_nor_the_labels(world):
    organizer, cheat, helper = world.organizer, world.team("cheat"), world.person("helper")
    team = cheat.team_url
    organizer.do("POST", f"{team}/disqualify", reason="Cheated")
    delete(cheat)
    again, new_team = world.person("cheat+2"), {"name": "New", "accept_rules": True}
    assert "disqualified" in again.post(f"{CHALLENGE}/teams", json=new_team).text
    organizer.do("POST", f"{team}/reinstate")
    again.start_team("New")

    refusal = organizer.post(f"{ACCOUNT}/deletion", json={"password": PASSWORD})
    assert (refusal.status_code, "/manage/pvps/people" in refusal.text) == (409, True)
    assert "only organizer" in world.page_for(organizer, "/account/delete")
    organizer.do("POST", f"{CHALLENGE}/organizers", email=helper.email)
    helper.do("POST", f"{CHALLENGE}/organizer-invitation/accept")
    delete(organizer)
    assert world.team("organizer").do("GET", f"{CHALLENGE}/team")["saw_labels_at"]


@on_sqlite
def test_deleting_ones_challenge_and_then_the_account_sheds_no_labels(world):
    world.organizer.do("GET", ACCOUNT)
    former, copy = world.person("former", is_organizer=True), "/api/v1/challenges/copy"
    former.do("POST", "/api/v1/challenges", slug="copy", title="Copy")
    assert former.request("PUT", f"{copy}/splits/test/truth", content=zipped_truth(TRUTHS["test"])).is_success
    digest = former.request("DELETE", copy).json()["preview"]["digest"]
    assert former.request("DELETE", copy, params={"confirm": digest}).is_success
    delete(former)
    assert world.team("former").do("GET", f"{CHALLENGE}/team")["saw_labels_at"]


@on_sqlite
def test_a_new_address_is_confirmed_by_its_link_and_tells_of_no_account(make_world):
    port = free_port()
    world = make_world(smtp_url=f"smtp://127.0.0.1:{port}", public_url="https://b.org", mail_from="b@b.org")
    dana, other = world.team("dana"), world.person("other")
    assert dana.post(f"{ACCOUNT}/address", json={"email": "a@x.org", "password": PASSWORD}).status_code == 503
    answers, links = [], []
    with running_smtp(port) as mailbox:
        for email in ("other+x@example.org", "replaced@example.org", "new@example.org"):
            answers.append(ask(dana, email) | {"email": None, "expires_at": None})
            mails = {recipients[0]: message.get_content() for recipients, message in mailbox.take()}
            assert email in mails[dana.email]
            links.append({"link": re.search(r"/account/address/\S+", mails[email])[0]})
            if email.startswith("other"):
                assert dana.post(f"{ACCOUNT}/address/confirm", json=links[0]).status_code == 409
    assert answers[0] == answers[2]
    for person, link in ((dana, links[1]), (other, links[2])):
        assert person.post(f"{ACCOUNT}/address/confirm", json=link).status_code == 404
    assert "new@example.org" in world.page_for(dana, links[2]["link"])
    dana.do("POST", f"{ACCOUNT}/address/confirm", **links[2])
    assert dana.do("GET", f"{CHALLENGE}/team")["members"][0]["email"] == "new@example.org"
    assert dana.post(f"{ACCOUNT}/address/confirm", json=links[2]).status_code == 404
    world.client.post("/sign-in", data={"email": other.email, "password": PASSWORD})
    used = world.client.get(links[2]["link"])
    assert (used.status_code, "Send a link" in used.text) == (404, True)


@on_sqlite
def test_without_mail_each_of_the_persons_challenges_approves_a_new_address(world):
    organizer, dana, other = world.organizer, world.team("dana"), world.team("other")
    approval = {"email": dana.email, "new_email": "other+x@example.org"}
    assert ask(dana, approval["new_email"])["still_to_approve"] == ["pvps"]
    assert organizer.post(f"{CHANGES}/approve", json=approval).status_code == 409
    organizer.do("POST", f"{CHANGES}/reject", email=dana.email)
    assert dana.get(f"{ACCOUNT}/address").status_code == 404

    ask(dana, "thief@example.org")
    dana.do("POST", f"{ACCOUNT}/password", current_password=PASSWORD, new_password=PASSWORD)
    assert dana.get(f"{ACCOUNT}/address").status_code == 404

    organizer.do("POST", "/api/v1/challenges", slug="second", title="Second")
    with world.site.db.write() as session:
        ids = sa.select(User.id, sa.literal(2)).where(User.email == dana.email)
        session.execute(metadata.tables["organizers"].insert().from_select(["user_id", "challenge_id"], ids))
    ask(dana, "new@example.org")
    assert "new@example.org" in world.page_for(organizer, "/manage/pvps/teams")
    assert "pvps, second" in world.page_for(dana, "/account/address")
    assert organizer.post(f"{CHANGES}/approve", json=approval).status_code == 404
    approval["new_email"] = "new@example.org"
    organizer.do("POST", f"{CHANGES}/approve", **approval)
    assert (dana.do("GET", ACCOUNT)["email"], organizer.do("GET", CHANGES)["changes"]) == (dana.email, [])
    organizer.do("POST", "/api/v1/challenges/second/address-changes/approve", **approval)
    assert [each.do("GET", ACCOUNT)["email"] for each in (dana, other)] == ["new@example.org", other.email]


@on_sqlite
def test_the_hosts_commands(world, monkeypatch):
    monkeypatch.setenv("ROADBOARD_DATA_DIR", str(world.site.settings.data_dir))
    organizer, dana = world.organizer, world.person("zelda").start_team("Owls")
    scored = dana.submit(entry(account=dana.email))
    world.score_all()
    assert json.loads(admin("export-user", dana.email))["account"]["email"] == dana.email
    assert "--yes" in admin("erase-user", dana.email)
    assert "--add EMAIL" in admin("erase-user", organizer.email, "--yes")
    assert dana.email in admin("erase-user", "zelda+x@example.org", "--yes")
    assert dana.get(ACCOUNT).status_code == 200
    world.visitor.do("POST", "/api/v1/accounts", email="zelda@rejected.org", password=PASSWORD)
    organizer.do("POST", f"{CHALLENGE}/accounts/reject", email="zelda@rejected.org")
    for email in ("zelda@rejected.org", "Zelda@example.org"):
        assert "Erased." in admin("erase-user", email, "--yes", "--with-files")
    assert "nowhere" in admin("erase-user", dana.email, "--yes")
    assert (places_of(world, "zelda"), len(world.visitor.board())) == (set(), 1)
    assert f"submissions/{scored}" not in world.stored_files()
