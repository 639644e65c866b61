"""The questions that pages and commands ask."""

import os
import pty
import select
import subprocess

import pytest
from playwright.sync_api import expect

from tests.server.test_previews import OTHER_FRAMES, scored
from tests.support.browsing import as_file, press, sees, sign_in
from tests.support.command import COMMAND, run
from tests.support.panoptic import prepare
from tests.support.world import CHALLENGE, CHALLENGE_FILE, TEST, url, write_challenge, zipped_truth

pytestmark = pytest.mark.slow


def answering(open_page, site, person, path):
    """A page whose questions get the `answers` in turn. Each is a function that says yes or no."""
    page, answers, questions = open_page(site.client.base_url).context.new_page(), [], []

    def answer(dialog):
        questions.append(dialog.message)
        dialog.accept() if answers.pop(0)() else dialog.dismiss()

    page.on("dialog", answer)
    return sign_in(page, person.email, path), answers, questions


def yes():
    return True


def no():
    return False


def test_pages_ask_and_take_no_for_an_answer(open_page, one_machine, challenge_file):
    one_machine.apply(challenge_file)
    one_machine.serve("--no-worker")
    with one_machine.world() as world:
        team, organizer = world.team("a"), world.organizer
        old, new, other = scored(world, team, "M", "M", "N")
    page, answers, questions = answering(open_page, one_machine, team, f"/submissions/{other}")

    def declined(button):
        answers.append(no)
        with page.expect_event("dialog"):
            press(page, button)
        expect(page.get_by_role("button", name=button, exact=True)).to_be_enabled()
        return questions[-1]

    question = declined("Withdraw")
    assert all(part in question for part in ("as its final submission", "cannot be undone"))
    page.get_by_text("Edit", exact=True).click()
    page.locator("[name=method]").fill("M")
    assert "is left off the leaderboard" in declined("Save")
    assert (team.report(other)["method"], team.report(other)["withdrawn"]) == ("N", False)
    answers += [lambda: team.do("POST", f"{url(new)}/withdraw"), yes]
    with page.expect_navigation():
        press(page, "Save")
    assert "changed in the meantime" in questions[-1]
    assert [row["submission_id"] for row in team.board()] == [other]
    asked = len(questions)
    page.goto(f"/submissions/{old}")
    press(page, "Select as final submission")
    sees(page, "Unselect as final submission")
    assert len(questions) == asked

    page, answers, questions = answering(open_page, one_machine, organizer, "/manage/pvps/splits/test")
    page.locator("[type=file]").set_input_files(as_file(zipped_truth(OTHER_FRAMES)))
    assert "3 of 3 submissions will have no rank" in declined("Replace and rescore")
    assert organizer.do("GET", f"{TEST}/rescoring")["rescoring"] is None
    page.locator("[name=closes_at]").fill("2020-01-01T00:00")
    page.locator("[name=keep_files_days]").fill("9")
    save = page.locator("form:has([name=closes_at]) button").inner_text()
    question = declined(save)
    assert all(part in question for part in ("closes at once", "deleted for good", "no final submission"))
    answers.append(yes)
    with page.expect_navigation():
        press(page, save)
    assert team.board() == []

    assert organizer.request(
        "PUT", f"{CHALLENGE}/splits/new/truth", content=zipped_truth(OTHER_FRAMES)
    ).is_success
    page.goto("/manage/pvps/splits/new")
    page.locator("[name=private_share]").fill("0.4")
    page.locator("[name=show_classes]").check()
    asked = len(questions)
    with page.expect_navigation():
        press(page, save)
    expect(page.locator("[name=private_share]")).to_have_value("0.4")
    assert len(questions) == asked

    page, answers, questions = answering(open_page, one_machine, organizer, "/manage/pvps/settings")
    page.locator("[name=rules]").fill("Be, fair")
    assert "blocks 1 team" in declined("Save")
    expect(page.locator("[name=minor_edit]")).to_be_focused()
    page.keyboard.press("Space")
    with page.expect_navigation():
        press(page, "Save")
    assert (len(questions), team.do("GET", CHALLENGE)["rules"]) == (1, "Be, fair")


def test_commands_print_and_ask(one_machine, tmp_path):
    (folder := tmp_path / "challenge").mkdir()
    one_machine.apply(file := write_challenge(folder))
    with one_machine.world() as world:
        one_machine.serve("--no-worker")
        team = world.team("a")
        scored(world, team, "M")

    def rules():
        return team.do("GET", CHALLENGE)["rules"]

    def on_a_terminal(typed):
        ours, theirs = pty.openpty()
        os.write(ours, typed)
        streams = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.PIPE}
        done = subprocess.run([COMMAND, "admin", "apply", file], env=one_machine.env, timeout=120, **streams)
        shown = b""
        while b"Go ahead?" not in shown and select.select([ours], [], [], 5)[0]:
            shown += os.read(ours, 4096)
        for each in (ours, theirs):
            os.close(each)
        assert b"minor edit" in shown
        return done.returncode, rules()

    file.write_text(CHALLENGE_FILE.replace("Be fair", "Be, fair"))
    assert "blocks 1 team" in one_machine.admin("apply", file, "--dry-run")
    assert on_a_terminal(b"n\n") == (1, "Be fair")
    assert on_a_terminal(b"y\n") == (0, "Be, fair")
    file.write_text(CHALLENGE_FILE)
    done = run("admin", "apply", file, env=one_machine.env)
    assert (done.returncode, "minor edit" in done.stderr, rules()) == (0, True, "Be fair")

    tried = one_machine.admin("disqualify", "pvps", "--team", "Team a", "--reason", "No", "--dry-run")
    assert ("leaves the leaderboard" in tried, len(team.board())) == (True, 1)

    prepare(OTHER_FRAMES, wrong := tmp_path / "wrong")
    refused = run("admin", "rescore", "pvps/test", wrong, env=one_machine.env)
    assert (refused.returncode, "--yes" in refused.stderr) == (1, True)
    assert "Rescored 0 of 1" in one_machine.admin("rescore", "pvps/test", wrong, "--yes")
