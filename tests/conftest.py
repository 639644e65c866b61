"""What holds for every test. It needs only the plain install. The site's part is in support/fixtures.py."""

import gc
import os

import pytest

_SLOW_FOLDERS = {"system", "models"}

# The tests must never reach a site that the developer's shell points at.
for name in [name for name in os.environ if name.upper().startswith(("ROADBOARD_", "AWS_"))]:
    del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        on_postgres = "postgres" in item.fixturenames or any(
            isinstance(each, str) and each == "postgresql" for each in values
        )
        if on_postgres or item.path.parent.name in _SLOW_FOLDERS:
            item.add_marker(pytest.mark.slow)
    # The slowest first, so that no core waits for another's last minute.
    items.sort(key=lambda item: item.path.parent.name != "system")


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk through all that the tests import.


@pytest.fixture(autouse=True)
def own_logins(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(autouse=True)
def hidden_cards(request, monkeypatch):
    """Only the models' own tests use a GPU. The site's would fail on one that PyTorch cannot use."""
    if request.path.parent.name != "models":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
