import os

import numpy as np
import pytest

import roadboard
from roadboard.tracks.obstacle import external_sort, mask_runs, passes, pixel_metrics, road_counts
from tests.support.obstacle import SCORE_TYPES, as_files, hdf5, prepare, random_split, write_folder
from tests.support.obstacle_oracle import oracle, pooled_pixels, real_scores
from tests.support.panoptic import tar_bytes


def assert_equals_oracle(score, labels, maps, **settings):
    result = score(labels, maps, **settings)
    totals, sequences = oracle(labels, maps, **settings)
    assert result.metrics == pytest.approx(totals, abs=1e-11)
    assert result.sequences == {name: pytest.approx(scores, abs=1e-11) for name, scores in sequences.items()}
    return result


@pytest.mark.parametrize("score_type", [*SCORE_TYPES, "mixed"])
@pytest.mark.parametrize(
    ("seed", "settings"),
    [(0, {}), (1, {"window": 2}), (2, {"window": 1}), (3, {"threshold": 0.5, "window": 3})],
)
def test_equal_to_the_oracle(score, score_type, seed, settings):
    assert_equals_oracle(score, *random_split([seed, len(score_type)], score_type), **settings)


@pytest.mark.parametrize("score_type", ["mixed", "float32", "heavy ties", "narrow float32"])
@pytest.mark.parametrize(("seed", "few_pixels"), [(0, 0), (1, 0), (1, 10**6), (2, 10**6)])
def test_equal_to_the_oracle_when_merged_in_many_pieces(score, monkeypatch, score_type, seed, few_pixels):
    for name, value in ("FEW_OBSTACLE_PIXELS", few_pixels), ("TALLY_BYTES", 30_000), ("BATCH_BYTES", 6000):
        monkeypatch.setattr(road_counts, name, value)
    monkeypatch.setattr(mask_runs, "_USUAL_RUNS", 80)
    for name, value in (
        ("BATCH_PIXELS", 3000),
        ("ROAD_FENCE_STEP", 3),
        ("OBSTACLE_FENCE_STEP", 2),
        ("RANGE_ENTRIES", 30),
    ):
        monkeypatch.setattr(external_sort, name, value)
    monkeypatch.setattr(passes, "RECALL_STEPS", 50)
    labels, maps = random_split(seed, score_type)
    result = assert_equals_oracle(score, labels, maps, window=2)
    truth, scores = pooled_pixels(labels, maps)
    curves = result.details["curves"]
    assert curves["recall"][-1] == 1
    for threshold, recall, precision, false_positive_rate in zip(*curves.values(), strict=True):
        flagged = scores >= np.float64(threshold)
        expected = flagged[truth == 1].mean(), truth[flagged].mean(), flagged[truth == 0].mean()
        assert (recall, precision, false_positive_rate) == pytest.approx(expected)


@pytest.mark.parametrize("key_count", [0, 1, 9, 100, 1000, 4000])
@pytest.mark.parametrize("entry_count", [0, 1, 64, 700, 4000])
def test_entries_reach_their_cells_whether_they_or_the_keys_are_many(key_count, entry_count):
    rng = np.random.default_rng([key_count, entry_count])
    keys, own = (np.sort(rng.permutation(5000)[:n]).astype(np.uint32) for n in (key_count, entry_count))
    counts, cells = rng.integers(1, 2**32, entry_count, np.uint32), np.zeros(2 * key_count + 1, np.int64)
    pixel_metrics.add_to_cells(np.stack([own, counts], axis=1), keys, cells)
    places = keys.searchsorted(own) + keys.searchsorted(own, "right")
    assert cells.tolist() == np.bincount(places, counts, len(cells)).tolist()


@pytest.mark.parametrize("threshold_count", [1, 9, 64, 300, 4000])
@pytest.mark.parametrize("key_count", [0, 1, 130, 20_000])
def test_sorted_keys_are_counted_at_and_between_thresholds(threshold_count, key_count):
    rng = np.random.default_rng([threshold_count, key_count])
    thresholds = np.sort(rng.permutation(5000)[:threshold_count]).astype(np.uint32)
    keys = np.sort(rng.integers(0, thresholds[-1] // rng.integers(1, 3) + 1, key_count, np.uint32))
    tally = road_counts._Tally(thresholds)
    tally.add(keys)
    places = thresholds.searchsorted(keys) + thresholds.searchsorted(keys, "right")
    assert tally._cells.tolist() == np.bincount(places, minlength=2 * threshold_count + 1).tolist()


def test_a_prediction_that_lies_only_on_a_dropped_obstacle_is_no_component(score):
    labels = np.zeros((20, 20))
    labels[:2, :2] = labels[10:, 10:] = 1
    result = score({("a", "0"): labels}, {("a", "0"): labels}, min_sizes=(1, 10))
    assert (result.metrics["ppv"], result.statistics["components"].tolist()) == (1, [[1, 1]])


@pytest.mark.parametrize("seed", range(4))
def test_order_threads_and_packing_change_no_bit(score, tmp_path, seed):
    labels, maps = random_split(seed)
    expected = score(labels, maps, jobs=1).to_json()
    files = list(as_files(maps).items())
    shuffled = dict(files[n] for n in np.random.default_rng(seed).permutation(len(files)))
    assert score(labels, tar_bytes(shuffled), jobs=4).to_json() == expected
    write_folder(tmp_path / "maps", as_files(maps))
    assert roadboard.pack(tmp_path / "maps", tmp_path / "packed") == len(maps)
    assert score(labels, (tmp_path / "packed").read_bytes()).to_json() == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "gzip"},
        {"compression": "gzip", "chunks": (7, 16), "dtype": ">f4"},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
        {"compression": "lzf", "shuffle": True, "chunks": (3, 5)},
        {"chunks": (8, 8), "fletcher32": True},
    ],
    ids=str,
)
def test_hdf5_in_any_layout(score, options):
    labels, maps = random_split(0, "float16")
    files = {f"{sequence}/{frame}.h5": hdf5(scores, **options) for (sequence, frame), scores in maps.items()}
    assert score(labels, tar_bytes(files)).metrics == score(labels, maps).metrics


@pytest.mark.parametrize(("score_type", "tolerance"), [("heavy ties", 1e-12), ("float32", 2e-3)])
def test_combining_statistics_is_like_scoring_repeated_sequences(score, score_type, tolerance):
    labels, maps = random_split(1, score_type)
    result = score(labels, maps, threshold=0.25, window=2)
    counts = dict(zip(result.sequences, [3, 1, 0], strict=False))

    def repeated(frames):
        return {
            (f"{s}_{n}", f): array
            for s in counts
            for n in range(counts[s])
            for (t, f), array in frames.items()
            if t == s
        }

    expected = score(repeated(labels), repeated(maps), threshold=0.25, window=2).metrics
    assert roadboard.combine(result, list(counts.values())) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("given", [None, (0.0, 0.5)])
def test_eight_bits_are_one_scale_for_all_frames(score, tmp_path, given):
    labels, maps = random_split(2)
    write_folder(tmp_path / "maps", as_files(maps))
    roadboard.pack(tmp_path / "maps", tmp_path / "packed", eight_bit=True, eight_bit_range=given)
    real = {key: real_scores(scores).astype(float) for key, scores in maps.items()}
    low, high = given or (min(map(np.min, real.values())), max(map(np.max, real.values())))
    step = (high - low) / 255
    rounded = {
        key: low + np.rint((scores.clip(low, high) - low) / step) * step for key, scores in real.items()
    }
    result = score(labels, (tmp_path / "packed").read_bytes(), threshold=0.4321)
    assert result.metrics == pytest.approx(oracle(labels, rounded, threshold=0.4321)[0], abs=1e-9)


@pytest.mark.parametrize("change", ["overwrite", "delete"])
def test_a_map_that_changes_between_two_passes_is_noticed(tmp_path, change):
    labels, maps = random_split(0, "float32")
    folder = write_folder(tmp_path / "maps", as_files({key: each.copy("C") for key, each in maps.items()}))
    truth, path = prepare(labels, tmp_path / "truth"), folder / "clip_0/0.npy"

    def meddle(fraction):
        if fraction > 0.4 and path.exists():
            os.utime(path, ns=(1, 1)) if change == "overwrite" else path.unlink()

    with pytest.raises(roadboard.RoadboardError, match=r"0\.npy changed while"):
        roadboard.score(truth, folder, jobs=1, progress=meddle)
