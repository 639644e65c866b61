"""How the pages' forms behave."""

from playwright.sync_api import expect

from tests.support.browsing import press, sees, sign_in
from tests.support.world import CHALLENGE


def test_what_is_typed_before_the_scripts_have_come_counts(open_page, one_machine, challenge_file):
    host = one_machine.person("host@example.org", is_organizer=True)
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    page = sign_in(open_page(one_machine.client.base_url), host.email)
    held = []
    page.route("**/static/api.js", lambda route: held.append(route))
    with page.expect_request("**/static/api.js"):
        page.goto("/manage/pvps", wait_until="commit")

    page.get_by_label("Title").fill("Typed early")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_disabled()
    page.unroute("**/static/api.js")  # This lets the held request go.
    press(page, "Save")

    sees(page, "Saved.")
    assert (len(held), host.do("GET", CHALLENGE)["title"]) == (1, "Typed early")
