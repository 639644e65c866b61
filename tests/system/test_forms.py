"""How the pages' forms behave."""

import re

from playwright.sync_api import expect

from roadboard.limits import readable_size
from tests.support.browsing import as_file, press, sees, sign_in
from tests.support.world import CHALLENGE


def test_forms(open_page, one_machine, challenge_file):
    """One test, since a site and a browser take longer to start than its parts do to run."""
    host = one_machine.person("host@example.org", is_organizer=True)
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    page, questions = open_page(one_machine.client.base_url).context.new_page(), []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    sign_in(page, host.email)
    what_is_done_before_the_scripts_have_come_counts(page, host)
    a_button_waits_for_the_next_page(page)
    a_code_is_never_replaced_unasked(page, host, questions)
    a_token_has_its_row_at_once(page, questions)
    a_refusal_is_beside_its_field(page)

    sizes = [0, 1023, 1024, 1280, 2**20 - 1, 333_800_000, 20 * 2**30, 2**41]
    spell = "async (sizes) => sizes.map((await import('/static/sizes.js')).readableSize)"
    assert page.evaluate(spell, sizes) == [readable_size(each) for each in sizes]


def what_is_done_before_the_scripts_have_come_counts(page, host):
    held = []
    page.route("**/static/api.js", lambda route: held.append(route))
    with page.expect_request("**/static/api.js"):
        page.goto("/manage/pvps/settings", wait_until="commit")

    page.get_by_label("New picture").set_input_files(as_file(b"", "plan.png"))
    page.get_by_label("Title").fill("Typed early")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_disabled()
    page.unroute("**/static/api.js")  # This lets the held request go.
    expect(page.get_by_label("Name of the picture")).to_have_value("plan.png")
    press(page, "Save")

    sees(page, "Saved.")
    assert (len(held), host.do("GET", CHALLENGE)["title"]) == (1, "Typed early")


def a_button_waits_for_the_next_page(page):
    page.goto("/manage/pvps/announcements")
    page.get_by_role("textbox").first.fill("Said once")
    page.evaluate("""() => addEventListener("pagehide", () => {
        sessionStorage.setItem("was disabled", document.querySelector("main form button").disabled);
    }, { capture: true })""")
    with page.expect_navigation():
        press(page, "Announce")
    assert page.evaluate("sessionStorage.getItem('was disabled')") == "true"


def a_code_is_never_replaced_unasked(page, host, questions):
    page.goto("/manage/pvps/people")
    host.do("POST", f"{CHALLENGE}/registration-code")  # The page knows nothing of it.
    press(page, "Create a new code")
    sees(page, "Revoke the code")
    first = page.locator("output").first.inner_text()
    press(page, "Create a new code")
    expect(page.locator("output").first).not_to_have_text(first)
    assert ["code, which stops working" in each for each in questions] == [True, True]


def a_token_has_its_row_at_once(page, questions):
    page.goto("/account")
    page.get_by_label("Name of a new token").fill("Laptop")
    press(page, "Create token")
    row = page.get_by_role("listitem").filter(has_text="Laptop")
    expect(row.get_by_role("button", name="Revoke")).to_be_enabled()
    expect(page.locator("output")).to_contain_text("rb_")
    assert "rb_" not in page.evaluate("JSON.stringify([sessionStorage, localStorage, history.state])")
    row.get_by_role("button", name="Revoke").click()
    sees(page, "The token is revoked.")
    assert "Laptop" in questions[-1]


def a_refusal_is_beside_its_field(page):
    page.goto("/manage/pvps/splits/test")
    size = page.get_by_label("Maximum upload size")
    size.fill("lots")
    press(page, "Save")
    expect(size).to_be_focused()
    expect(size).to_have_attribute("aria-invalid", "true")
    expect(size).to_have_accessible_description(re.compile("must be a size with a unit"))
