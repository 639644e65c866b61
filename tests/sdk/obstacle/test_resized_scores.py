"""Maps at another size score exactly as they would once enlarged."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import roadboard
from roadboard.tracks.obstacle import external_sort, passes, road_counts
from roadboard.tracks.obstacle.bilinear import at_size
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.util.spill import SpillFile
from tests.support.obstacle import SCORE_TYPES, as_files, npy, prepare, random_split, write_folder
from tests.support.obstacle_oracle import enlarged, oracle

REAL_CASES = Path(__file__).resolve().parents[4] / "shared/cases/real-network"


def at_other_sizes(maps, seed):
    """Mostly smaller, but also as they are, a single row, and larger along one axis or both."""
    rng, found = np.random.default_rng(seed), {}
    for key, scores in maps.items():
        factors = rng.choice([0.01, 0.25, 0.3, 0.5, 0.6, 1, 1.7], 2) if rng.random() < 0.8 else (1, 1)
        if (np.diff(scores.shape) * np.diff(np.multiply(scores.shape, factors))) <= 0:
            factors = factors[0], factors[0]  # Or it would be refused as transposed.
        places = [
            np.linspace(0, length - 1, max(1, round(length * factor))).round().astype(int)
            for length, factor in zip(scores.shape, factors, strict=True)
        ]
        found[key] = np.asarray(scores[np.ix_(*places)], order=rng.choice(["C", "F"]))
    return found


@pytest.fixture
def outcome(tmp_path):
    """The result and the gallery of some files."""
    numbers = itertools.count()

    def run(labels, files, jobs=2, **settings):
        folder = tmp_path / str(next(numbers))
        truth, maps = prepare(labels, folder / "truth", **settings), write_folder(folder / "maps", files)
        result = roadboard.score(truth, maps, resize=True, jobs=jobs)
        return result, roadboard.illustrate(truth, maps, result.details, resize=True)

    return run


def assert_same(found, expected):
    (result, gallery), (wanted, wanted_gallery) = found, expected
    assert result.metrics == pytest.approx(wanted.metrics, abs=1e-12)
    assert result.sequences == {name: pytest.approx(own, abs=1e-12) for name, own in wanted.sequences.items()}
    np.testing.assert_equal(dict(result.statistics), dict(wanted.statistics))
    assert result.details == wanted.details
    assert gallery.images
    assert gallery == wanted_gallery


def assert_scores_as_enlarged(outcome, labels, maps, **settings):
    full = {key: enlarged(scores, labels[key].shape) for key, scores in maps.items()}
    found = outcome(labels, as_files(maps), **settings)
    assert_same(found, outcome(labels, as_files(full), **settings))
    return found[0], full


@pytest.mark.parametrize("score_type", [*SCORE_TYPES, "mixed"])
@pytest.mark.parametrize(
    ("seed", "settings"), [(0, {"window": 2}), (1, {"threshold": 0.5, "window": 3}), (2, {"stills": True})]
)
def test_everything_is_as_for_enlarged_maps(outcome, score_type, seed, settings):
    labels, maps = random_split([seed, len(score_type)], score_type)
    assert_scores_as_enlarged(outcome, labels, at_other_sizes(maps, seed), **settings)


@pytest.mark.parametrize("score_type", ["mixed", "float32", "heavy ties", "narrow float32"])
@pytest.mark.parametrize("jobs", [1, 3])
def test_thresholds_that_do_not_fit_in_memory_are_taken_in_ranges(outcome, monkeypatch, score_type, jobs):
    for name, value in ("TALLY_BYTES", 20_000), ("BATCH_BYTES", 1000), ("_BLOCK_CELLS", 101):
        monkeypatch.setattr(road_counts, name, value)
    monkeypatch.setattr(road_counts, "LARGEST_COUNT", 200)
    monkeypatch.setattr(road_counts, "_CACHED_KEYS", 90)
    monkeypatch.setattr(external_sort, "MOST_OBSTACLE_FENCES", 500)
    monkeypatch.setattr(external_sort, "OBSTACLE_FENCE_STEP", 2)
    monkeypatch.setattr(external_sort, "RANGE_ENTRIES", 300)
    monkeypatch.setattr(passes, "RECALL_STEPS", 50)
    labels, maps = random_split(jobs, score_type)
    result, full = assert_scores_as_enlarged(outcome, labels, at_other_sizes(maps, jobs), jobs=jobs, window=2)
    assert result.metrics == pytest.approx(oracle(labels, full, window=2)[0], abs=1e-11)


def test_a_sequence_without_obstacles_or_without_road(outcome):
    labels, maps = random_split(0, "float32")
    first = next(iter(labels))
    for name, value in ("only road", 0), ("only obstacle", 1), ("only void", 255):
        labels[name, "0"], maps[name, "0"] = np.full(maps[first].shape, value), maps[first]
    assert_scores_as_enlarged(outcome, labels, at_other_sizes(maps, 0))


def test_images_of_zeros_and_ones_are_masks_before_they_are_enlarged(outcome):
    labels, maps = random_split(0, "float32")
    masks = {key: (scores[::2, ::2] > -1).astype(np.uint8) for key, scores in maps.items()}
    result, gallery = outcome(labels, as_files(masks), threshold=0.5)
    assert result.details.pop("png_masks")
    full = {key: enlarged(mask.astype(np.float32), labels[key].shape) for key, mask in masks.items()}
    assert_same((result, gallery), outcome(labels, as_files(full), threshold=0.5))


@pytest.mark.parametrize(
    ("dtype", "factor"), [(bool, 1), (np.uint8, 9), (np.int16, -9), (np.uint16, 999), (np.int64, 2**40 + 1)]
)
def test_integers_stand_for_themselves(outcome, dtype, factor):
    labels, maps = random_split(1, "float64")
    whole = {
        key: (factor * (8 * (s[::2, ::2] - 0.3).clip(0)).round()).astype(dtype) for key, s in maps.items()
    }
    full = {key: enlarged(scores.astype(float), labels[key].shape) for key, scores in whole.items()}
    files = {f"{sequence}/{frame}.npy": npy(scores) for (sequence, frame), scores in whole.items()}
    assert_same(outcome(labels, files), outcome(labels, as_files(full)))


def test_beside_a_full_size_map_of_integers_that_no_float64_holds(outcome):
    labels, maps = random_split(1, "float32")
    small = {key: scores[::2, ::2] for key, scores in maps.items()}
    first = next(iter(labels))
    small[first] = 2**60 + np.arange(labels[first].size).reshape(labels[first].shape)
    assert_scores_as_enlarged(outcome, labels, small)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.longdouble])
def test_the_largest_scores_stay_finite_and_in_order(outcome, dtype):
    label = np.zeros((37, 61), int)
    label[:, 45:] = 1
    scores = np.finfo(dtype).max * np.array([[-1, -1, -1, -1, -1, 1, 1]] * 5, dtype)
    result, _ = outcome({("clip", "0"): label}, as_files({("clip", "0"): scores}))
    assert result.metrics["auprc"] == 1


def test_enlarged_road_never_reaches_the_scratch_file(outcome, monkeypatch):
    written, write = [], SpillFile.write
    monkeypatch.setattr(
        SpillFile, "write", lambda self, array: written.append(array.nbytes) or write(self, array)
    )
    label, rng = np.zeros((600, 800), int), np.random.default_rng(0)
    label[300:310, 400:410] = 1
    maps = {("clip", str(frame)): rng.random((30, 40), np.float32) for frame in range(5)}
    outcome(dict.fromkeys(maps, label), as_files(maps))
    assert 0 < sum(written) < 5 * label.size / 20


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-12)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (41, 51), (271, 100), (271, 338), (600, 77), (300, 700)])
def test_as_pytorch_interpolates(shape, dtype, tolerance):
    torch = pytest.importorskip("torch")
    scores = np.random.default_rng(0).random(shape).astype(dtype)
    expected = torch.nn.functional.interpolate(
        torch.from_numpy(scores)[None, None], (271, 338), mode="bilinear", align_corners=False
    )
    found = at_size(ScoreMap(scores), 271, 338).values
    np.testing.assert_allclose(found, expected[0, 0].numpy(), rtol=0, atol=tolerance)


@pytest.mark.slow
@pytest.mark.skipif(not REAL_CASES.exists(), reason="needs ../shared")
@pytest.mark.parametrize(("number", "settings"), [(0, {}), (1, {"min_sizes": (500, 100)})])
def test_a_real_network_at_a_quarter_of_the_size(tmp_path, number, settings):
    case = json.loads((REAL_CASES / "cases.json").read_text())[number]
    truth = roadboard.import_labels(
        "masks", REAL_CASES / case["truth"], tmp_path / "truth", settings=settings, stills=True
    )
    result = roadboard.score(truth, REAL_CASES / case["submission"], resize=True)
    assert {name: result.metrics[name] for name in case["metrics"]} == pytest.approx(
        case["metrics"], abs=1e-4
    )
