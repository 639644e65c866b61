import numpy as np
import pytest

import roadboard
from roadboard.metrics import bootstrap
from roadboard.metrics.rank_bootstrap import RankBootstrap, rank_ranges
from roadboard.metrics.weighting import weighted_score
from roadboard.tracks.registry import track_named
from tests.support import obstacle
from tests.support.panoptic import Image, prepare, shard, write


def panoptic_result(folder, sequences):
    rng = np.random.default_rng(0)
    truths = [Image([2001] * (n + 1) + [20000] * 3, {1: (1, True)}, f"c{n}") for n in range(sequences)]
    predictions = [
        Image(rng.choice([2001, 2002, 20000], n + 4).tolist(), {}, f"c{n}") for n in range(sequences)
    ]
    prepare(truths, folder / "truth")
    return roadboard.score(folder / "truth", write(folder / "file", shard(predictions)))


def obstacle_result(folder, with_obstacles):
    rng = np.random.default_rng(0)
    labels = {(f"s{n}", str(frame)): np.zeros((20, 20), np.uint8) for n in range(8) for frame in range(7)}
    for label in list(labels.values())[: 7 * with_obstacles]:
        label[:10, : rng.integers(6, 12)] = 1
    maps = {
        key: (label + rng.normal(0, 0.3, label.shape)).astype(np.float32) for key, label in labels.items()
    }
    truth = obstacle.prepare(labels, folder / "truth")
    return roadboard.score(truth, obstacle.write_folder(folder / "maps", obstacle.as_files(maps)))


@pytest.mark.parametrize("make", [panoptic_result, obstacle_result])
def test_each_resample_recombines_the_statistics(tmp_path, make):
    result = make(tmp_path, 8)
    counts = bootstrap.multiplicities(result.truth_hash, 8)
    assert set(counts.sum(axis=1)) == {8}
    for number in range(0, bootstrap.RESAMPLES, 97):
        scores = roadboard.combine(result, counts[number].astype(int).tolist())
        expected = [scores[metric.name] for metric in track_named(result.track).metrics]
        assert result.resamples[:, number] == pytest.approx(expected, abs=5e-4)


def test_the_resamples_never_change_between_versions():
    assert bootstrap.multiplicities("0000002a", 6)[0].tolist() == [0, 1, 1, 1, 3, 0]


def test_too_few_sequences_give_no_interval(tmp_path):
    assert set(panoptic_result(tmp_path, 4).intervals.values()) == {None}
    intervals = obstacle_result(tmp_path / "obstacle", with_obstacles=2).intervals
    assert (intervals["auprc"], intervals["overall"], intervals["vc_background"] is None) == (
        None,
        None,
        False,
    )


def test_intervals_of_a_mean_cover_it_95_times_in_100():
    rng, sequences, trials = np.random.default_rng(0), 10, 2000
    draws = rng.normal(size=(trials, sequences)) @ bootstrap.multiplicities("1", sequences).T / sequences
    low, high = bootstrap.bounds(draws, sequences)
    assert np.mean((low <= 0) & (high >= 0)) == pytest.approx(0.95, abs=0.015)


def test_weighted_draws_are_the_weighted_score():
    metrics, weights = track_named("obstacle").metrics, {"pixel": 2, "f1": 1, "video": 0.5}
    rng = np.random.default_rng(0)
    draws = np.where(rng.random((len(metrics), 50)) < 0.3, np.nan, rng.random((len(metrics), 50))).astype(
        np.float32
    )
    for column, score in zip(draws.T, bootstrap.weighted_resamples(metrics, draws, weights), strict=True):
        scores = {
            metric.name: None if np.isnan(value) else value
            for metric, value in zip(metrics, column, strict=True)
        }
        assert score == pytest.approx(
            weighted_score(metrics, scores, weights) or np.nan, abs=1e-6, nan_ok=True
        )


def test_rank_ranges_are_those_of_ranking_every_resample():
    rng = np.random.default_rng(0)
    draws = (
        (rng.normal(0, 0.05, (12, bootstrap.RESAMPLES)) - 0.06 * np.arange(12)[:, None])
        .round(2)
        .astype(np.float32)
    )
    ranks = 1 + (draws[None] > draws[:, None]).sum(axis=1)
    standings = rank_ranges(RankBootstrap(list(draws)).ranks(list(draws)), list(draws), draws[0], 20)
    for ((low, high), is_level), expected_low, expected_high in zip(
        standings, *bootstrap.bounds(ranks, 20), strict=True
    ):
        assert (low, high) == (1 if is_level else expected_low, expected_high)
    assert [is_level for _, is_level in standings] == [True] * 3 + [False] * 9
