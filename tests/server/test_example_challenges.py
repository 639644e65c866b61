"""The example challenges, set up by the commands in their own comments."""

import re
import shlex
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from roadboard_cli.main import app
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support.benchmark_layouts import DOWNLOADS, download, saved
from tests.support.obstacle import write_folder
from tests.support.requirements import ROOT


def label(number):
    pixels = np.zeros((32, 32), np.uint8)
    pixels[:16, : 12 + number] = 1
    return pixels


@pytest.fixture
def set_up(world, tmp_path, monkeypatch):
    """Returns a function that gives a split's leaderboard."""

    def run(name):
        monkeypatch.chdir(tmp_path)
        file = ROOT / "examples" / f"{name}.toml"
        for line in re.findall(r"(?m)^#   roadboard (import .*)", file.read_text("utf-8")):
            CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        apply_challenge(world.site, shutil.copy(file, tmp_path / "challenge.toml"))
        return lambda split: world.visitor.get(f"/api/v1/challenges/{name}/splits/{split}/leaderboard").json()

    return run


def test_the_benchmarks_of_stills(world, set_up, tmp_path):
    for number, format in enumerate(DOWNLOADS):
        download(format, [label(number)], tmp_path)
    board = set_up("anomaly-stills")
    boards = map(board, ("road-obstacle21", "road-anomaly21", "fishyscapes", "road-anomaly"))
    assert [(each["ranking_metric"], each["protocol"]["Smallest components"]) for each in boards] == [
        ("auprc", "50 pixels if predicted, 10 if true"),
        *[("auprc", "500 pixels if predicted, 100 if true")] * 3,
    ]
    assert "500 pixels if predicted" in world.visitor.get("/challenges/anomaly-stills").text


def test_asro(set_up, tmp_path):
    files = {"road02_seg/Label/Record001/Camera 5/broken_bin.png": b""}
    for number, half in enumerate(("ins", "seg")):
        files[f"road02_{half}/Label/Record001/Camera 5/{number}.png"] = saved(49 + 16 * label(number))
        files[f"road02_{half}/ColorImage/Record001/Camera 5/{number}.jpg"] = saved(label(0), "JPEG")
    write_folder(tmp_path / "ApolloScape", files)
    protocol = set_up("asro")("asro")["protocol"]
    assert (protocol["Images"], protocol["Sequences"]) == ("2", "2")
