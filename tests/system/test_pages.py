"""Every page in Chromium: accessible in light and dark, fit for a phone, and readable without scripts."""

import re
from datetime import timedelta
from urllib.parse import urlsplit

from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from roadboard_server.accounts.address_models import AddressChange
from roadboard_server.accounts.tokens import digest_of, new_secret, password_link_path
from roadboard_server.accounts.users import get_user
from roadboard_server.jobs.models import PICTURE_QUEUE
from roadboard_server.previews.consequences import ANYTHING
from roadboard_server.times import utc_now
from roadboard_web.app import create_app
from tests.support.accessibility import faults_of
from tests.support.browsing import follow, press, sees, sign_in
from tests.support.command import run
from tests.support.covers import saved_picture
from tests.support.drives import ALWAYS_BEHIND, CLOSE, DRIVES, LABELS, LEADER, PAGE, add_drives, drive_entry
from tests.support.panoptic import prepare, write
from tests.support.world import CHALLENGE, TEST

LONG = "Averylongwordwithoutanybreak" * 4
DESCRIPTION = f"![A plan](plan.png)\n\n$${'x + ' * 60}1$$\n\n|A|B|\n|-|-|\n|{LONG}|$x^2$|\n\n    {LONG}"
NO_PAGE = re.compile(r"^/(api/|static/|openapi|healthz|metrics|sign-in/)|(\.atom|/compare|/final-preview)$")
"""Data, redirects and parts of pages."""


def mailed_links(world, person):
    """To choose a password, and to confirm a new address."""
    with world.site.db.write() as session:
        user, secret = get_user(session, person.email), new_secret()
        change = {"email": "new@example.org", "approved_in": [], "expires_at": utc_now() + timedelta(days=1)}
        session.add(AddressChange(user_id=user.id, link_digest=digest_of(secret), **change))
        return password_link_path(session, user), f"/account/address/{secret}"


def test_every_page(open_page, one_machine, challenge_file, tmp_path):
    one_machine.env |= {  # For its buttons, which no one presses.
        "ROADBOARD_SIGN_IN__GITHUB__CLIENT_ID": "id",
        "ROADBOARD_SIGN_IN__GITHUB__CLIENT_SECRET": "secret",
        "ROADBOARD_PRIVACY_URL": "https://example.org/privacy",
    }
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    host = one_machine.person("host@example.org", is_organizer=True).start_team("Organizers")
    team = one_machine.person("team@example.org").start_team(LONG)
    add_drives(
        host,
        labels="public",
        reported=[
            {
                "source": "A paper",
                "columns": ["wstq"],
                "other_protocol": [],
                "rows": [{"method": "Old", "percent": [1.5]}],
            }
        ],
    )
    host.do(
        "PATCH",
        CHALLENGE,
        combined={"splits": ["drives", "test"]},
        summary=LONG,
        description=DESCRIPTION,
        contact="host@example.org",
    )
    for name in ("cover", "plan.png"):
        assert host.request("PUT", f"{CHALLENGE}/pictures/{name}", content=saved_picture()).is_success
    first = team.submit(
        drive_entry(LEADER, [2]), DRIVES, method=LONG, uses_video="true", link=f"https://example.org/{LONG}"
    )
    with one_machine.world() as world:  # Only this one gets its pictures, which take a process.
        world.score_all()
        world.work([PICTURE_QUEUE])
    assert host.report(first)["pictures"]["exhibits"]
    second = team.submit(drive_entry(CLOSE, [2]), DRIVES, method="Close", uses_video="false")
    team.submit(drive_entry(ALWAYS_BEHIND, [2]), DRIVES, method="Behind", visibility="anonymous")
    finalist = team.submit(split=TEST, method="Close")
    failed = team.submit(b"junk")
    own = host.submit(split=TEST, method="Unranked")
    prepare(LABELS, tmp_path / "truth")
    run(
        "score",
        tmp_path / "truth",
        write(tmp_path / "file", drive_entry(LEADER, [2])),
        "--report",
        tmp_path / "report.html",
    )

    host.do("POST", f"{CHALLENGE}/announcements", text=f"{LONG}\nSee https://example.org/{'a' * 80}")
    host.do("POST", "/api/v1/challenges", slug="draft", title=LONG)
    newcomer = one_machine.person("newcomer@example.org")
    with one_machine.world() as world:
        world.score_all()
        password_link, address_link = mailed_links(world, team)
        routes = list(iter_route_contexts(create_app(world.site).routes))
    site, faults, seen = one_machine.client.base_url, [], set()

    def look(page, *urls, status=200, repeated=None):
        for url in urls:
            assert page.goto(url).status == status, url
            seen.add(urlsplit(page.url).path)
            faults.extend(faults_of(page, repeated))

    visitor, member = open_page(site), sign_in(open_page(site), team.email)
    organizer = sign_in(open_page(site), host.email)
    look(visitor, "/sign-in", "/sign-up", "/forgot-password", password_link)
    look(visitor, "/docs", repeated=".card + .card")
    look(visitor, "/challenges/pvps", "/challenges/pvps/combined", "/rules/pvps/1", "/announcements/pvps")
    look(visitor, f"/compare?entry={first}&entry={second}", (tmp_path / "report.html").as_uri())
    look(visitor, f"{PAGE}?page=x", status=422)
    look(member, "/device", "/account", "/account/address", address_link, "/account/delete")
    look(member, "/teams/pvps", PAGE, "/challenges/pvps/test/submit", f"/submissions/{failed}")
    look(sign_in(open_page(site), newcomer.email), team.do("POST", f"{CHALLENGE}/invitations")["link"])
    look(organizer, "/", "/challenges/draft", "/manage/draft", "/manage", "/manage/pvps")
    look(organizer, f"/submissions/{first}", f"/submissions/{own}")
    for tail in ("settings", "announcements", "splits/drives", "teams", "submissions", "people"):
        look(organizer, f"/manage/pvps/{tail}")
    look(organizer, "/manage/pvps/baselines", "/manage/pvps/jobs", "/manage/pvps/audit")
    host.do("PATCH", TEST, closed=True)
    host.do("POST", f"{TEST}/finalize?confirm={ANYTHING}", awards=["Winner"])
    look(organizer, "/challenges/pvps/test", f"/manage/pvps/amend?entry={finalist}")
    assert faults == []
    pages = [route for route in routes if "GET" in (route.methods or ()) and not route.include_in_schema]
    unseen = {route.path for route in pages if not any(map(route.path_regex.match, seen))}
    assert {path for path in unseen if not NO_PAGE.search(path)} == set()

    reader = open_page(site, java_script_enabled=False)
    reader.goto(PAGE)
    reader.get_by_label("Video", exact=False).first.select_option("false")
    press(reader, "Apply")
    expect(reader.locator(".board tbody tr")).to_have_count(1)
    follow(reader, "Show all")
    follow(reader, "Date (UTC)")
    expect(reader.locator(".board tbody tr").first).to_contain_text("Behind")
    follow(reader, "Permalink")
    sees(reader, "as it stood at")
    for name in ("Behind", LONG):
        reader.get_by_label(f"Select {name}").press("Space")
    reader.get_by_role("button", name="Compare two ticked rows").press("Enter")
    sees(reader, "B is better")
