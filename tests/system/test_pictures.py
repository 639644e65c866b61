"""Enlarging a picture and stopping a clip, on a site and in the offline report."""

import pytest
from playwright.sync_api import expect

import roadboard
from tests.support import obstacle, photographed
from tests.support.panoptic import write
from tests.support.services import wait_until
from tests.support.world import CHALLENGE


def try_out(open_page, url):
    for motion, action, at_first in (("no-preference", "Stop", "motion"), ("reduce", "Play", "still")):
        size = {"width": 390, "height": 800}
        page = open_page(reduced_motion=motion, viewport=size, java_script_enabled=False, has_touch=True)
        page.goto(url)
        shown = page.locator(".clip").first.locator("img:visible")
        expect(shown).to_have_class(at_first)
        page.get_by_role("checkbox", name=f"{action} the clip", exact=True).first.press("Space")
        expect(shown).not_to_have_class(at_first)

    button = page.get_by_role("button", name="Enlarge: Errors").first
    image, close = page.get_by_alt_text("Errors").first, page.get_by_role("button", name="Close")
    for enlarge, shrink in (
        (button.tap, lambda: page.touchscreen.tap(200, 400)),
        (lambda: button.press("Enter"), lambda: page.keyboard.press("Escape")),
        (lambda: button.press("Enter"), lambda: [page.keyboard.press(key) for key in ("Tab", "Enter")]),
    ):
        assert image.bounding_box()["width"] < 390
        enlarge()
        expect(close).to_be_visible()
        assert image.bounding_box()["width"] > 700
        shrink()
        expect(close).to_have_count(0)


@pytest.mark.slow
def test_in_the_offline_report(open_page, tmp_path):
    truth = photographed.prepare(tmp_path / "truth", photographed.photo())
    file = write(tmp_path / "maps.zip", obstacle.as_zip(photographed.maps()))
    roadboard.write_report(truth, file, roadboard.score(truth, file), tmp_path / "report.html")
    try_out(open_page, (tmp_path / "report.html").as_uri())


@pytest.mark.slow
def test_on_a_site(open_page, one_machine, tmp_path):
    photographed.prepare(tmp_path / "truth", photographed.photo())
    split = '[splits.open]\ntruth = "truth"\nlabels = "public"\nshow_images = true'
    one_machine.apply(write(tmp_path / "roads.toml", f'slug = "pvps"\ntitle = "Roads"\n{split}'.encode()))
    one_machine.serve()
    team = one_machine.person("a@example.org").start_team("A")
    submission = team.submit(obstacle.as_zip(photographed.maps()), f"{CHALLENGE}/splits/open", method="M")
    wait_until(lambda: (team.report(submission)["pictures"] or {}).get("has_images"), 180)
    try_out(open_page, str(one_machine.client.base_url.join(f"/submissions/{submission}")))
