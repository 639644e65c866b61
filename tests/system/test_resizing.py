"""Maps at the network's own size, sent with the command and from the submit page."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import sees, sign_in, upload
from tests.support.command import run
from tests.support.panoptic import write
from tests.support.small_maps import join_roads, write_roads, zipped_maps


@pytest.fixture
def team(one_machine, tmp_path):
    one_machine.apply(write_roads(tmp_path))
    one_machine.serve()
    return join_roads(one_machine.person("a@example.org"))


def test_the_commands(one_machine, team, tmp_path):
    split = one_machine.client.base_url.join("/challenges/roads/hidden")
    file, env = write(tmp_path / "maps.zip", zipped_maps()), one_machine.env | {"ROADBOARD_TOKEN": team.token}
    assert "--resize" in run("submit", str(split), file, "--method", "M", env=env).stderr
    assert "valid" in run("check", str(split), file, "--resize", env=env).stdout
    for done in (
        run("submit", str(split), file, "--method", "M", "--resize", "--wait", env=env),
        run("score", tmp_path / "hidden", file, "--resize", "--report", tmp_path / "report.html"),
    ):
        assert (done.returncode, "100.00" in done.stdout) == (0, True), done.stderr


def test_the_box_stays_ticked_when_an_upload_is_resumed(open_page, one_machine, team, tmp_path):
    file = write(tmp_path / "maps.zip", zipped_maps())
    page = sign_in(open_page(one_machine.client.base_url), team.email, "/challenges/roads/hidden/submit")
    page.route("**/api/v1/uploads/*", lambda route: route.abort())
    page.get_by_label("Resize").check()
    upload(page, file, "M")
    sees(page, "The connection is lost")
    page.goto("/")
    page.unroute("**/api/v1/uploads/*")

    page.goto("/challenges/roads/hidden/submit")
    expect(page.get_by_label("Resize")).not_to_be_checked()
    page.locator("[type=file]").set_input_files(file)
    expect(page.get_by_label("Resize")).to_be_checked()
    upload(page)
    sees(page, "100.00")
    sees(page, "at another size")
