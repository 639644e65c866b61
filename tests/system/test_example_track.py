"""The example track, installed by pip, from its import to a ranked board."""

import pytest

from tests.support.command import run
from tests.support.panoptic import write
from tests.support.plugins import depth_entry, depth_files, install_example, python_path, write_files
from tests.support.processes import final_report

SPLIT = "/api/v1/challenges/pvps/splits/test"


def test_from_import_to_a_ranked_board_with_intervals(one_machine, tmp_path):
    env = one_machine.env
    env["PYTHONPATH"] = python_path(install_example(tmp_path))
    labels = write_files(tmp_path / "labels", depth_files())
    imported = run("import", "depth-maps", labels, "--max-depth", 50, "--out", tmp_path / "test", env=env)
    assert "Prepared the depth" in imported.stdout, imported.stderr
    text = b'slug = "pvps"\ntitle = "Depth"\n[splits.test]\ntruth = "test"'
    one_machine.admin("apply", write(tmp_path / "challenge.toml", text))
    one_machine.serve()
    team = one_machine.person("a@example.org").start_team("Team")

    assert final_report(team, team.submit(depth_entry(12), method="Far"))["state"] == "scored"
    login = {"ROADBOARD_URL": str(one_machine.client.base_url), "ROADBOARD_TOKEN": team.token}
    mine = write_files(tmp_path / "mine", depth_files(3.5))
    sent = run("submit", "pvps/test", mine, "--method", "Near", "--wait", env=env | login)
    assert "MAE (m) 3.50" in " ".join(sent.stdout.split()), sent.stderr

    board = one_machine.visitor.get(f"{SPLIT}/leaderboard").json()
    near, far = board["entries"]
    assert [(row["rank"], row["method"]) for row in (near, far)] == [(1, "Near"), (2, "Far")]
    assert [near["metrics"]["mae"], far["metrics"]["mae"]] == pytest.approx([3.5, 12])
    assert 2.5 < near["interval"][0] < 3.5 < near["interval"][1] < 4.5 < far["interval"][0]
    assert (far["rank_range"], far["level_with_leader"]) == ([2, 2], False)
    assert board["protocol"]["Max depth"] == "50.0"
    page = one_machine.visitor.get("/challenges/pvps/test").text
    assert (">3.50<" in page, "350.00" in page) == (True, False)
