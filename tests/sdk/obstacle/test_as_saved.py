"""Made-up scenes, saved the way public repositories save theirs. The scores come from plain NumPy."""

import json

import pytest
from typer.testing import CliRunner

import roadboard
from roadboard_cli.main import app
from tests.support.requirements import SHARED, needs_real_data

FOLDER = SHARED / "cases/as-saved"
CASES = json.loads((FOLDER / "cases.json").read_text()) if FOLDER.is_dir() else [{"name": "absent"}]


@needs_real_data
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_known_outcome(case, tmp_path):
    labels = [case["format"], str(FOLDER / case["truth"]), *case["import_options"]]
    imported = CliRunner().invoke(app, ["import", *labels, "--out", str(tmp_path / "truth")])
    assert imported.exit_code == 0, imported.output
    try:
        result = roadboard.score(tmp_path / "truth", FOLDER / case["submission"])
    except roadboard.InvalidSubmission as invalid:
        if "refusal" not in case:
            raise
        said, words = str(invalid), case["refusal"]
    else:
        assert "metrics" in case or "warning" in case
        metrics = case.get("metrics", {})
        assert {name: result.metrics[name] for name in metrics} == pytest.approx(metrics, abs=1e-6)
        said, words = " ".join(result.warnings), case.get("warning", [])
    assert [word for word in words if word not in said.lower()] == []
