import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import obstacle
from tests.support.command import run
from tests.support.obstacle_oracle import oracle
from tests.support.panoptic import shard, write
from tests.support.world import entry


def test_score_prints_a_table_or_json(challenge_file, tmp_path):
    truth, file = (
        challenge_file.parent / "test",
        write(tmp_path / "file", entry(mistakes=2, method="[bold]\x1bM")),
    )
    table = run("score", truth, file)
    assert table.stderr == ""
    rows = [line.split() for line in table.stdout.splitlines()]
    assert all(row in rows for row in (["Total", "[bold]M"], ["wSTQ", "32.27"], ["car", "50.00", "25.00"]))
    result = json.loads(
        run("score", truth, file, "--json", "--jobs", 3, "--statistics", tmp_path / "s").stdout
    )
    assert result["sequences"] == {"test-context": result["metrics"]}
    assert np.load(tmp_path / "s")["confusion"][0, 2, 20] == 10


def test_import_pack_and_score_obstacles(tmp_path):
    labels, maps = obstacle.random_split(0)
    obstacle.prepare(labels, tmp_path / "other")
    settings = ["--threshold", "-0.25", "--window", "2"]
    assert (
        "Obstacle share"
        in run("import", "masks", tmp_path / "other-labels", "--out", tmp_path / "truth", *settings).stdout
    )
    folder = obstacle.write_folder(tmp_path / "maps", obstacle.as_files(maps))
    assert run("pack", folder, "--out", tmp_path / "packed", "--method", "M", "--author", "A").returncode == 0
    result = json.loads(run("score", tmp_path / "truth", tmp_path / "packed", "--json").stdout)
    assert result["metrics"] == pytest.approx(oracle(labels, maps, threshold=-0.25, window=2)[0])
    assert (result["info"]["method"], result["info"]["authors"]) == ("M", ["A"])
    assert "Windows behind VC road" in run("score", tmp_path / "truth", folder).stdout


def test_bad_input_exits_with_a_message_and_no_traceback(challenge_file, tmp_path):
    truth = challenge_file.parent / "test"
    env = os.environ | {"ROADBOARD_DATA_DIR": str(tmp_path / "data")}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = [
            (["score", truth, write(tmp_path / "file", shard([]))], {}, "Missing frames (5)"),
            (["score", truth, tmp_path / "nothing"], {}, "does not exist"),
            (["score", tmp_path, tmp_path / "file"], {}, "not a prepared truth"),
            (["import", "kitti", tmp_path, "--out", tmp_path / "out"], {}, "waymo"),
            (["admin", "token", "nobody@example.org"], {}, "has no account"),
            (["admin", "add-user", "nobody"], {}, "not an e-mail address"),
            (["admin", "apply", tmp_path / "nothing.toml"], {}, "No such file"),
            (["serve", "--port", taken.getsockname()[1]], {}, "Try another --port"),
            (["serve"], {"ROADBOARD_MAX_UPLOAD_SIZE": "lots"}, "ROADBOARD_MAX_UPLOAD_SIZE"),
            (["serve"], {"ROADBOARD_DATABASE_URL": "postgresql://a:b/c"}, "database cannot be opened"),
            (["serve"], {"ROADBOARD_BROKER_URL": "reddis://x"}, "must start with redis://"),
            (["score", truth, "/dev/null"], {}, "not a file or a folder"),
            (["pack", tmp_path, "--out", tmp_path / "out", "--range", 0, 1], {}, "goes with"),
            (["serve"], {"ROADBOARD_STORAGE_URL": "ftp://x"}, "must be a folder"),
            (["serve"], {"ROADBOARD_STORAGE_URL": "s3://bucket"}, "needs AWS_ACCESS_KEY_ID"),
        ]
        for arguments, variables, words in cases:
            done = run(*arguments, env=env | variables)
            assert (done.returncode, done.stdout) == (1, ""), arguments
            assert words in done.stderr
            assert "Traceback" not in done.stderr


def test_commands_may_race_to_create_the_site(installation):
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda name: installation.admin("add-user", f"{name}@example.org"), "abcd"))
    assert all("Added" in output for output in outputs)


def test_heavy_libraries_load_only_where_they_are_used():
    for module, unwanted in (("roadboard_cli.main", "numpy"), ("roadboard_web.app", "numba")):
        check = f"import sys, {module}; sys.exit('{unwanted}' in sys.modules)"
        assert subprocess.run([sys.executable, "-c", check]).returncode == 0, module
