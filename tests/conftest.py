import os
from contextlib import ExitStack
from datetime import datetime

import argon2
import pytest

from roadboard_server import times
from roadboard_server.accounts import passwords
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.settings import ENV_PREFIX, Settings
from tests.support.services import running_postgres
from tests.support.world import opened_world, write_challenge

# The tests must never reach a site that the developer's shell points at.
for name in [name for name in os.environ if name.upper().startswith((ENV_PREFIX, "AWS_"))]:
    del os.environ[name]


def pytest_collection_modifyitems(items):
    """The slow ones first, so that no core waits for another's last minute."""
    items.sort(key=lambda item: item.path.parent.name != "system")


@pytest.fixture(autouse=True)
def own_logins(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def challenge_file(tmp_path_factory):
    return write_challenge(tmp_path_factory.mktemp("challenge"))


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def make_world(tmp_path, database_url, challenge_file, monkeypatch):
    """Opens the test's site with the given settings."""
    monkeypatch.setattr(
        passwords, "_hasher", argon2.PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
    )
    with ExitStack() as stack:

        def make(**settings):
            settings = {"retry_seconds": 0} | settings
            world = stack.enter_context(
                opened_world(Settings(data_dir=tmp_path / "data", database_url=database_url, **settings))
            )
            apply_challenge(world.site, challenge_file)
            return world

        yield make


@pytest.fixture
def set_time(monkeypatch):
    """Stops this process's clock at a moment. PostgreSQL's goes on."""

    def set_to(moment):
        monkeypatch.setattr(times, "datetime", type("Clock", (datetime,), {"now": lambda zone: moment}))

    return set_to


@pytest.fixture
def world(make_world):
    return make_world()
