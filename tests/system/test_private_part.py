"""A private part, from the form for a new split to an amended final ranking and a running benchmark."""

import re
import tarfile

import pytest
from playwright.sync_api import expect

from roadboard import Client
from tests.support.browsing import as_file, follow, press, sees, sign_in
from tests.support.obstacle import prepare
from tests.support.panoptic import zip_bytes
from tests.support.private_part import PART, PRIVATE, file_of, labels_of
from tests.support.processes import PATIENCE, final_report
from tests.support.services import wait_until
from tests.support.world import TEST

pytestmark = pytest.mark.slow


def test_a_challenge_from_its_private_part_to_a_running_benchmark(open_page, one_machine, tmp_path):
    one_machine.serve()
    organizer = one_machine.person("organizer@example.org", is_organizer=True)
    organizer.do("POST", "/api/v1/challenges", slug="pvps", title="Roads", state="published")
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
    files = {"Overfit": file_of(0, 3), "Steady": file_of(0.3, 0.3), "Weak": file_of(1, 1)}
    for name, file in files.items():
        team = one_machine.person(f"{name.lower()}@example.org").start_team(name)
        assert final_report(team, team.submit(file, method=name))["state"] == "scored"
    page.goto("/challenges/pvps/test")
    sees(page, "These scores are of the public part")
    rows = page.locator("table").first.locator("tbody tr")
    expect(rows).to_contain_text(["Overfit", "Steady", "Weak"])
    organizer.do("PATCH", TEST, closed=True)
    wait_until(lambda: all(each["state"] == "done" for each in organizer.do("GET", PART)["scores"]), PATIENCE)
    page.goto("/manage/pvps/splits/test")
    page.get_by_label("Awards").fill("Winner\nRunner-up\nThird\nFourth")
    sees(page, 'Nobody gets "Fourth"')
    with page.expect_navigation():
        press(page, "Finalize")
    with Client(str(one_machine.client.base_url), organizer.token) as client:
        archive = client.download_finalists("pvps/test", tmp_path)
    with tarfile.open(archive) as tar:
        assert tar.extractfile(tar.getmembers()[0]).read() == files["Steady"]
    page.get_by_label("Award for Overfit").fill("Most daring")
    page.get_by_label("Stay open as a running benchmark").check()
    with page.expect_navigation():
        press(page, "Save the awards")
    expect(page.get_by_label("Stay open as a running benchmark")).to_be_checked()
    with page.expect_navigation():
        press(page, "Save")

    follow(page, "Disqualify…")
    sees(page, "This amends the final ranking of test")
    page.get_by_label("Reason").fill("They had the labels.")
    page.get_by_label("Public note").fill("The winner broke the rules.")
    with page.expect_navigation():
        press(page, "Disqualify and amend")
    later = one_machine.person("later@example.org").start_team("Later")
    assert final_report(later, later.submit(file_of(0.1, 0), method="Later"))["state"] == "scored"

    page.goto("/challenges/pvps/test")
    sees(page, "The winner broke the rules.")
    expect(page.locator("table").first).to_contain_text("Later")
    final = page.get_by_role("region", name="Final ranking").locator("tbody tr")
    expect(final).to_have_text([re.compile(r"Weak\s+Winner"), re.compile(r"Overfit\s+Most daring")])
    follow(page, "See the earlier version")
    expect(rows).to_contain_text(["Winner", "Runner-up", "down 2"])
    expect(rows.first).to_contain_text("Steady later disqualified")
