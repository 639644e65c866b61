import copy
import os
import pickle

import numpy as np
import pytest

import roadboard
from roadboard import ObstacleMetric
from roadboard.errors import InvalidArrays
from tests.support.obstacle import SCORE_TYPES, npy, prepare, random_split, write_folder


def from_files(folder, labels, maps, resize=False, **settings):
    files = write_folder(folder / "maps", {f"{s}/{f}.npy": npy(scores) for (s, f), scores in maps.items()})
    return roadboard.score(prepare(labels, folder / "truth", **settings), files, resize=resize)


def filled(labels, maps, keys=None, named=False, stills=False, **options):
    metric = ObstacleMetric(**options)
    for key in labels if keys is None else keys:
        name = "-".join(key) if stills else key[1]
        metric.update(maps[key], labels[key], None if stills else key[0], frame=name if named else None)
    return metric


def numbers(result):
    return result.metrics, list(result.sequences.values()), result.counts, result.details["curves"]


@pytest.fixture(scope="module")
def split():
    return random_split(3, "float32")


@pytest.mark.parametrize("score_type", [*SCORE_TYPES, "mixed"])
@pytest.mark.parametrize(
    "options",
    [{}, {"threshold": 0.5, "window": 2}, {"min_sizes": (3, 20)}, {"stills": True}, {"resize": True}],
)
def test_the_numbers_are_the_scorers_to_the_last_bit(tmp_path, score_type, options):
    labels, maps = random_split([len(score_type), len(str(options))], score_type)
    if "resize" in options:
        maps = {key: scores[::2, ::2] for key, scores in maps.items()}
    expected = from_files(tmp_path, labels, maps, **options)
    assert numbers(filled(labels, maps, **options).compute()) == numbers(expected)


def test_with_the_files_names_it_is_the_same_ground_truth_in_any_order(tmp_path, split):
    labels, maps = ({(f"{s}_{n}", f): each for n in "ab" for (s, f), each in part.items()} for part in split)
    expected = from_files(tmp_path, labels, maps)
    result = filled(labels, maps, reversed(labels), named=True).compute()
    assert (result.truth_hash, result.sequences) == (expected.truth_hash, expected.sequences)
    assert result.intervals == expected.intervals != dict.fromkeys(result.metrics)
    worst = result.details["worst_frames"][0]
    assert list(labels).count((worst["sequence"], worst["name"])) == 1


def test_batches_in_every_form(split):
    labels, maps = split
    keys = [key for key in labels if key[0] == "clip_0"]
    expected = numbers(filled(labels, maps, keys).compute())
    scores, masks = (np.stack([part[key] for key in keys]) for part in (maps, labels))
    for batch in [
        (scores, masks.astype(np.uint8), "clip_0"),
        (scores[:, None], masks.astype(np.float32), ["clip_0"] * len(keys)),
        (scores[..., None].astype(">f8"), masks[:, None], np.zeros(len(keys), int)),
        (list(scores), tuple(masks), 7),
    ]:
        metric = ObstacleMetric()
        metric.update(*batch)
        metric.update(scores[:0], masks[:0], "clip_0")
        assert numbers(metric.compute()) == expected


@pytest.mark.parametrize(
    ("values", "obstacle", "void"),
    [("obstacle=2", 2, 255), ({"void": -100}, 1, -100), ({"obstacle": [254, 255], "void": [-1]}, 255, -1)],
)
def test_other_label_values(split, values, obstacle, void):
    labels, maps = split
    other = {key: np.select([each == 1, each == 255], [obstacle, void]) for key, each in labels.items()}
    assert numbers(filled(other, maps, values=values).compute()) == numbers(filled(*split).compute())
    with pytest.raises(InvalidArrays, match="has no meaning"):
        filled(other, maps)


def test_compute_at_any_time_and_reset(split):
    labels, maps = split
    metric, first = ObstacleMetric(), next(iter(labels))
    assert set(metric.compute().metrics.values()) == {None}
    metric.update(maps[first], np.zeros_like(labels[first]), "empty road")
    early = metric.compute()
    assert (early.frames, set(early.metrics.values()), set(early.intervals.values())) == (1, {None}, {None})
    assert "no obstacle pixel" in early.warnings[0]
    metric.reset()
    for key in labels:
        scores = maps[key].copy()
        metric.update(scores, labels[key], key[0])
        scores[:] = 0  # A loop may use its buffer again.
        assert metric.compute().frames == list(labels).index(key) + 1
    assert numbers(metric.compute()) == numbers(filled(*split).compute())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("stills", [False, True])
def test_named_frames_may_be_split_in_any_way_and_repeated(seed, stills):
    labels, maps = random_split(seed, "mixed")
    keys = [list(labels)[n] for n in np.random.default_rng(seed).permutation(len(labels))]
    total = ObstacleMetric(resize=True)
    for share in keys[0::3], keys[1::3] + keys[:1], keys[2::3] + keys[:2]:
        total.merge(pickle.loads(pickle.dumps(filled(labels, maps, share, True, stills, resize=True))))
    expected = filled(labels, maps, None, True, stills, resize=True).compute()
    assert total.compute().to_json() == expected.to_json()


def test_whole_sequences_merge_and_leave_the_other_as_it_is(split):
    labels, maps = split
    first, rest = (filled(labels, maps, [k for k in labels if (k[0] == "clip_0") == one]) for one in (1, 0))
    before = first.compute().to_json()
    total = copy.deepcopy(rest).merge(first)
    assert first.compute().to_json() == before
    first.reset()
    assert total.compute().to_json() == filled(*split).compute().to_json()


def test_a_merge_that_could_be_wrong_is_refused_and_adds_nothing(split):
    labels, maps = split
    keys = list(labels)
    other_scores = {key: -scores for key, scores in maps.items()}
    rounded = {key: scores.astype(np.float16) for key, scores in maps.items()}
    for one, other, message in [
        (filled(*split, keys[::2]), filled(*split, keys[1::2]), "order is unknown"),
        (filled(*split, keys[:3], stills=True), filled(labels, rounded, keys[2:], stills=True), "pads"),
        (filled(*split, named=True), filled(labels, other_scores, named=True), "other labels or scores"),
        (filled(*split, keys[:1], named=True), filled(*split), "for every frame"),
        (filled(*split), filled(*split, stills=True), "cannot be mixed"),
        (filled(*split), ObstacleMetric(window=3), "differ in `window`"),
        (filled(*split), ObstacleMetric(values="obstacle=2"), "differ in `values`"),
        (filled(*split), roadboard.PanopticMetric(), "with PanopticMetric"),
        (same := filled(*split), same, "itself"),
    ]:
        before = one.compute().frames
        with pytest.raises(InvalidArrays, match=message):
            one.merge(other)
        assert one.compute().frames == before


SCORES = np.random.default_rng(0).random((20, 40), np.float32)
LABELS = np.select([SCORES > 0.9, SCORES < 0.1], [1, 255]).astype(np.uint8)


@pytest.mark.parametrize(
    ("scores", "labels", "names", "message"),
    [
        (LABELS, SCORES, {}, "seem swapped"),
        (LABELS.astype(np.float32), 20 * SCORES - 10, {}, "seem swapped"),
        (LABELS, SCORES > 0.5, {}, "seem swapped"),
        (SCORES, LABELS / 255, {}, "ToTensor"),
        (SCORES, LABELS * 2, {}, "has the value"),
        (SCORES > 0.5, np.where(LABELS == 1, 2, LABELS), {}, '{"obstacle": 2}'),
        (SCORES, LABELS.astype(np.int8), {}, r'{"void": \[255, -1\]}'),
        (LABELS, (SCORES * 255).astype(np.uint8), {}, "seem swapped"),
        (LABELS, (SCORES > 0.5) * 255, {}, "seem swapped"),
        ([SCORES] * 2, [LABELS] * 2, {"sequence": "a", "frame": [-2, -1]}, "cannot be -2"),
        (SCORES.T, LABELS, {}, "transposed"),
        (SCORES[::2, ::2], LABELS, {}, "resize=True"),
        (np.stack([SCORES] * 19), LABELS, {}, "one score for each pixel"),
        (np.stack([SCORES] * 19)[None], LABELS[None], {}, "one score for each pixel"),
        (np.dstack([SCORES] * 3), np.dstack([LABELS] * 3), {}, "must be .height, width"),
        (SCORES.ravel(), LABELS.ravel(), {}, "must be .height, width"),
        ({"out": SCORES}, LABELS, {}, "not dict"),
        (None, LABELS, {}, "not NoneType"),
        ([SCORES, SCORES * np.nan], [LABELS] * 2, {}, "NaN"),
        ([SCORES] * 2, [LABELS] * 2, {"sequence": ["a"]}, "1 names for a batch of 2"),
        ([SCORES] * 2, [LABELS] * 2, {"frame": 1}, "given twice"),
        ([SCORES, SCORES[1:]], [LABELS, LABELS[1:]], {"sequence": "a"}, "leave out `sequence`"),
        (SCORES, LABELS, {"sequence": LABELS}, "`sequence` has 20 names"),
    ],
)
def test_a_mistake_is_named_and_adds_nothing(scores, labels, names, message):
    metric = ObstacleMetric()
    with pytest.raises(InvalidArrays, match=message):
        metric.update(scores, labels, **names)
    assert metric.compute().frames == 0


@pytest.mark.parametrize("mask", [SCORES > 0.8, (SCORES > 0.8) * 255, (SCORES * 255).astype(np.uint8)])
def test_masks_and_bytes_are_not_taken_for_labels(mask):
    metric = ObstacleMetric()
    metric.update(mask, LABELS)
    assert metric.compute().metrics["auroc"] > 0.9


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_the_labels_themselves_score_perfectly(dtype):
    metric = ObstacleMetric()
    metric.update(LABELS.astype(dtype), LABELS)
    assert metric.compute().metrics["auprc"] == 1


def test_negative_label_values_are_shown_as_they_were_given():
    with pytest.raises(InvalidArrays, match=r'-100 \(void\).*"void": \[-100, 255\]'):
        ObstacleMetric(values={"void": -100}).update(SCORES, LABELS)


def test_other_scores_far_from_zero_are_no_repeat():
    def holding(scores, **names):
        metric = ObstacleMetric()
        metric.update(100 + scores, LABELS, **names)
        return metric

    assert holding(SCORES).merge(holding(SCORES[::-1])).compute().frames == 2
    with pytest.raises(InvalidArrays, match="other labels or scores"):
        holding(SCORES, frame=0).merge(holding(SCORES[::-1], frame=0))
    assert holding(SCORES, frame=0).merge(holding(SCORES.astype(np.float16), frame=0)).compute().frames == 1


def test_a_forgotten_reset_is_noticed_with_named_frames():
    metric = ObstacleMetric()
    metric.update(SCORES, LABELS, frame=0)
    with pytest.raises(InvalidArrays, match="reset"):
        metric.update(SCORES, LABELS, frame=0)


@pytest.mark.parametrize(
    "options",
    [{"threshold": "0.5"}, {"threshold": np.nan}, {"window": 0}, {"min_sizes": 5}, {"values": {"car": 1}}],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(roadboard.InvalidLabels) as refusal:
        ObstacleMetric(**options)
    assert "--" not in str(refusal.value)


def test_a_forked_process_cannot_write_into_its_parents_file(monkeypatch):
    metric = ObstacleMetric()
    metric.update(SCORES, LABELS)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(roadboard.RoadboardError, match="forked"):
        metric.update(SCORES, LABELS)
    metric.reset()
    metric.update(SCORES, LABELS)
    assert metric.compute().frames == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_that_drops_its_copy_leaves_the_parents_scores():
    metric, (waiting, go) = ObstacleMetric(), os.pipe()
    metric.update(SCORES, LABELS)
    if not (child := os.fork()):
        try:
            os.read(waiting, 1)
            metric.reset()
        finally:
            os._exit(0)
    try:
        for step in range(1, 4):
            metric.update(np.roll(SCORES, step), LABELS)
        before = numbers(metric.compute())
    finally:
        os.write(go, b".")
        os.waitpid(child, 0)
    assert numbers(metric.compute()) == before
