"""A provider's round trip in Chromium, which enforces the pages' policy and SameSite."""

from tests.support.browsing import follow, press, sees, sign_in
from tests.support.providers import running_openid
from tests.support.services import free_port
from tests.support.world import PASSWORD


def test_linking_signing_in_and_logging_a_command_in(
    open_page, one_machine, challenge_file, tmp_path_factory
):
    site = one_machine.client.base_url = f"http://127.0.0.1:{free_port()}"
    with running_openid(tmp_path_factory) as lab:
        # Under another name, the provider is another site to the browser.
        for key, value in lab.register(f"{site}/sign-in/lab/callback").items():
            one_machine.env[f"ROADBOARD_SIGN_IN__LAB__{key.upper()}"] = value.replace(
                "127.0.0.1", "localhost"
            )
        one_machine.apply(challenge_file)
        one_machine.serve("--no-worker")
        command, shown = one_machine.start("login", "--browser", site, until=r"Open (\S+) .* code (\S+)\n")

        def be(page, subject):
            lab.add(subject, f"{subject}@example.org")
            page.get_by_label("Who").fill(subject)
            press(page, "Go")

        page = open_page(site)
        page.goto(shown[1])
        follow(page, "Continue with Lab")
        be(page, "dana")
        page.get_by_label("Code").fill(shown[2])
        press(page, "Log it in")
        sees(page, "You have no password")
        assert command.wait(60) == 0
        assert "as dana@example.org" in one_machine.logs[command].read_text()

        old_tab = page.context.new_page()
        old_tab.goto("/account")
        press(page, "Sign out")
        page.get_by_role("link", name="Sign up").first.wait_for()
        sign_in(page, one_machine.person("eli@example.org").email, then="/account")
        page.get_by_label("Your password").fill(PASSWORD)
        press(page, "Link Lab")
        be(page, "work")
        sees(page, "Lab, as work@example.org")
        press(old_tab, "Sign out")
        old_tab.get_by_role("link", name="Sign up").first.wait_for()
        assert page.request.get("/api/v1/account").status == 401
    log = "".join(path.read_text() for path in one_machine.logs.values())
    assert ("callback?[secret]" in log, "code=" in log) == (True, False)
