import json
import math

import numpy as np
import pytest

import roadboard
from roadboard.tracks.stq import area_accumulator
from tests.support.requirements import SHARED, needs_real_data
from tests.support.step import CAR, PERSON, ROAD, VOID, oracle, prepare, rgb, save, street


def scored(folder, truth, predicted, classes=None):
    return roadboard.score(prepare(folder / "truth", truth, classes), save(folder / "mine", predicted))


@needs_real_data
def test_matches_deeplab2(tmp_path):
    folder = SHARED / "cases/step"
    for case in json.loads((folder / "cases.json").read_text()):
        truth = roadboard.import_labels(case["format"], folder / case["truth"], tmp_path / "truth")
        result = roadboard.score(truth, folder / case["submission"])
        assert result.metrics == pytest.approx(case["metrics"], abs=1e-5)


@pytest.mark.parametrize(
    ("true", "predicted", "aq", "miou"),
    [
        pytest.param(rgb(CAR, [1, 1, 0, 0]), rgb(CAR, [5, 5, 5, 6]), 1, 1, id="crowd costs nothing"),
        pytest.param(rgb([CAR, VOID], [1, 0]), rgb(CAR, [5, 5]), 1 / 2, 1, id="a track on void grows"),
        pytest.param(rgb([ROAD, ROAD]), rgb([ROAD, VOID]), 0, 1 / 4, id="predicted void is a class"),
        pytest.param(rgb(CAR, [1, 1]), rgb(CAR, [0, 0]), 1, 1, id="a predicted id 0 is a track"),
        pytest.param(rgb(CAR, [1, 1]), rgb([CAR, PERSON], 1), 1 / 2, 1 / 4, id="an id in two classes"),
        pytest.param(rgb(CAR, [1, 257]), rgb(CAR, [65535, 255]), 1, 1, id="ids above 255"),
        pytest.param(rgb([CAR, ROAD], 1), rgb([CAR, ROAD], 700), 1, 1, id="ids on stuff"),
    ],
)
def test_worked_examples(tmp_path, true, predicted, aq, miou):
    metrics = scored(tmp_path, {"a/0": true}, {"a/0": predicted}).metrics
    assert metrics == pytest.approx({"stq": math.sqrt(aq * miou), "aq": aq, "miou": miou})


def test_a_sequence_of_void_has_no_score_and_changes_no_total(tmp_path):
    result = scored(tmp_path, street() | {"empty/0": rgb(VOID)}, street() | {"empty/0": rgb(CAR, 1)})
    assert result.sequences["empty"] == {"stq": None, "aq": 0, "miou": None}
    assert result.metrics == {"stq": 1, "aq": 1, "miou": 1}


def random_case(seed):
    rng = np.random.default_rng(seed)
    count = [2, 5, 20, 256][seed % 4]
    values = rng.permutation(256 if seed % 3 else count)[:count].tolist()
    void, things = values[0], values[1 : 2 + rng.integers(count - 1)]
    classes = {"names": {value: f"class {value}" for value in values}, "things": things, "void": void}

    def image(shape):
        size = math.prod(shape)
        runs = rgb(rng.choice(values, size), rng.choice([0, 0, 1, 2, 255, 256, 65535], size))[0]
        return runs.repeat(rng.integers(1, 9, size), axis=0)[:size].reshape(*shape, 3)

    truth, predicted = {}, {}
    for sequence in range(rng.integers(1, 4)):
        for time in range(rng.integers(1, 4)):
            name, shape = f"{sequence}/{time}", tuple(rng.integers(4, 24, 2))
            truth[name] = image(shape)
            predicted[name] = np.where(rng.random((shape[0], 1, 1)) < 0.5, truth[name], image(shape))
    return truth, predicted, classes


@pytest.mark.parametrize("seed", range(24))
def test_random_videos_and_classes_match_the_definition(tmp_path, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(area_accumulator, "ENTRIES_IN_MEMORY", 8)
    truth, predicted, classes = random_case(seed)
    result = scored(tmp_path, truth, predicted, classes)
    assert result.metrics == pytest.approx(oracle(truth, predicted, classes["things"], classes["void"]))
    for sequence, scores in result.sequences.items():
        part = {name: image for name, image in truth.items() if name.startswith(f"{sequence}/")}
        assert scores == pytest.approx(oracle(part, predicted, classes["things"], classes["void"]))
    assert roadboard.check(tmp_path / "truth", tmp_path / "mine").warnings == result.warnings
    assert roadboard.illustrate(tmp_path / "truth", tmp_path / "mine", result.details).images


def test_the_report_shows_an_identity_switch(tmp_path):
    result = scored(tmp_path, street(5), street(5, shift=1, car_ids=(7, 7, 8)))
    assert result.details["switches"]["count"] == 5
    assert result.classes["person"] == {"iou": 1, "aq": 1}
    assert result.classes["car"]["iou"] == pytest.approx(9 / 11)
    assert result.intervals["stq"][0] <= result.metrics["stq"] <= result.intervals["stq"][1]
    roadboard.write_report(tmp_path / "truth", tmp_path / "mine", result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert [text for text in ("car → road", "Car in drive0", "Prediction 3: id B") if text not in page] == []
    assert "camera" not in page
