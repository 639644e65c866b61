"""Deleting a challenge or a split, with all that is in it."""

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from roadboard_cli.main import app
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import PICTURE_QUEUE
from roadboard_server.operations.cleanup import referenced_keys
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.submissions import galleries, results
from roadboard_server.tables import metadata
from roadboard_server.times import utc_now
from tests.support.tus import begin
from tests.support.world import (
    CHALLENGE,
    PASSWORD,
    TEST,
    TRUTHS,
    VALIDATION,
    entry,
    url,
    write_challenge,
    zipped_truth,
)

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

OF_THE_SITE = {
    *("users", "tokens", "rate_events", "arrivals", "table_versions", "audit_events"),
    *("secret_keys", "mailbox_keys", "deleted_label_uses", "deleted_label_organizers"),
}


def counts(world):
    with world.site.db.read() as session:
        return {
            name: count
            for name, table in metadata.tables.items()
            if (count := session.scalar(sa.select(sa.func.count()).select_from(table)))
        }


def blobs(world):
    return {blob.key for blob in world.site.blobs.listing() if "/" in blob.key}


def delete(world, address):
    refusal = world.organizer.request("DELETE", address)
    assert refusal.status_code == 409
    preview = refusal.json()["preview"]
    world.organizer.do("DELETE", f"{address}?confirm={preview['digest']}")
    return " ".join(each["text"] for each in preview["consequences"])


def add_split(person, challenge, name, labels="hidden", **more):
    split = f"{challenge}/splits/{name}"
    assert person.request("PUT", f"{split}/truth", content=zipped_truth(TRUTHS["test"])).status_code == 200
    return person.patch(split, labels=labels, closed=False, **more)


@pytest.fixture
def team(world):
    assert world.organizer
    team = world.team("a")
    team.scored = team.submit(method="Tracker")
    team.submit(entry("validation"), VALIDATION, method="Tracker")
    team.submit(b"not a submission", method="Broken")
    world.score_all()
    return team


def test_nothing_is_left_of_a_challenge(world, team, tmp_path):
    organizer = world.organizer
    organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    organizer.do("POST", f"{team.team_url}/slots", split="test")
    organizer.do("POST", f"{CHALLENGE}/organizers", email=world.person("invited").email)
    team.do("POST", f"{CHALLENGE}/invitations")
    team.do("PUT", f"{url(team.scored)}/final")
    world.visitor.do("POST", "/api/v1/accounts", email="new@x.org", password=PASSWORD, challenge="pvps")
    team.submit(split=VALIDATION, method="Running")
    begin(team, 9)
    scoring = world.claim()
    with world.site.db.write() as session:
        drawing = leases.claim_next(session, PICTURE_QUEUE, "a test", 60)
    organizer.do("PATCH", TEST, closed=True)
    organizer.do("POST", f"{TEST}/finalize")
    assert world.visitor.board()
    before, files = counts(world), blobs(world)
    organizer.do("DELETE", f"{CHALLENGE}?dry_run=true")
    assert (counts(world), blobs(world)) == (before, files)

    account = delete(world, CHALLENGE)
    for words in ("1 team", "2 submissions of 1 team", "1 unfinished upload", "final ranking", "fresh quota"):
        assert words in account
    after = counts(world)
    assert after.keys() <= OF_THE_SITE
    assert after["users"] == before["users"] - 1  # The one who waited.
    assert (blobs(world), world.stored_files()) == (set(), [])
    assert world.visitor.get(f"{TEST}/leaderboard").status_code == 404

    with world.site.db.write() as session:
        assert not leases.renew(session, scoring, 0.5, 60)
    results.record_invalid(world.site, scoring, ["Too late"], None)
    galleries.record_gallery(world.site, drawing, None, None)
    [note] = apply_challenge(world.site, write_challenge(tmp_path / "again")).notes
    assert "in a split that is deleted: 1." in note
    assert world.visitor.board() == []
    team.start_team("Team a").submit(method="Anew")
    claim = world.claim()
    assert claim.job_id > scoring.job_id
    world.finish(claim)
    assert [row["method"] for row in world.visitor.board()] == ["Anew"]


def test_a_split_goes_and_the_rest_stays(world, team):
    organizer = world.organizer
    organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    dated = f"{CHALLENGE}/combined?as_of={utc_now():%Y-%m-%dT%H:%M:%S.%fZ}"
    assert world.visitor.get(dated).json()["entries"]
    digest = organizer.do("DELETE", f"{TEST}?dry_run=true")["digest"]
    team.submit(method="Waiting")
    assert organizer.request("DELETE", f"{TEST}?confirm={digest}").status_code == 409  # It was not counted.
    begin(team, 9)
    board = world.visitor.board(VALIDATION)

    account = delete(world, TEST)
    assert "3 submissions of 1 team" in account
    assert "The combined leaderboard is removed." in account
    assert "`admin apply` will add it again" in account
    assert world.claim() is None
    assert world.visitor.board(VALIDATION) == board
    for gone in (url(team.scored), f"{TEST}/leaderboard", f"{CHALLENGE}/combined", dated):
        assert team.get(gone).status_code == 404
    with world.site.db.read() as session:
        assert blobs(world) == referenced_keys(session)
    assert len(world.stored_files()) == 2  # The other split's file, and its statistics.
    assert organizer.get(f"{CHALLENGE}/audit").status_code == 200
    assert "reveal_labels" in add_split(organizer, CHALLENGE, "open", "public").text
    assert "in a split that is deleted: 1." in add_split(organizer, CHALLENGE, "test").text
    assert world.visitor.board() == []


@on_sqlite
def test_the_labels_of_a_deleted_challenge_stay_guarded(world):
    organizer, other = world.organizer, world.person("other", is_organizer=True)
    organizer.do("POST", f"{CHALLENGE}/archive")
    delete(world, CHALLENGE)
    organizer.do("POST", "/api/v1/challenges", slug="pvps", title="Again")
    assert "the deleted pvps/test has had as hidden" in add_split(organizer, CHALLENGE, "a", "public").text
    assert organizer.patch(
        f"{CHALLENGE}/splits/a?dry_run=true", labels="public", reveal_labels=True
    ).is_success
    delete(world, CHALLENGE)
    others = "/api/v1/challenges/others"
    other.do("POST", "/api/v1/challenges", slug="others", title="Others", state="published")
    assert add_split(other, others, "test", "public", reveal_labels=True).status_code == 403
    assert "deleted" not in other.patch(f"{others}/splits/test", closed=False).text
    organizer.do("POST", f"{others}/teams", name="Insiders", accept_rules=True)
    assert "marked a team as unranked" in other.get(f"{others}/audit").text


@on_sqlite
def test_another_challenge_keeps_the_ground_truth_that_it_shares(world):
    assert world.organizer
    team = world.team("a")
    team.submit(method="Here")
    world.score_all()
    other = "/api/v1/challenges/other"
    world.organizer.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    add_split(world.organizer, other, "test")
    team.do("POST", f"{other}/teams", name="Again", accept_rules=True)
    team.submit(split=f"{other}/splits/test", method="Elsewhere")
    delete(world, CHALLENGE)
    world.score_all()
    assert [row["method"] for row in world.visitor.board(f"{other}/splits/test")] == ["Elsewhere"]


@on_sqlite
def test_the_commands(world, tmp_path, monkeypatch):
    assert world.organizer
    world.team("a").submit()
    monkeypatch.setenv("ROADBOARD_DATA_DIR", str(tmp_path / "data"))

    def admin(*arguments):
        done = CliRunner().invoke(app, ["admin", *arguments])
        return f"{done.output} {done.exception or ''}"

    for command, state in (("unpublish", "draft"), ("publish", "published"), ("archive", "archived")):
        admin(command, "pvps")
        assert world.organizer.do("GET", CHALLENGE)["state"] == state
    assert "is archived" in admin("delete", "pvps/test", "--yes")
    world.organizer.do("POST", f"{CHALLENGE}/publish")
    add_split(world.organizer, CHALLENGE, "empty")
    for path in ("pvps/empty", "pvps"):
        assert "add --yes" in admin("delete", path)
    assert "names no split" in admin("delete", "pvps/", "--yes")
    assert len(world.visitor.get(CHALLENGE).json()["splits"]) == 3
    assert "1 submission of 1 team" in admin("delete", "pvps/test", "--yes")
    assert "Deleted pvps." in admin("delete", "pvps", "--yes")
    assert world.visitor.get(CHALLENGE).status_code == 404
    assert "deleted a challenge" in admin("audit")
