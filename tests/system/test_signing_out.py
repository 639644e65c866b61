"""What the next person at a browser can get back to."""

from contextlib import closing, suppress

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.support.browsing import follow, press, sees, sign_in
from tests.support.processes import Installation
from tests.support.requirements import find_program
from tests.support.services import wait_until
from tests.support.world import PASSWORD

READ_ONCE = """if (document.readyState == "complete" && document.body.innerText && !window.wasRead) {
    window.wasRead = true;
    document.documentElement.outerHTML + [...document.querySelectorAll("input")].map((field) => field.value);
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, challenge_file):
    with closing(Installation(tmp_path_factory.mktemp("site"))) as site:
        site.apply(challenge_file)
        site.serve("--no-worker")
        site.entry_id = site.person("a@example.org").start_team("Secret team").submit(visibility="private")
        yield site


def without_no_store(route):
    """So Chromium keeps the page alive, as other browsers do in spite of that header."""
    if route.request.method != "GET":
        return route.continue_()
    response = route.fetch(max_redirects=0)
    return route.fulfill(response=response, headers=response.headers | {"cache-control": "no-cache"})


@pytest.mark.parametrize("cache", ["HTTP", "back/forward", "back/forward, ignoring no-store"])
def test_back_after_sign_out_shows_nothing_private(site, cache):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_program("chromium", "chromium-browser", "google-chrome"),
            ignore_default_args=[] if cache == "HTTP" else ["--disable-back-forward-cache"],
        )
        page = browser.new_page(base_url=str(site.client.base_url))
        if "ignoring" in cache:
            page.route("**/*", without_no_store)
        sign_in(page, "a@example.org", then="/teams/pvps")
        sees(page, "Secret team")
        page.goto(f"/submissions/{site.entry_id}")
        if "ignoring" not in cache:
            page.goto("/api/v1/account")
        page.goto("/account")
        press(page, "Create token")
        sees(page, "rb_")
        follow(page, "Roadboard")
        press(page, "Sign out")
        page.get_by_role("link", name="Sign in").wait_for()

        # Playwright's own calls lose track of a page that comes from the back/forward cache.
        tab = page.context.new_cdp_session(page)

        def read_new_page():
            with suppress(Error):  # It is between two pages.
                return tab.send("Runtime.evaluate", {"expression": READ_ONCE})["result"].get("value")
            return None

        wait_until(read_new_page)
        earlier = tab.send("Page.getNavigationHistory")["entries"][1:-1]
        assert len(earlier) >= 5
        leaks = []
        for visit in reversed(earlier):
            tab.send("Page.navigateToHistoryEntry", {"entryId": visit["id"]})
            shown = wait_until(read_new_page)
            private = ("Sign out", "Secret team", "rb_", PASSWORD, '"a@example.org","wants_mail"')
            leaks += [(visit["url"], text) for text in private if text in shown]
        assert leaks == []
