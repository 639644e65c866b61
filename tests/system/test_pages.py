"""Every page in Chromium: accessible in light and dark, fit for a phone, and readable without scripts."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browsing import follow, press, sees, sign_in
from tests.support.command import run
from tests.support.drives import ALWAYS_BEHIND, CLOSE, DRIVES, LEADER, PAGE, add_drives, drive_entry
from tests.support.panoptic import write
from tests.support.services import wait_until
from tests.support.world import CHALLENGE, TEST

LONG = "Averylongwordwithoutanybreak" * 4


def test_every_page(open_page, one_machine, challenge_file, tmp_path):
    one_machine.apply(challenge_file)
    one_machine.serve()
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
    host.do("PATCH", CHALLENGE, combined={"splits": ["drives", "test"]})
    first = team.submit(
        drive_entry(LEADER, [2]), DRIVES, method=LONG, uses_video="true", link=f"https://example.org/{LONG}"
    )
    second = team.submit(drive_entry(CLOSE, [2]), DRIVES, method="Close", uses_video="false")
    team.submit(drive_entry(ALWAYS_BEHIND, [2]), DRIVES, method="Behind", visibility="anonymous")
    team.submit(split=TEST, method="Close")
    failed = team.submit(b"junk")
    own = host.submit(split=TEST, method="Unranked")
    wait_until(lambda: (host.report(first)["pictures"] or {}).get("exhibits"), 180)
    run(
        "download-truth",
        f"{one_machine.client.base_url.join(PAGE)}",
        "--out",
        tmp_path / "truth",
        env=one_machine.env | {"ROADBOARD_TOKEN": host.token},
    )
    run(
        "score",
        tmp_path / "truth",
        write(tmp_path / "file", drive_entry(LEADER, [2])),
        "--report",
        tmp_path / "report.html",
    )

    host.do("POST", f"{CHALLENGE}/announcements", text=f"{LONG}\nSee https://example.org/{'a' * 80}")
    urls = [
        "/",
        "/docs",
        "/nothing",
        "/sign-in",
        "/sign-up",
        "/forgot-password",
        "/device",
        "/account",
        "/teams/pvps",
        "/account/address",
        "/account/delete",
        "/rules/pvps/1",
        "/announcements/pvps",
    ]
    urls += [
        f"/challenges/pvps{tail}" for tail in ("", "/combined", "/drives", "/validation", "/test/submit")
    ]
    urls += [
        f"/submissions/{first}",
        f"/submissions/{failed}",
        f"/submissions/{own}",
        f"/compare?entry={first}&entry={second}",
        "/manage",
    ]
    urls += [
        f"/manage/pvps{tail}"
        for tail in (
            "",
            "/settings",
            "/announcements",
            "/splits/drives",
            "/teams",
            "/submissions",
            "/people",
            "/baselines",
            "/jobs",
            "/audit",
        )
    ]
    urls += [host.do("POST", f"{CHALLENGE}/invitations")["link"], (tmp_path / "report.html").as_uri()]
    page, faults = sign_in(open_page(one_machine.client.base_url), host.email), []
    for url in urls:
        assert page.goto(url).ok or url == "/nothing", url
        page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
        for scheme, width in (("light", 1280), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append((url, width, "overflows"))
            if url != "/docs" or scheme == "light":
                violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
                faults += [
                    (url, scheme, each["id"], each["nodes"][0]["html"])
                    for each in violations
                    if each["impact"] in ("serious", "critical")
                ]
    assert faults == []

    reader = open_page(one_machine.client.base_url, java_script_enabled=False)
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
