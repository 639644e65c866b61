"""A private part, from the form for a new split to the final ranking."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.browsing import as_file, press, sees, sign_in
from tests.support.obstacle import prepare
from tests.support.panoptic import zip_bytes
from tests.support.private_part import PART, PRIVATE, file_of, labels_of
from tests.support.processes import final_report
from tests.support.world import TEST

pytestmark = pytest.mark.slow


def test_an_organizer_sets_it_up_in_the_browser(open_page, one_machine, tmp_path):
    one_machine.serve()
    organizer = one_machine.person("organizer@example.org", is_organizer=True)
    organizer.do("POST", "/api/v1/challenges", slug="pvps", title="Roads")
    truth = prepare(labels_of(), tmp_path / "truth", window=2)
    page = sign_in(open_page(one_machine.client.base_url), organizer.email, "/manage/pvps")
    page.get_by_label("Name of the split").fill("test")
    page.get_by_label("Private part").select_option("0.5")
    page.locator("[type=file]").set_input_files(
        as_file(zip_bytes({path.name: path.read_bytes() for path in truth.path.iterdir()}))
    )
    press(page, "Add split")
    sees(page, "3 private sequences, chosen at random")
    page.get_by_label("Or a list").fill("\n".join(PRIVATE))
    press(page, "Save the private part")
    sees(page, "3 private sequences.")
    assert one_machine.admin("private-part", "pvps/test").split() == PRIVATE

    organizer.do("PATCH", TEST, closed=False, rank_by="auprc")
    for name, noise in (("Overfit", (0, 3)), ("Steady", (0.3, 0.3))):
        team = one_machine.person(f"{name.lower()}@example.org").start_team(name)
        assert final_report(team, team.submit(file_of(*noise), method=name))["state"] == "scored"
    page.goto("/challenges/pvps/test")
    sees(page, "These scores are of the public part")
    organizer.do("PATCH", TEST, closed=True)
    for _ in range(600):
        if all(each["state"] == "done" for each in organizer.do("GET", PART)["scores"]):
            break
        time.sleep(0.1)
    page.goto("/manage/pvps/splits/test")
    with page.expect_navigation():
        press(page, "Finalize")
    page.goto("/challenges/pvps/test")
    expect(page.locator("table").first.locator("tbody tr").last).to_contain_text("down 1")
