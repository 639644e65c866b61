from dataclasses import replace

import numpy as np

import roadboard
from tests.support import obstacle
from tests.support.panoptic import Image, prepare, shard, write


def test_panoptic_warnings(tmp_path):
    truths = [Image([2001, 2002, 20000], {1: (1, True), 2: (2, True)}, camera=n) for n in range(1, 6)]
    pixels = [[2001, 2002, 20000], [20000] * 3, [2000, 2001, 20000], [2001, 2003, 20000], [2001, 2002, 20000]]
    predictions = [replace(image, pixels=own) for image, own in zip(truths, pixels, strict=True)]
    prepare(truths, tmp_path / "truth")
    warnings = roadboard.check(tmp_path / "truth", write(tmp_path / "file", shard(predictions))).warnings
    expected = [("Constant", "FRONT_LEFT"), ("mapping lacks", "SIDE_LEFT"), ("without an id", "FRONT_RIGHT")]
    for warning, (kind, camera) in zip(warnings, expected, strict=True):
        assert (kind in warning, "(1)" in warning, warning.endswith(camera)) == (True, True, True)
    assert roadboard.check(tmp_path / "truth", write(tmp_path / "file", shard(truths))).warnings == ()


def test_obstacle_warnings(tmp_path):
    labels, _ = obstacle.random_split(0)
    truth = obstacle.prepare(labels, tmp_path / "truth")
    for number, frame in enumerate(truth.frames):
        scores = np.full((frame.height, frame.width), 0.5, np.float16)
        scores[-1, -1] += number
        (tmp_path / "maps" / frame.sequence).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "maps" / frame.sequence / frame.name, np.asfortranarray(scores))
    [warning] = roadboard.check(truth, tmp_path / "maps").warnings
    assert warning == f"Constant maps, with one score in every pixel (1): {truth.frames[0]}"
    result = roadboard.score(truth, tmp_path / "maps")
    assert result.to_json()["warnings"] == [warning]
    roadboard.write_report(truth, tmp_path / "maps", result, tmp_path / "report.html")
    assert warning in (tmp_path / "report.html").read_text("utf-8")
