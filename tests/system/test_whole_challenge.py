"""A challenge from its opening to its final ranking, in Chromium alone."""

import hashlib
import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.browsing import as_file, follow, press, sees, sign_in, upload
from tests.support.panoptic import shard, write
from tests.support.services import wait_until
from tests.support.world import CHALLENGE, PASSWORD, TEST, TRUTHS, entry, relabelled, zipped_truth

DROP = """bytes => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.binproto"));
  document.querySelector(".drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def sign_up(page, email, code=""):
    page.get_by_label("E-mail address").fill(email)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Registration code").fill(code)
    press(page, "Sign up")


def shown(page):
    expect(page.locator("output:visible")).not_to_be_empty()
    return page.locator("output:visible").inner_text()


def save(page):
    with page.expect_navigation():
        press(page, "Save")


def test_a_whole_challenge(open_page, one_machine):
    one_machine.person("host@example.org", is_organizer=True)
    one_machine.serve()
    organizer, founder, mate = (open_page(one_machine.client.base_url) for _ in range(3))

    sign_in(organizer, "host@example.org", "/manage")
    organizer.get_by_label("Title").fill("Night <b>driving</b>")
    organizer.get_by_label("Short name").fill("pvps")
    press(organizer, "Create challenge")
    follow(organizer, "Settings")
    organizer.get_by_role("textbox", name="Rules").fill("Be fair.")
    organizer.get_by_label("Maximum team size").fill("2")
    save(organizer)
    follow(organizer, "Overview")
    organizer.get_by_label("Name of the split").fill("test")
    organizer.get_by_label("Prepared ground truth").set_input_files(
        as_file(zipped_truth(TRUTHS["test"]), "labels.zip")
    )
    press(organizer, "Add split")
    organizer.get_by_role("checkbox", name="Closed").uncheck()
    organizer.get_by_label("Closes (UTC)").fill("2999-05-31T23:59")
    save(organizer)
    with organizer.expect_navigation():  # Or its reload could cancel the next link.
        press(organizer, "Publish")
    follow(organizer, "People")
    press(organizer, "Create a new code")

    founder.goto("/challenges/pvps/test")
    follow(founder, "Submit")
    follow(founder, "Create an account")
    sign_up(founder, "founder@example.org", shown(organizer))
    founder.get_by_label("Team name").fill("Owls")
    founder.get_by_role("checkbox").first.check()
    press(founder, "Create team")
    sees(founder, "closes 2999-05-31 23:59:00 UTC")
    follow(founder, "Owls")
    press(founder, "Create an invitation link")

    mate.goto(link := shown(founder))
    follow(mate, "Create an account")
    sign_up(mate, "mate@example.org")
    sees(mate, "Waiting for approval")
    organizer.reload()
    with organizer.expect_navigation():
        press(organizer, "Approve")
    sign_in(mate, "mate@example.org", link[link.index("/join") :])
    mate.get_by_role("checkbox").check()
    press(mate, "Join team")
    sees(mate, "The team is full")

    follow(mate, "test")
    upload(mate, as_file(shard(TRUTHS["test"][1:])))
    sees(mate, "Missing frames (1)")
    follow(mate, "Submit again")
    sees(mate, "3 submissions left")

    for page, mistakes in ((mate, 0), (founder, 1), (founder, 2)):
        page.goto("/challenges/pvps/test/submit")
        page.evaluate(DROP, list(entry(mistakes=mistakes)))
        upload(page, method=f"With {mistakes} mistakes")
        page.wait_for_url("**/submissions/*")  # The submit page lists earlier ones as scored.
        expect(page.locator(".state").first).to_have_text("scored")
        if page is mate:
            next_allowed = datetime.fromisoformat(
                page.locator("time").first.get_attribute("datetime")
            ) + timedelta(days=30)
            page.goto("/challenges/pvps/test/submit")  # It stays open while the quota is used up.
    founder.get_by_text("Edit", exact=True).click()
    founder.locator("[name=method]").fill("Renamed")
    save(founder)

    upload(mate, as_file(entry()))
    expect(mate.get_by_role("alert")).to_contain_text(f"{next_allowed:%Y-%m-%d}")
    mate.reload()
    expect(mate.locator("[type=file]")).to_have_count(0)

    founder.goto("/challenges/pvps/test")
    expect(founder.locator(".board tbody tr").first).to_contain_text(
        re.compile(r"With 0 mistakes.*100.00", re.S)
    )
    organizer.goto("/manage/pvps/splits/test")
    organizer.get_by_label("Prepared ground truth").set_input_files(
        as_file(zipped_truth(relabelled(2)), "labels.zip")
    )
    with organizer.expect_navigation():
        press(organizer, "Replace and rescore")
    # The page follows the rescoring to its end, which may have come already.
    expect(organizer.locator("[data-rescoring]")).to_have_count(0)
    founder.reload()
    expect(founder.locator(".board tbody tr").first).to_contain_text(re.compile(r"Renamed.*100.00", re.S))
    sees(founder, "not final")
    mate.reload()
    sees(mate, "0 submissions left")

    # An earlier deadline would make the submissions late. The field drops seconds that are zero.
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}".removesuffix(":00")
    organizer.get_by_label("Closes (UTC)").fill(now)
    save(organizer)
    organizer.get_by_label("Awards").fill("Winner\n")
    press(organizer, "Finalize")
    sees(organizer, "Final since")
    founder.reload()
    expect(founder.get_by_role("region", name="Final ranking")).to_contain_text(
        re.compile(r"Renamed\s+Winner")
    )
    follow(organizer, "Audit log")
    sees(organizer, re.compile("switched to the new (ground )?truth"))
    assert "rb_" not in next(iter(one_machine.logs.values())).read_text()


def test_being_admitted_and_becoming_an_organizer(open_page, one_machine, challenge_file):
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    host = one_machine.person("host@example.org", is_organizer=True)
    host.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    founder = one_machine.person("founder@example.org").start_team("Owls")
    page, other_page = (open_page(one_machine.client.base_url) for _ in range(2))

    link = founder.do("POST", f"{CHALLENGE}/invitations")["link"]
    page.goto(link)
    follow(page, "Create an account")
    sign_up(page, "new@example.org", host.do("POST", "/api/v1/challenges/other/registration-code")["code"])
    press(page, "Ask for approval")
    sees(page, "The organizers can see your request")
    assert one_machine.admin("accounts", "pvps").split() == ["new@example.org"]
    page.get_by_label("Registration code").fill(host.do("POST", f"{CHALLENGE}/registration-code")["code"])
    press(page, "Use the code")
    page.get_by_role("checkbox").check()
    press(page, "Join team")
    sees(page, "founder@example.org")

    assert "new@example.org\tinvited" in one_machine.admin(
        "organizers", "pvps", "--invite", "new@example.org"
    )
    follow(page, "Account")
    page.get_by_label("loses its rank").check()
    press(page, "Become an organizer")
    sees(page, "Still to agree: founder@example.org")
    sign_in(other_page, founder.email, "/teams/pvps").get_by_text("Allow organizers in the team").click()
    press(other_page, "I agree")
    sees(other_page, "Agreed so far")
    press(page, "Become an organizer")
    follow(page, "People")
    with page.expect_navigation():
        page.get_by_role("listitem").filter(has_text="new@").get_by_role("button", name="Remove").click()
    assert "Owls\tunranked" in one_machine.admin("teams", "pvps")

    one_machine.admin("clear-mark", "pvps", "Owls", "--reason", "No labels were fetched")
    page.goto("/teams/pvps")
    press(page, "Leave the team")
    page.get_by_label("Team name").fill("Larks")
    page.get_by_role("checkbox").first.check()
    press(page, "Create team")
    expect(page.get_by_role("heading", name="Larks")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("is not ranked")
    sign_in(organizer := open_page(one_machine.client.base_url), host.email, "/manage/pvps/teams")
    larks = organizer.locator("section").filter(has=organizer.get_by_role("heading", name="Larks"))
    larks.get_by_text("Disqualify…").click()
    larks.get_by_label("Reason").fill("Two teams")
    with organizer.expect_navigation():
        press(organizer, "Disqualify the team")
    with organizer.expect_navigation():
        press(organizer, "Reinstate the team")
    expect(larks).to_contain_text("Members (1)")
    expect(larks).not_to_contain_text("disqualified")
    assert one_machine.admin("overlaps", "pvps").strip() == (
        "member\tOwls (new@example.org, left)\tLarks (new@example.org)"
    )


def test_an_upload_outlives_the_connection_and_the_page(open_page, one_machine, challenge_file, tmp_path):
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    organizer = one_machine.person("host@example.org", is_organizer=True)
    organizer.do("PATCH", TEST, closes_at="2999-01-01T00:00Z", grace_minutes=5)
    team = one_machine.person("a@example.org").start_team("Team")
    data = entry(extra=[(99, bytes(range(256)) * 300_000)])
    page = sign_in(open_page(one_machine.client.base_url), team.email, "/challenges/pvps/test/submit")
    sees(page, "No worker is running")

    offsets = []

    def cut_after_the_first_part(route):
        offsets.extend(filter(None, [route.request.headers.get("upload-offset")]))
        route.abort() if len(offsets) > 1 and route.request.method == "PATCH" else route.continue_()

    page.route("**/api/v1/uploads/*", cut_after_the_first_part)
    page.locator("[name=visibility]").select_option("private")
    upload(page, write(tmp_path / "large", data))
    sees(page, "The connection is lost")
    [unfinished] = wait_until(
        lambda: [each for each in team.do("GET", f"{TEST}/uploads")["uploads"] if each["sha256"]]
    )
    assert (unfinished["offset"], unfinished["sha256"]) == (32 << 20, hashlib.sha256(data).hexdigest())

    page.reload()
    page.unroute_all()
    sees(page, "32 MiB of 73.2 MiB")
    upload(page, tmp_path / "large", "Named later")
    sees(page, "Number 1 in the queue")
    report = team.report(unfinished["id"])
    assert (report["visibility"], report["method"]) == ("private", "Named later")
    press(page, "Cancel this submission")
    expect(page.locator(".state").first).to_have_text("cancelled")

    for size in (0, 55, 56, 64):
        script = """size => new Promise(done => {
          const worker = new Worker("/static/sha256.js");
          worker.onmessage = (answer) => done(answer.data);
          worker.postMessage(new Blob(["x".repeat(size)]));
        })"""
        assert page.evaluate(script, size) == hashlib.sha256(b"x" * size).hexdigest()

    page.goto("/account")
    press(page, "Create token")
    assert one_machine.client.get(
        f"{CHALLENGE}/team", headers={"Authorization": f"Bearer {shown(page)}"}
    ).is_success
