"""What becomes of the accounts, teams and organizers of a site from before migration 0004."""

import pytest
import sqlalchemy as sa
from alembic import command

from roadboard_server.accounts.models import TokenKind
from roadboard_server.accounts.tokens import issue_token
from roadboard_server.accounts.users import find_user
from roadboard_server.challenges.config import ChallengeSettings
from roadboard_server.database import Database
from roadboard_server.migrations.upgrade import alembic_config
from roadboard_server.settings import Settings
from roadboard_server.startup import DATABASE_FILE
from roadboard_server.times import utc_now
from tests.support.world import CHALLENGE, Person, opened_world

USERS = ["boss", "me+0", "me+1", "me+2", "me+waits", "spy", "owner", "later", "helper"]
MEMBERS = {"me+0": "Zero", "me+1": "One", "owner": "Spied → on", "helper": "Helped"}
LOG = [
    ("boss", "created the challenge", "Panoptic"),
    ("me+0", "started a team", "Zero"),
    ("me+1", "started a team", "One"),
    ("owner", "started a team", "Old → name"),
    ("owner", "renamed a team", "Old → name → Spied → on"),
    ("spy", "joined a team", "Spied → on"),
    ("boss", "added an organizer", "spy@x.org"),
    ("boss", "removed an organizer", "spy@x.org"),
    ("boss", "removed a member", "spy@x.org from Spied → on"),
    ("later", "joined a team", "Zero"),
    ("later", "left a team", "Zero"),
    ("boss", "added an organizer", "later@x.org"),
    ("boss", "added an organizer", "helper@x.org"),
    ("helper", "started a team", "Helped"),
]


def old_rows(now):
    ids = {name: number for number, name in enumerate(USERS, 1)}
    settings = ChallengeSettings().model_dump(mode="json")
    versions = {"rules_version": 1, "required_rules_version": 1}
    for name in USERS:
        verified_at = None if name == "me+waits" else now
        yield (
            "users",
            {"email": f"{name}@x.org", "is_organizer": False, "wants_mail": True, "verified_at": verified_at},
        )
    for slug in ("pvps", "other"):
        yield "challenges", {"slug": slug, "settings": settings, **versions}
    for name in ("boss", "later", "helper"):
        yield "organizers", {"user_id": ids[name]}
    for name, challenge_id in {"me+0": 2, "me+1": 1, "me+2": 2, "me+waits": 1}.items():
        yield "registrations", {"user_id": ids[name], "challenge_id": challenge_id}
    for team_id, (name, team) in enumerate(MEMBERS.items(), 1):
        yield "teams", {"name": team, "folded_name": team.lower(), "approved_at": now}
        yield "memberships", {"user_id": ids[name], "team_id": team_id, "rules_accepted_at": now, **versions}
    for actor, action, detail in LOG:
        yield "audit_events", {"actor": f"{actor}@x.org", "action": action, "detail": detail, "at": now}


@pytest.fixture
def people(tmp_path, database_url):
    old, tables, now = (
        Database(database_url or f"sqlite:///{tmp_path / DATABASE_FILE}"),
        sa.MetaData(),
        utc_now(),
    )
    with old.change_schema() as session:
        command.upgrade(alembic_config(session.connection()), "0002")
        tables.reflect(session.connection())
        for name, row in old_rows(now):
            table, values = tables.tables[name], {"challenge_id": 1, "created_at": now} | row
            session.execute(table.insert(), {key: value for key, value in values.items() if key in table.c})
    old.engine.dispose()
    with opened_world(Settings(data_dir=tmp_path, database_url=database_url)) as world:
        with world.site.db.write() as session:
            users = {name: find_user(session, f"{name}@x.org") for name in USERS}
            tokens = {name: issue_token(session, user, TokenKind.API) for name, user in users.items()}
        yield {name: Person(world.client, users[name].email, token) for name, token in tokens.items()}


def test_accounts_keep_their_teams_and_gain_no_other_challenge(people):
    boss = people["boss"]
    admissions = [people[name].do("GET", f"{CHALLENGE}/admission")["admission"] for name in USERS[1:6]]
    assert admissions == ["admitted", "admitted", "not admitted", "waiting", "admitted"]
    assert boss.post(f"{CHALLENGE}/accounts/approve", json={"email": "me+waits@x.org"}).status_code == 409
    another = {"email": "me+3@x.org", "password": "a long password", "challenge": "pvps"}
    assert boss.post("/api/v1/accounts", json=another).status_code == 409
    [twins] = boss.do("GET", f"{CHALLENGE}/overlaps")["members"]
    assert [stay["team"] for stay in twins["teams"]] == ["Zero", "One"]


def test_the_audit_log_tells_who_could_see_the_labels_in_which_team(people):
    people["spy"].start_team("Again")
    teams = people["boss"].do("GET", f"{CHALLENGE}/teams")["teams"]
    assert [team["name"] for team in teams if team["saw_labels_at"]] == ["Again", "Helped", "Spied → on"]
    shared = people["boss"].do("GET", f"{CHALLENGE}/overlaps")["members"]
    assert [stay["team"] for stay in shared[-1]["teams"]] == ["Spied → on", "Again"]
