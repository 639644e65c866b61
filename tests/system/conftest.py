import subprocess
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.command import COMMAND
from tests.support.fixtures import *  # noqa: F403
from tests.support.processes import Installation
from tests.support.requirements import find_program
from tests.support.services import free_port, start_redis

QUICK_RECOVERY = {"lease_seconds": 3, "sweep_seconds": 0.3, "retry_seconds": 0.5}


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Or the first test with a worker would spend its waits on compiling."""
    subprocess.run([COMMAND, "warm-up"], check=True, capture_output=True)


@pytest.fixture
def open_page():
    """Each page has cookies of its own, and says yes to every question. No script may fail."""
    chromium, complaints = find_program("chromium", "chromium-browser", "google-chrome"), []
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def note(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                complaints.append(message.text)

        def open_one(base_url=None, **options):
            page = browser.new_context(base_url=base_url and str(base_url), **options).new_page()
            page.on("pageerror", lambda error: complaints.append(error))
            page.on("console", note)
            page.on("dialog", lambda dialog: dialog.accept())
            return page

        yield open_one
    assert not complaints


@pytest.fixture
def one_machine(tmp_path):
    with closing(Installation(tmp_path, **QUICK_RECOVERY)) as installation:
        yield installation


@pytest.fixture(params=["one machine", "cluster"])
def installation(request, tmp_path):
    with ExitStack() as stack:
        settings = {}
        if request.param == "cluster":
            stack.enter_context(closing(start_redis(port := free_port())))
            settings = {
                "database_url": request.getfixturevalue("postgres").new_database(),
                "broker_url": f"redis://127.0.0.1:{port}/0",
                "storage_url": (tmp_path / "shared blobs").as_uri(),
            }
        yield stack.enter_context(closing(Installation(tmp_path, **QUICK_RECOVERY, **settings)))
