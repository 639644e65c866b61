"""What organizers are shown of teams that may be the same people."""

from contextlib import closing

import pytest

from roadboard_server.accounts.users import get_user
from roadboard_server.challenges.audit import SystemActor
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.challenges.registration import sign_up
from roadboard_server.operations.site_copy import copy_site
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.overlaps import overlaps_of
from roadboard_server.settings import Settings
from roadboard_server.startup import open_site
from roadboard_server.tables import metadata
from roadboard_server.teams.queries import team_of
from roadboard_server.teams.upload_addresses import note_upload_address
from tests.support.world import CHALLENGE, PASSWORD


def uploads_from(site, person, address, slug="pvps"):
    with site.db.write() as session:
        team = team_of(session, get_user(session, person.email), get_challenge(session, slug))
        note_upload_address(site, session, team, address)


def networks(site, slug="pvps"):
    with organizer_read(site, SystemActor.HOST, slug) as context:
        return sorted([each.team for each in network.teams] for network in overlaps_of(context).networks)


def test_teams_that_have_had_a_member_in_common(world):
    first, second = world.team("a"), world.team("b")
    mover, returner = world.person("mover").start_team("Never used"), world.person("returner").join(first)
    for person, team in ((mover, first), (mover, second), (returner, first)):
        person.do("POST", f"{CHALLENGE}/team/leave")
        person.join(team)
    [shared] = world.organizer.do("GET", f"{CHALLENGE}/overlaps")["members"]
    assert [(stay["team"], stay["email"], bool(stay["left_at"])) for stay in shared["teams"]] == [
        ("Team a", mover.email, True),
        ("Team b", mover.email, False),
    ]
    assert f"as {mover.email}, until" in world.page_for(world.organizer, "/manage/pvps/teams")


def test_teams_that_upload_from_one_network_within_one_challenge(world):
    addresses = {
        "a": ["192.0.2.1", "192.0.2.1", ""],
        "b": ["::ffff:192.0.2.1", "2001:db8:0:1::1"],
        "c": ["2001:DB8:0:2:abcd::2", "::ffff:192.0.2.3"],
        "d": ["192.0.2.2", "2001:db8:2::1", ""],
    }
    for name, used in addresses.items():
        team = world.team(name)
        for address in used:
            uploads_from(world.site, team, address)
    world.organizer.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    team.do("POST", "/api/v1/challenges/other/teams", name="Elsewhere", accept_rules=True)
    uploads_from(world.site, team, "192.0.2.1", "other")
    assert networks(world.site) == [["Team a", "Team b"], ["Team b", "Team c"]]
    assert networks(world.site, "other") == []
    assert world.page_for(world.organizer, "/manage/pvps/teams").count("Same network address") == 2
    sign_up(world.site, "new@example.org", PASSWORD, "", "pvps", "192.0.2.1")
    with world.site.db.read() as session:
        stored = str([session.execute(table.select()).all() for table in metadata.sorted_tables])
    assert ("192.0.2" in stored, "2001:db8" in stored) == (False, False)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)  # As every backup is.
def test_a_network_is_known_again_after_the_site_has_moved(world, tmp_path):
    first, second = world.team("a"), world.team("b")
    uploads_from(world.site, first, "192.0.2.1")
    with closing(open_site(Settings(data_dir=tmp_path / "moved"))) as moved:
        copy_site(world.site, moved, tmp_path)
        uploads_from(moved, second, "192.0.2.1")
        assert moved.secret_key != world.site.secret_key
        assert networks(moved) == [["Team a", "Team b"]]
