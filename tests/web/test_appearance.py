"""The site's name, the home page, a challenge's next step, and what links unfurl to."""

import re
from datetime import timedelta
from html import unescape

import pytest

from roadboard.errors import RoadboardError
from roadboard_server.previews.consequences import ANYTHING
from roadboard_server.settings import Settings, load_settings
from roadboard_server.times import utc_now
from roadboard_web.logo import read_logo
from tests.support.covers import saved_picture
from tests.support.world import CHALLENGE, TEST, VALIDATION, fresh_entry

PAGE = "/challenges/pvps"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def words(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def home(world):
    return words(world.visitor.get("/").text)


def overview(world):
    return world.visitor.get("/api/v1/challenges").json()["challenges"][0]["overview"]


def unfurled(world, url):
    tags = re.findall(r'<meta property="og:(\w+)" content="([^"]*)">', world.visitor.get(url).text)
    return {name: " ".join(unescape(value).split()) for name, value in tags}


def next_step(world, person=None):
    page = world.page_for(person, PAGE) if person else world.visitor.get(PAGE).text
    return words(re.search(r'<section class="next-step".*?</section>', page, re.DOTALL)[0])


@on_sqlite
def test_the_hosts_name_logo_and_links_are_on_every_page(make_world, tmp_path):
    (logo := tmp_path / "logo.png").write_bytes(saved_picture())
    links = {"privacy_url": "https://example.org/privacy", "imprint_url": "https://example.org/imprint"}
    world = make_world(site_name="R&D board", site_logo=logo, **links)
    for url in ("/", PAGE, f"{PAGE}/test", "/sign-in", "/nothing"):
        page = world.visitor.get(url).text
        assert " · R&amp;D board</title>" in page
        assert all(f'href="{link}"' in page for link in links.values())
    form = world.visitor.get("/sign-up").text.partition("<main")[2].partition("</main>")[0]
    assert all(link in form for link in links.values())
    assert "about you. The" in form
    assert world.visitor.get(unfurled(world, "/")["image"]).headers["Content-Type"] == "image/png"


def test_slips_in_those_settings(tmp_path, monkeypatch):
    logo = tmp_path / "logo"
    for text, fault in (
        (None, "No such file"),
        ("Not a picture", "not a JPEG"),
        ('<svg viewBox="0 0 9 9"/>', "must start with <svg xmlns="),
        ("<svg><path></svg>", "not valid XML"),
    ):
        if text:
            logo.write_text(text)
        with pytest.raises(RoadboardError, match=f"ROADBOARD_SITE_LOGO: .*{fault}"):
            read_logo(Settings(site_logo=logo))
    logo.write_text('<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"/>', "utf-8-sig")
    assert read_logo(Settings(site_logo=logo)).media_type == "image/svg+xml"
    monkeypatch.setenv("ROADBOARD_PRIVACY_URL", "www.example.org/privacy")
    with pytest.raises(RoadboardError, match="ROADBOARD_PRIVACY_URL: it must be a web address"):
        load_settings()


@on_sqlite
def test_the_time_left_runs_down_for_visitors_too(world, set_time):
    start = utc_now()
    opens, closes = ((start + timedelta(days=days)).isoformat() for days in (3, 10))
    world.organizer.do("PATCH", VALIDATION, opens_at=(start + timedelta(days=1)).isoformat())
    world.organizer.do("PATCH", TEST, opens_at=opens, closes_at=closes)
    for hours, phase, text in (
        (0, "upcoming", "validation opens in 24 hours"),
        (24, "open", "test opens in 2 days"),
        (72, "open", "7 days left on test"),
        (73, "open", "6 days left"),
        (239, "open", "60 minutes left"),
        (241, "closed", "Finished"),
    ):
        set_time(start + timedelta(hours=hours))
        assert (overview(world)["phase"], text in home(world)) == (phase, True), home(world)
    assert "final yet. You can still submit to validation" in next_step(world)


def test_teams_and_leaders_show_no_more_than_the_board(world):
    a, b = world.team("a"), world.team("b")
    world.organizer.do("PATCH", CHALLENGE, approve_teams=True)
    world.team("waiting")
    assert (overview(world)["teams"], overview(world)["leaders"]) == (2, None)
    a.submit(fresh_entry("validation"), VALIDATION, method="Practice")
    world.score_all()
    assert "1 Practice Team a 100.00" in home(world)
    a.submit(fresh_entry(mistakes=2), method="Named")
    b.submit(fresh_entry(mistakes=1), method="Masked", visibility="anonymous")
    b.submit(method="Private", visibility="private")
    world.score_all()
    assert re.search(r"2 teams .* 1 Masked anonymous \S+ 2 Named Team a", home(world))

    def public():
        return home(world), overview(world), unfurled(world, PAGE), unfurled(world, f"{PAGE}/test")

    world.organizer.do("POST", f"{TEST}/freeze", at=utc_now().isoformat())
    frozen = public()
    a.submit(method="Late and best")
    world.score_all()
    assert public() == frozen
    assert not re.search("Team b|Private", str(frozen))
    world.organizer.do("POST", f"{TEST}/reveal")
    assert all("Late and best" in str(each) for each in public())


@on_sqlite
def test_the_final_ranking_names_the_winner(world):
    a, b = world.team("a"), world.team("b")
    a.submit(method="Early best"), b.submit(fresh_entry(mistakes=1), method="Steady")
    a.submit(fresh_entry(mistakes=2), method="Latest")
    world.score_all()
    world.organizer.do("PATCH", TEST, closed=True)
    assert "Submissions are closed" in next_step(world, a)
    world.organizer.do("POST", f"{TEST}/finalize?confirm={ANYTHING}")
    assert "The results are final" in next_step(world)
    assert (overview(world)["phase"], "Early best" in home(world)) == ("final", False)
    for url in (PAGE, f"{PAGE}/test"):
        assert unfurled(world, url)["description"].startswith("Winner: Steady (Team b), wSTQ")


@on_sqlite
def test_the_next_step_follows_the_viewer(world):
    assert "Sign up" in next_step(world)
    assert "You organize" in next_step(world, world.organizer)
    world.organizer.do("PATCH", CHALLENGE, approve_teams=True)
    a = world.person("a")
    assert "You need a team" in next_step(world, a)
    b = world.person("b").join(a.start_team("Owls"))
    assert "waiting for approval" in next_step(world, a)
    world.organizer.do("POST", f"{a.team_url}/approve")
    assert "test: 3 submissions left" in next_step(world, a)
    world.organizer.do("PATCH", f"{CHALLENGE}?confirm={ANYTHING}", rules="New rules")
    assert "The rules have changed" in next_step(world, a)
    a.do("POST", f"{CHALLENGE}/team/accept-rules", accept_rules=True)
    assert f"Still to accept them: {b.email}" in next_step(world, a)
    b.do("POST", f"{CHALLENGE}/team/accept-rules", accept_rules=True)
    world.organizer.do("PATCH", VALIDATION, closed=True)
    for _ in range(3):
        a.submit()
    assert re.match("Your team has used its quota .* The next is allowed at", next_step(world, b))


@on_sqlite
def test_links_unfurl_and_boards_show_announcements(make_world):
    world = make_world(public_url="https://board.example.org")
    world.organizer.do(
        "PATCH", CHALLENGE, summary='A "short" one.', combined={"splits": ["validation", "test"]}
    )
    cover = world.organizer.request("PUT", f"{CHALLENGE}/pictures/cover", content=saved_picture()).json()
    team, method = world.team("a"), 'The "best" <b>'
    team.submit(fresh_entry("validation"), VALIDATION, method=method)
    team.submit(method=method)
    second = team.submit(fresh_entry(mistakes=1), method="Second")
    world.score_all()
    for url in (PAGE, f"{PAGE}/test", f"{PAGE}/combined", f"/submissions/{second}"):
        tags = unfurled(world, url)
        assert "Panoptic" in tags["title"]
        assert f"Leader: {method} (Team a)" in tags["description"]
        assert [tags["url"], tags["image"]] == [
            f"https://board.example.org{path}" for path in (url, cover["path"])
        ]
    world.organizer.do("POST", f"{CHALLENGE}/announcements", text="Room 4")
    assert all("Room 4" in world.visitor.get(f"{PAGE}/{board}").text for board in ("test", "combined"))
    assert unfurled(world, PAGE)["description"].endswith('wSTQ 100.00. A "short" one.')
