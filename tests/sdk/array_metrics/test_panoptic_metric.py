import pickle

import numpy as np
import pytest

import roadboard
from roadboard import PanopticMetric
from roadboard.errors import InvalidArrays
from tests.support import step
from tests.support.panoptic import CAR, ROAD, SKY, prepare, random_split, shard, write


def as_arrays(image, is_truth):
    classes, local_ids = np.divmod(image.pixels.astype(np.int64), image.divisor)
    ids = np.zeros(1 << 16, np.int64) if is_truth else np.arange(1 << 16)
    for local, (global_id, is_tracked) in image.ids.items():
        ids[local] = global_id * (is_tracked or not is_truth)
    return classes, ids[local_ids]


def filled(truths, predictions, rename=lambda ids: ids):
    metric = PanopticMetric()
    for truth, prediction in zip(truths, predictions, strict=True):
        classes, ids = as_arrays(prediction, False)
        sequence = f"{truth.context}/{truth.sequence}"
        metric.update(classes, rename(ids), *as_arrays(truth, True), sequence, truth.coverage)
    return metric


def numbers(result):
    return result.metrics, result.classes, sorted(map(str, result.sequences.values()))


@pytest.mark.parametrize("seed", range(12))
def test_the_numbers_are_the_scorers(tmp_path, seed):
    truths, predictions = random_split(seed)
    expected = roadboard.score(
        prepare(truths, tmp_path / "truth"), write(tmp_path / "file", shard(predictions))
    )
    result = filled(truths, predictions).compute()
    assert result.metrics == pytest.approx(expected.metrics, abs=1e-14)
    assert result.classes == {name: pytest.approx(each, abs=1e-14) for name, each in expected.classes.items()}
    assert len(result.sequences) == len(expected.sequences)
    wide = filled(truths[::-1], predictions[::-1], lambda ids: (ids << 32) - 2**62).compute()
    assert numbers(wide) == numbers(result)


@pytest.mark.parametrize(
    "classes", ["kitti-step", {"names": {0: "road", 10: "sky", 11: "person", 13: "car"}, "things": ["car"]}]
)
def test_a_class_table_gives_the_step_tracks_numbers(tmp_path, classes):
    grown = np.ones((30, 20, 1), np.uint8)  # So that an area needs several runs.
    truth = {name: np.kron(image, grown) for name, image in step.street(3, car_ids=(300, 300, 0)).items()}
    guess = {name: np.kron(image, grown) for name, image in step.street(3, 2, (0, 0, 9)).items()}
    prepared = step.prepare(tmp_path / "truth", truth, None if classes == "kitti-step" else classes)
    expected = roadboard.score(prepared, step.save(tmp_path / "guess", guess))
    metric, batches = (
        PanopticMetric(classes),
        [np.stack(list(each.values())).astype(int) for each in (guess, truth)],
    )
    arrays = [part for each in batches for part in (each[..., 0], each[..., 1] * 256 + each[..., 2])]
    metric.update(*arrays, sequence=[name.split("/")[0] for name in truth])
    result = metric.compute()
    assert (result.metrics, result.sequences, result.classes) == (
        expected.metrics,
        expected.sequences,
        expected.classes,
    )
    assert 0 < result.metrics["stq"] < 1


def test_whole_sequences_merge_and_a_split_one_is_refused():
    truths, predictions = next(
        each for each in map(random_split, range(9)) if len({t.context for t in each[0]}) > 1
    )
    total = PanopticMetric()
    assert total.compute().metrics == {"wstq": None, "waq": None, "miou": None}
    for context in sorted({truth.context for truth in truths}, reverse=True):
        pairs = [pair for pair in zip(truths, predictions, strict=True) if pair[0].context == context]
        total.merge(pickle.loads(pickle.dumps(filled(*zip(*pairs, strict=True)))))
    assert total.compute().to_json() == filled(truths, predictions).compute().to_json()
    with pytest.raises(InvalidArrays, match="Both metrics hold images of the sequence"):
        total.merge(filled(truths[:1], predictions[:1]))
    with pytest.raises(InvalidArrays, match="differ in `classes`"):
        total.merge(PanopticMetric("kitti-step"))


def test_the_hash_follows_the_labels_alone():
    truths, predictions = random_split(1)
    hashes = [
        filled(*pair).compute().truth_hash
        for pair in [(truths, predictions), (truths, truths), (predictions,) * 2]
    ]
    assert hashes[0] == hashes[1] != hashes[2]


CLASSES = np.array([[SKY, SKY, CAR, CAR], [ROAD, ROAD, CAR, CAR]])
IDS = np.array([[0, 0, 1, 2], [0, 0, 1, 2]])


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ((IDS, CLASSES, CLASSES, IDS), {}, "seems to hold classes"),
        ((CLASSES, IDS, IDS, CLASSES), {}, "seems to hold classes"),
        ((CLASSES, CLASSES, IDS, IDS), {}, "seems to hold classes"),
        ((CLASSES * 1000 + IDS, IDS, CLASSES, IDS), {}, "has the value 25000"),
        ((CLASSES, IDS, CLASSES - 3, IDS), {}, "`true_classes` has the value -1"),
        ((CLASSES / 7, IDS, CLASSES, IDS), {}, "argmax"),
        ((np.zeros((1, 29, 2, 4)), IDS, CLASSES, IDS), {}, "argmax"),
        ((CLASSES, (IDS * 5000).astype(np.float16), CLASSES, IDS), {}, "as float16, which rounds"),
        ((CLASSES.T, IDS.T, CLASSES, IDS), {}, "one shape"),
        ((CLASSES, IDS, CLASSES, IDS), {"coverage": np.full((2, 4), 0.5)}, "inverse"),
        ((CLASSES, IDS, CLASSES, IDS), {"coverage": IDS}, "from 1 to 255"),
        ((CLASSES, IDS, CLASSES, IDS), {"sequence": None}, "`sequence` is needed"),
    ],
)
def test_a_mistake_is_named_and_adds_nothing(arrays, options, message):
    metric = PanopticMetric()
    with pytest.raises(InvalidArrays, match=message):
        metric.update(*arrays, **{"sequence": "drive", **options})
    assert metric.compute().frames == 0


def test_a_model_without_ids_may_pass_its_classes_for_them():
    metric = PanopticMetric()
    metric.update(CLASSES, CLASSES, CLASSES, IDS, "drive")
    assert metric.compute().metrics == {"wstq": 0.5**0.5, "waq": 0.5, "miou": 1}


def test_class_0_may_be_a_thing():
    metric = PanopticMetric({"names": ["car", "road", "sky"], "things": ["car"], "void": 255})
    classes = np.select([CLASSES == ROAD, CLASSES == SKY], [1, 2])
    metric.update(classes, IDS, classes, IDS, "drive")
    assert metric.compute().metrics["stq"] == 1
