"""Inputs whose scores come from scikit-learn, SegmentMeIfYouCan and the paper's equations."""

import json
import shutil

import pytest

import roadboard
from tests.support.requirements import SHARED, needs_real_data

FOLDER = SHARED / "cases/obstacle"
CASES = json.loads((FOLDER / "cases.json").read_text()) if FOLDER.is_dir() else [{"name": "absent"}]

pytestmark = needs_real_data


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_matches_the_references(case, tmp_path):
    options = case["import_options"]
    settings = {
        name.lstrip("-"): float(value) for name, value in zip(options[::2], options[1::2], strict=True)
    }
    truth = roadboard.import_labels(
        case["format"], FOLDER / case["truth"], tmp_path / "truth", settings=settings
    )
    metrics = roadboard.score(truth, FOLDER / case["submission"]).metrics
    assert {name: metrics[name] for name in case["metrics"]} == pytest.approx(case["metrics"], abs=1e-6)


def test_apolloscapes_lane_labels_are_refused(tmp_path):
    lanes = SHARED / "data/apolloscape_lane"
    with pytest.raises(roadboard.InvalidLabels, match="No label files"):
        roadboard.import_labels("apolloscape", lanes, tmp_path / "truth")
    folder = tmp_path / "Labels_road02/road02/Label/Record001/Camera 5"
    folder.mkdir(parents=True)
    for path in lanes.iterdir():
        shutil.copyfile(path, folder / path.name)
    with pytest.raises(roadboard.InvalidLabels, match=r"Camera_5_bin.png \(200, 201, 204\)"):
        roadboard.import_labels("apolloscape", tmp_path, tmp_path / "truth")
