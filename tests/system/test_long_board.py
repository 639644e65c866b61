"""A leaderboard of several pages, in Chromium."""

from playwright.sync_api import expect

from benchmarks.stocked_sites import add_challenge
from tests.support.browsing import follow, press, sees

BOARD = "/challenges/long/test"


def is_in_sight(page, cell):
    """In the window, and under nothing else."""
    return page.locator(cell).evaluate("""(cell) => {
        const { x, y, width, height } = cell.getBoundingClientRect();
        return [4, width - 4].every((dx) => cell.contains(document.elementFromPoint(x + dx, y + height / 2)));
    }""")


def test_ticks_stay_and_headings_stay_in_view(open_page, one_machine, tmp_path):
    one_machine.person("host@example.org", is_organizer=True)
    with one_machine.world() as world:
        add_challenge(world.site, tmp_path, "long", 120, is_combined=False)
    one_machine.serve("--no-worker")
    page = open_page(one_machine.client.base_url)

    page.goto(BOARD)
    page.locator(".pick input").first.check()
    expect(page.get_by_role("button", name="Untick")).to_have_count(1)
    press(page, "Compare two ticked rows")
    sees(page, "You have ticked 1.")
    for link in ("Next", "Date (UTC)"):
        with page.expect_navigation():
            follow(page, link)
    page.get_by_label("Select Method 119").check()
    expect(page.get_by_role("button", name="Untick")).to_have_count(2)
    page.get_by_label("Search").fill("Method 77")
    with page.expect_navigation():
        press(page, "Apply")
    page.get_by_label("Select Method 77").check()
    press(page, "Untick Method 119")
    with page.expect_navigation():
        press(page, "Ticked rows as LaTeX")
    expect(page.locator("body")).to_contain_text("Method 77")
    assert page.inner_text("body").count("Method ") == 3  # The heading, and two rows.
    page.go_back()
    expect(page.get_by_label("Select Method 77")).to_be_checked()
    press(page, "Compare two ticked rows")
    sees(page, "Compare two submissions")

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator(".differences").evaluate("(box) => box.scrollWidth <= box.clientWidth")
    row = ".board tbody tr:nth-child(40)"
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(f"{BOARD}?sort=date")
        expect(page.locator(".board.fits")).to_have_count(int(width == 1280))
        page.locator(f"{row} .rank").evaluate("(cell) => cell.scrollIntoView({ block: 'center' })")
        cells = ("[aria-sort]", "thead .name", f"{row} .rank", f"{row} .name")
        assert [cell for cell in cells if not is_in_sight(page, cell)] == [], width
