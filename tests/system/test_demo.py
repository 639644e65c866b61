"""The demo in Chromium, using only what it prints."""

from playwright.sync_api import expect

from tests.support.browsing import upload
from tests.support.command import run

PRINTED = (
    r"E-mail +(?P<email>.+)\s+Organizer +.+\s+Password +(?P<password>.+)\s+"
    r"Leaderboard +(?P<url>.+)\s+Sample file +(?P<file>.+)\s+"
    r"Leaderboard +(?P<obstacle_url>.+)\s+Sample file +(?P<obstacle_file>.+)\n"
)


def test_the_demo_from_sign_in_to_a_rank(open_page, one_machine):
    page = open_page()
    server, printed = one_machine.start("demo", "--port", "0", until=PRINTED)
    page.goto(printed["url"])
    expect(page.get_by_role("heading", level=1)).to_contain_text("Synthetic")
    expect(page.locator(".board tbody tr")).to_have_count(5)

    page.get_by_role("link", name="Submit").click()
    page.get_by_label("E-mail address").fill(printed["email"])
    page.get_by_label("Password").fill(printed["password"])
    page.get_by_role("button", name="Sign in").click()
    upload(page, printed["file"])
    expect(page.get_by_label("Scoring")).to_be_visible()
    expect(page.locator(".state").first).to_have_text("scored", timeout=60_000)
    score = page.locator(".metric .value").first.inner_text()
    page.get_by_role("link", name="test", exact=True).click()
    expect(page.locator("tr.own")).to_contain_text(score)

    page.goto(printed["obstacle_url"])
    page.get_by_role("link", name="Submit").click()
    upload(page, printed["obstacle_file"])
    expect(page.locator(".state").first).to_have_text("scored", timeout=60_000)
    page.get_by_role("link", name="highway").click()
    page.get_by_role("link", name="combined").click()
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(page.locator("main")).to_contain_text("still needs a public submission to town")

    server.terminate()
    server.wait(30)
    _, printed = one_machine.start("demo", "--port", "0", until=PRINTED)
    page.goto(printed["url"])
    expect(page.locator(".board tbody tr")).to_have_count(6)


def test_the_demo_keeps_out_of_a_real_site(one_machine, challenge_file):
    one_machine.apply(challenge_file)
    refused = run("demo", "--port", "0", env=one_machine.env)
    assert (refused.returncode, "already has" in refused.stderr) == (1, True)
