from dataclasses import replace

import numpy as np
import pytest

import roadboard
from benchmarks.coverage import trials
from benchmarks.coverage.obstacle_populations import ObstaclePopulation
from benchmarks.coverage.panoptic_populations import PanopticPopulation
from roadboard.metrics import intervals, jackknife
from roadboard.metrics.metric import Metric
from roadboard.metrics.rank_bootstrap import RankBootstrap, rank_ranges
from roadboard.metrics.weighting import weighted_score
from roadboard.tracks.obstacle.threshold_choice import MASK_STATISTICS, sides_of
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import read_statistics
from tests.support import obstacle
from tests.support.panoptic import Image, prepare, shard, write
from tests.support.runs import data_set, predictions


def panoptic_result(folder, sequences):
    rng = np.random.default_rng(0)
    truths = [Image([2001] * (n + 1) + [20000] * 3, {1: (1, True)}, f"c{n}") for n in range(sequences)]
    images = [Image(rng.choice([2001, 2002, 20000], n + 4).tolist(), {}, f"c{n}") for n in range(sequences)]
    prepare(truths, folder / "truth")
    return roadboard.score(folder / "truth", write(folder / "file", shard(images)))


def obstacle_result(folder, with_obstacles, **settings):
    rng = np.random.default_rng(0)
    labels = {(f"s{n}", str(frame)): np.zeros((20, 20), np.uint8) for n in range(8) for frame in range(7)}
    for label in list(labels.values())[: 7 * with_obstacles]:
        label[:10, : rng.integers(6, 12)] = 1
    maps = {
        key: (label + rng.normal(0, 0.3, label.shape)).astype(np.float32) for key, label in labels.items()
    }
    truth = obstacle.prepare(labels, folder / "truth", **settings)
    return roadboard.score(truth, obstacle.write_folder(folder / "maps", obstacle.as_files(maps)))


def test_each_deviation_is_that_of_leaving_a_group_out(tmp_path):
    for result in (panoptic_result(tmp_path, 45), obstacle_result(tmp_path / "o", 8, threshold=0.5)):
        groups = jackknife.deal(result.truth_hash, list(result.sequences))
        count, whole = groups.max() + 1, roadboard.combine(result, [1] * len(groups))
        assert (count, np.ptp(np.bincount(groups)) <= 1) == (min(len(groups), 20), True)
        for group in range(count):
            for name, score in roadboard.combine(result, (groups != group).tolist()).items():
                expected = (score - whole[name]) * np.sqrt(1 - 1 / count)
                assert result.deviations[name][group] == pytest.approx(expected, abs=1e-12)


def test_the_groups_never_change_between_versions():
    assert jackknife.deal("0000002a", list("abbcde")).tolist() == [1, 4, 4, 2, 0, 3]


def test_the_slopes_are_those_of_scoring_at_a_higher_and_a_lower_threshold_in_turn(tmp_path):
    result = obstacle_result(tmp_path, 8)
    statistics, groups = result.statistics, jackknife.deal(result.truth_hash, list(result.sequences))
    best = int(np.argmax(statistics["thresholds"] <= result.details["threshold"]))
    sums = (jackknife.leave_out(statistics[name], groups) for name in ("obstacle_pixels", "road_pixels"))
    higher, lower = sides_of(*sums, best)
    assert (higher.place < best < lower.place, higher.step < 0 < lower.step) == (True, True)
    for turn, side in enumerate((higher, lower)):
        just_below = float(np.nextafter(statistics["thresholds"][side.place], np.float32(-np.inf)))
        fixed = obstacle_result(tmp_path / str(turn), 8, threshold=just_below).statistics
        assert ("components_slopes" in fixed, statistics["window_sums_slopes"][turn::2].any()) == (
            False,
            True,
        )
        for name in MASK_STATISTICS:
            moved = statistics[name] + side.step * statistics[f"{name}_slopes"]
            assert moved[turn::2] == pytest.approx(fixed[name][turn::2])


def test_old_statistics_give_no_interval_that_depends_on_the_threshold(tmp_path):
    result = obstacle_result(tmp_path, 8)
    result.save_statistics(tmp_path / "saved.npz")
    names, saved = read_statistics(tmp_path / "saved.npz")
    assert (names, replace(result, statistics=saved).intervals) == (list(result.sequences), result.intervals)
    with np.load(tmp_path / "saved.npz") as file:
        assert (file["resamples"].shape, file["deviations"].shape) == ((10, 1000), (10, 8))
    old = replace(result, statistics={name: saved[name] for name in saved if "slopes" not in name})
    assert (result.intervals["overall"] is None, old.intervals["overall"] is None) == (False, True)
    assert "not enough for an interval of Overall, sIoU" in old.interval_note


def test_too_few_sequences_give_no_interval_and_the_note_says_why(tmp_path):
    few = panoptic_result(tmp_path, 4)
    assert (set(few.intervals.values()), "only 4 sequences" in few.to_json()["interval_note"]) == (
        {None},
        True,
    )
    result = obstacle_result(tmp_path / "obstacle", with_obstacles=2)
    assert [name for name, ends in result.intervals.items() if ends] == ["ppv", "vc_background"]
    assert "rough" in result.interval_note
    assert "VC* or VC obstacle needs 5 sequences that define the metric" in result.interval_note


def test_what_never_varies_gets_no_interval_and_no_verdict(tmp_path):
    truth = data_set(tmp_path / "truth")
    perfect, noisy = (roadboard.score(truth, predictions(tmp_path / str(n), n)) for n in (0, 0.4))
    assert (perfect.metrics["overall"], set(perfect.intervals.values())) == (1, {None})
    assert "no interval of Overall, AuPRC, sIoU" in perfect.interval_note
    twice = roadboard.compare(noisy, noisy)
    assert {(row.interval, row.verdict) for row in twice.differences} == {(None, "Equal")}
    assert "the same on every sequence has no interval" in twice.note
    gaps, rounding = [0.0, 1e-4], np.full((2, 20), 1e-17)
    found = intervals.difference_intervals(gaps, rounding, Metric.fraction("", "", ""))
    assert list(map(intervals.is_level, gaps, found)) == [True, None]


def test_the_clips_of_one_context_count_as_one(tmp_path):
    population = PanopticPopulation("uneven", 6, tmp_path, methods=1)
    result = roadboard.score(tmp_path / "truth", tmp_path / "file")
    assert len(result.sequences) > len(result.deviations["wstq"]) == 6
    assert "With only 6 contexts" in result.interval_note
    [few] = population.results(np.arange(4), "0")
    assert (len(few.sequences) >= 5, few.intervals["wstq"]) == (True, None)
    assert "only 4 contexts" in few.interval_note


def test_the_quantiles_are_students():
    freedom, tabled = np.array([2, 3, 4, 9, 19, 59]), [4.303, 3.182, 2.776, 2.262, 2.093, 2.001]
    assert intervals.t_quantile(freedom) == pytest.approx(tabled, rel=0.008)


def test_a_share_of_trials_gets_wilsons_interval():
    deviations = np.resize([1.0, -1.0], 20) * np.sqrt(0.9 * 0.1 / 50 / 20) * 1.96 / 2.093
    ends = intervals.score_interval(0.9, deviations, Metric.fraction("", "", ""))
    assert ends == pytest.approx((0.7864, 0.9565), abs=1e-4)  # Of 45 in 50.


def test_an_end_that_excludes_zero_is_not_printed_as_zero():
    metric = Metric.fraction("", "", "")
    assert metric.format_difference_interval((0.00002, 0.1)) == "+0.002 to +10.00"
    assert metric.format_difference_interval((-0.1, -0.0)) == "-10.00 to +0.00"


@pytest.mark.parametrize("size", [10, 70])
def test_intervals_of_a_mean_cover_it_95_times_in_100(size):
    rows, groups = np.random.default_rng(0).normal(size=(size, 4000)), jackknife.deal("1", range(size))
    means = (jackknife.leave_out(rows, groups) / jackknife.leave_out(np.ones((size, 1)), groups)).T
    held = abs(means[:, 0]) <= intervals.margins(jackknife.deviations_of(means))
    assert held.mean() == pytest.approx(0.95, abs=0.012)


@pytest.mark.slow
def test_the_intervals_of_masks_cover_the_choice_of_the_threshold(tmp_path):
    population = ObstaclePopulation("uneven", 300, tmp_path)
    tallies = trials.run(population, trials.true_scores(population), 20, 200)
    for label in ("Overall", "sIoU", "VC*", "VC obstacle", "VC obstacle, paired", "Weighted", "Combined"):
        assert 0.91 <= np.mean(tallies[label]) < 1, label
    assert max(population.short_cut_errors(20, 2, tmp_path)) < 0.05


def test_weighted_deviations_are_those_of_the_weighted_score():
    metrics, weights = track_named("obstacle").metrics, {"pixel": 2, "f1": 1, "video": 0.5}
    rng = np.random.default_rng(0)
    scores = {metric.name: rng.random() for metric in metrics if metric.name != "vc_star"}
    deviations = {name: rng.normal(0, 0.01, 7) for name in scores}
    moved = [{name: score + deviations[name][n] for name, score in scores.items()} for n in range(7)]
    expected = [
        weighted_score(metrics, each, weights) - weighted_score(metrics, scores, weights) for each in moved
    ]
    assert jackknife.weighted_deviations(metrics, scores, deviations, weights) == pytest.approx(expected)
    del deviations["f1"]
    assert jackknife.weighted_deviations(metrics, scores, deviations, weights) is None
    shown = dict.fromkeys(["siou", "ppv", "f1"], (0, 1))
    allowed = [intervals.may_weigh(metrics, scores, shown, {"fpr95": 1, "f1": each}) for each in (4, 5)]
    assert allowed == [False, True]
    assert intervals.may_weigh(metrics, scores, shown | {"auprc": (0, 1)}, {"pixel": 1, "component": 1})
    assert not intervals.may_weigh(metrics, scores, shown, {"pixel": 1, "component": 1})


def test_a_range_of_ranks_starts_at_1_exactly_for_those_level_with_the_leader():
    draws = list(np.random.default_rng(0).normal([[0], [-1], [-9]], 1, (3, 1000)).astype(np.float32))
    ranks = RankBootstrap(draws).ranks(draws)
    assert rank_ranges(ranks, [True, False, False]) == [(1, 2), (2, 2), (3, 3)]
    assert rank_ranges(ranks, [True, True, True]) == [(1, 2), (1, 2), (1, 3)]
