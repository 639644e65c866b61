from dataclasses import replace

import numpy as np
import pytest

import roadboard
from roadboard.tracks.panoptic.classes import CLASS_NAMES
from roadboard.tracks.stq import area_accumulator
from tests.support.panoptic import Image, random_split, shard, tar_bytes, zip_bytes
from tests.support.panoptic_oracle import oracle


def numbers(result):
    return result.metrics, result.classes, result.sequences


def assert_equals_oracle(result, truths, predictions):
    metrics, ious, aqs, sequences = oracle(truths, predictions)
    assert result.metrics == pytest.approx(metrics, abs=1e-10)
    for name, expected in (("iou", ious), ("aq", aqs)):
        found = {n: result.classes[label].get(name) for n, label in enumerate(CLASS_NAMES)}
        assert {n: value for n, value in found.items() if value is not None} == pytest.approx(
            expected, abs=1e-10
        )
    assert result.sequences == {name: pytest.approx(scores, abs=1e-10) for name, scores in sequences.items()}


@pytest.mark.parametrize("seed", range(30))
def test_equal_to_the_oracle(score, seed):
    truths, predictions = random_split(seed)
    assert_equals_oracle(score(truths, predictions), truths, predictions)


@pytest.mark.parametrize("seed", range(8))
def test_order_sharding_and_threads_change_no_bit(score, seed):
    truths, predictions = random_split(seed)
    expected = numbers(score(truths, predictions, jobs=1))
    rng = np.random.default_rng(seed)
    for jobs, pack in ((2, tar_bytes), (5, zip_bytes)):
        shuffled = list(rng.permutation(predictions))
        count = rng.integers(1, 7)
        archive = pack({f"part{number}": shard(shuffled[number::count]) for number in range(count)})
        assert numbers(score(list(rng.permutation(truths)), archive, jobs=jobs)) == expected


@pytest.mark.parametrize("seed", range(8))
def test_renaming_tracks_changes_no_bit(score, seed):
    truths, predictions = random_split(seed)
    rng = np.random.default_rng(seed)
    new_ids = {}

    def renamed(image):
        olds = {local: image.ids.get(local, (local,))[0] for local in range(6)}
        news = {
            local: new_ids.setdefault(old, int(rng.integers(-(2**31), 2**31))) for local, old in olds.items()
        }
        return replace(image, ids={local: (new, False) for local, new in news.items()})

    assert numbers(score(truths, list(map(renamed, predictions)))) == numbers(score(truths, predictions))


@pytest.mark.parametrize("seed", range(4))
def test_combining_statistics_equals_scoring_repeated_sequences(score, seed):
    truths, predictions = random_split(seed)
    result = score(truths, predictions)
    counts = dict(zip(result.sequences, [2, 0, 3, 1], strict=False))

    def repeated(images):
        return [
            replace(image, context=f"{truth.context}-{copy}", sequence=truth.sequence)
            for truth, image in zip(truths, images, strict=True)
            for copy in range(counts.get(truth.context, counts.get(f"{truth.context}/{truth.sequence}")))
        ]

    expected = score(repeated(truths), repeated(predictions)).metrics
    assert roadboard.combine(result, list(counts.values())) == pytest.approx(expected, abs=1e-12)
    assert roadboard.combine(result, [1] * len(counts)) == result.metrics


def test_noise_with_thousands_of_tracks_through_the_scratch_file(score, monkeypatch):
    rng = np.random.default_rng(0)
    ids = {local: (local, True) for local in range(1, 200)}
    truths = [
        Image(
            2000 + rng.integers(0, 230, (120, 200)),
            ids,
            f"c{n % 2}",
            n,
            coverage=rng.integers(1, 3, (120, 200)),
        )
        for n in range(4)
    ]
    predictions = [replace(truth, pixels=rng.integers(0, 29_000, (120, 200)), ids={}) for truth in truths]
    in_memory = score(truths, predictions)
    assert_equals_oracle(in_memory, truths, predictions)

    spills = []
    spill = area_accumulator.AreaAccumulator._spill
    monkeypatch.setattr(
        area_accumulator.AreaAccumulator, "_spill", lambda *arguments: spills.append(spill(*arguments))
    )
    monkeypatch.setattr(area_accumulator, "ENTRIES_IN_MEMORY", 40)
    assert numbers(score(truths, predictions, jobs=2)) == numbers(in_memory)
    assert len(spills) == 4
