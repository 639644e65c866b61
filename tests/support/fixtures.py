"""The fixtures of all tests that need a site."""

import shutil
from contextlib import ExitStack
from datetime import datetime

import argon2
import pytest

from roadboard_server import times
from roadboard_server.accounts import passwords
from roadboard_server.database import Database
from roadboard_server.migrations.upgrade import upgrade
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.settings import Settings
from roadboard_server.startup import DATABASE_FILE
from tests.support.services import running_postgres
from tests.support.world import opened_world, write_challenge

__all__ = [
    "challenge_file",
    "database_url",
    "empty_database",
    "empty_postgres",
    "make_world",
    "postgres",
    "set_time",
    "world",
]


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def challenge_file(tmp_path_factory):
    return write_challenge(tmp_path_factory.mktemp("challenge"))


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "sqlite":
        return None
    template = [request.getfixturevalue("empty_postgres")] if "make_world" in request.fixturenames else []
    return request.getfixturevalue("postgres").new_database(*template)


def _migrated(url):
    upgrade(database := Database(url))
    database.engine.dispose()
    return url


@pytest.fixture(scope="session")
def empty_postgres(postgres):
    """Migrated once, and copied for each test."""
    return _migrated(postgres.new_database())


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """The same for SQLite."""
    path = tmp_path_factory.mktemp("database") / DATABASE_FILE
    _migrated(f"sqlite:///{path}")
    return path


@pytest.fixture
def make_world(tmp_path, database_url, empty_database, challenge_file, monkeypatch):
    """Opens the test's site with the given settings."""
    (tmp_path / "data").mkdir(mode=0o700, exist_ok=True)
    if database_url is None:
        shutil.copy(empty_database, tmp_path / "data")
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
