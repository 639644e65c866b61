"""The site compares and writes LaTeX by the code that the commands use."""

import json

import pytest
from typer.testing import CliRunner

from roadboard_cli.main import app
from tests.support.drives import CLOSE, DRIVES, LABELS, LEADER, add_drives, drive_entry
from tests.support.latex import TWO_COLUMNS, compiled
from tests.support.panoptic import prepare, write


@pytest.fixture
def ids(world):
    add_drives(world.organizer)
    found = [
        world.team(team).submit(drive_entry(mistakes), DRIVES, method=method)
        for team, mistakes, method in (("a", LEADER, "β-Net 深度"), ("b", CLOSE, "W" * 120))
    ]
    world.score_all()
    return found


def test_the_command_and_the_site_give_the_same_comparison(world, ids, tmp_path):
    prepare(LABELS, tmp_path / "own truth")
    files = [
        write(tmp_path / name, drive_entry(mistakes)) for name, mistakes in (("a", LEADER), ("b", CLOSE))
    ]
    done = CliRunner().invoke(app, ["compare", "--json", *map(str, (tmp_path / "own truth", *files))])
    local, site = (
        json.loads(done.stdout),
        world.organizer.get("/api/v1/comparison", params={"entry": ids}).json(),
    )
    del site["entries"]
    assert {key: local[key] for key in site} == site
    assert (all(row["interval"] for row in site["differences"]), len(site["breakdowns"])) == (True, 3)


@pytest.mark.slow
def test_a_leaderboard_compiles(world, ids, tmp_path):
    text = compiled(world.visitor.get(f"{DRIVES}/leaderboard.tex").text, tmp_path, TWO_COLUMNS)
    assert ("β-Net [U+6DF1][U+5EA6]" in text, text.count("W")) == (True, 120)
