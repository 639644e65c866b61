"""An organizer's first page, and the names in the audit log and the jobs."""

import json

import pytest
import sqlalchemy as sa
from alembic import command
from typer.testing import CliRunner

from roadboard_cli.main import app
from roadboard_server.challenges.models import AuditEvent
from roadboard_server.migrations.upgrade import alembic_config
from tests.support.world import CHALLENGE, TEST, VALIDATION, url

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def events(world):
    return world.organizer.do("GET", f"{CHALLENGE}/audit")["events"]


def waiting(world):
    return [
        (task["text"], task["command"])
        for task in world.organizer.do("GET", f"{CHALLENGE}/overview")["waiting"]
    ]


def test_the_first_page_shows_activity_the_queue_and_what_waits(world):
    organizer, team = world.organizer, world.team("a")
    assert waiting(world) == []
    team.submit(method="<i>Net</i>")
    team.submit(b"junk")
    organizer.do("PATCH", CHALLENGE, approve_teams=True)
    world.team("b")
    assert waiting(world)[-1][1] == "roadboard worker"
    page = world.page_for(organizer, "/manage/pvps")
    assert all(part in page for part in ("approval: 1 team", "<code>roadboard worker<", "&lt;i&gt;Net"))
    assert organizer.do("GET", f"{CHALLENGE}/overview")["queue"]["queued"] == 2

    world.score_all()
    organizer.do("PATCH", TEST, closed=True)
    assert [text.split()[0] for text, _ in waiting(world)][:2] == ["Finalize", "Waiting"]
    activity = organizer.do("GET", f"{CHALLENGE}/overview")["activity"]
    counts = [activity[key] for key in ("teams", "submitting_teams", "submissions", "failed_submissions")]
    assert (counts, sum(activity["by_day"].values())) == ([2, 1, 2, 1], 2)

    world.organizer.do("POST", "/api/v1/challenges", slug="new", title="New")
    tasks = world.organizer.do("GET", "/api/v1/challenges/new/overview")["waiting"]
    assert [task["text"].split()[0] for task in tasks] == ["Describe", "Add", "Publish"]


@on_sqlite
def test_the_log_and_the_jobs_name_and_link_what_they_concern(world):
    organizer, team = world.organizer, world.team("a")
    entry = team.submit(method="<i>Net</i>")
    [job] = organizer.do("GET", f"{CHALLENGE}/jobs")["jobs"]
    assert [link["name"] for link in job["subject"].values()] == ["<i>Net</i>", "Team a", "test"]
    jobs_page = world.page_for(organizer, "/manage/pvps/jobs")
    team.do("PATCH", url(entry), uses_video=True)
    team.do("POST", f"{CHALLENGE}/team/rename", name="Renamed")
    organizer.do("PATCH", VALIDATION, quota={"submissions": 1, "days": 7})
    organizer.do("DELETE", f"{VALIDATION}?confirm=all")

    _, edited_split, _, edited_entry, *_ = events(world)
    assert edited_entry["text"] == "<i>Net</i> by Renamed on test: uses video → yes"
    assert edited_split["text"] == "validation: quota: none → 1 submission per 7 days"
    assert edited_split["subjects"][0]["split"] == {"name": "validation", "path": None}
    for page in (jobs_page, world.page_for(organizer, "/manage/pvps/audit")):
        assert (page.count(entry), "<i>Net" in page) == (1, False)
        for link in job["subject"].values():
            assert f'href="{link["path"]}"' in page
            assert world.page_for(organizer, link["path"])


def test_events_of_an_earlier_release_read_as_well(world):
    organizer, first = world.organizer, world.team("a")
    second = world.person("b").start_team("Team a. II")
    entry, team_id = first.submit(method="Net"), second.team_url.rpartition("/")[2]
    quota = "quota: None → {'submissions': 5, 'days': 1, 'total': None}"
    log = {
        ("added a split", f"test: {'ab' * 32}; "): "test: version abababababab",
        ("started a team", "Team a"): "Team a. II",
        ("renamed a team", "Team a → Team a. II"): "Team a. II: Team a → Team a. II",
        ("started a team", "Other"): "Team a",
        ("renamed a team", "Other → Team a"): "Team a: Other → Team a",
        ("disqualified a team", "Team a. II. Two accounts"): "Team a. II: Two accounts",
        ("allowed an extra submission", "Team a on test. "): "Team a on test",
        ("removed a member", "c@example.org from Team a"): "Team a: c@example.org",
        ("edited a submission", f"{entry}: uses_video → True"): "Net by Team a on test: uses video → yes",
        ("retried a job", f"score of {entry}"): "Net by Team a on test: score",
        ("downloaded the finalists' files", f"test: {entry}"): "Net by Team a on test",
        ("edited the challenge", "title: True → test; team_size: None → 3"): (
            "title: True → test; maximum team size: none → 3"
        ),
        ("edited a split", f"test: closes_at: None → 2027-05-31T23:59:00Z; {quota}"): (
            "test: deadline: none → 2027-05-31 23:59:00 UTC; quota: none → 5 submissions per day"
        ),
    }
    with world.site.db.change_schema() as session:
        session.execute(sa.text("DROP TABLE announcements"))
        session.execute(sa.text("DROP TABLE audit_subjects"))
        session.execute(sa.delete(AuditEvent))
        session.add_all(AuditEvent(challenge_id=1, actor="x", action=what, detail=text) for what, text in log)
        session.flush()
        config = alembic_config(session.connection())
        command.stamp(config, "0012")
        command.upgrade(config, "0013")
    found = organizer.do("GET", f"{CHALLENGE}/audit")["events"][::-1]
    assert {(event["action"], event["detail"]): event["text"] for event in found} == log
    assert found[1]["subjects"][0]["team"]["path"].endswith(f"team={team_id}")


@on_sqlite
def test_the_commands(world, monkeypatch):
    monkeypatch.setenv("ROADBOARD_DATA_DIR", str(world.site.settings.data_dir))
    world.team("a").submit(method="Net")

    def admin(name, *arguments):
        return CliRunner().invoke(app, ["admin", name, "pvps", *arguments], catch_exceptions=False).output

    admin("announce", "Not yet", "--dry-run")
    assert "sends no mail" in admin("announce", "Room 4", "--mail")
    [posted] = json.loads(admin("announcements", "--json"))
    admin("announce", "Room 5", "--correct", str(posted["id"]))
    assert admin("announcements").endswith("\tRoom 5\n")
    assert admin("announcements", "--delete", str(posted["id"])) == ""
    assert "Team a,active,a@example.org" in admin("addresses")
    for text in (admin("overview"), admin("jobs")):
        assert ("Net by Team a on test" in text, "roadboard worker" in text) == (True, True)
