"""Masks however they are saved, and scores on another scale than a fixed threshold."""

import io
import json

import numpy as np
import pytest
from PIL import Image

import roadboard
from roadboard.dataset.frame_list import FrameList
from tests.support.obstacle import as_files, npy, pictures_of_masks, prepare, random_split, write_folder
from tests.support.obstacle_oracle import oracle
from tests.support.panoptic import write
from tests.support.pngs import encode_png

LABELS, LEVELS = random_split(1, "float64")
LEVELS = {key: level.clip(0, 1) for key, level in LEVELS.items()}
MASKS = {key: level > 0.5 for key, level in LEVELS.items()}
FIRST = next(iter(LABELS))


def one_bit_png(mask):
    out = io.BytesIO()
    Image.fromarray(mask).save(out, "PNG")
    return out.getvalue()


SAVES = {
    "8-bit PNG": lambda mask: encode_png(mask.astype(np.uint8)),
    "16-bit PNG": lambda mask: encode_png(mask.astype(np.uint16)),
    "1-bit PNG": one_bit_png,
    "bool": npy,
    "int64": lambda mask: npy(mask.astype(np.int64)),
    "float16": lambda mask: npy(mask.astype(np.float16)),
}
FULL_SAVES = {
    "PNG of 255": lambda mask: encode_png(255 * mask.astype(np.uint8)),
    "uint8 of 255": lambda mask: npy(255 * mask.astype(np.uint8)),
}


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return prepare(LABELS, tmp_path_factory.mktemp("scales") / "truth", threshold=0.5, window=2)


def scored(truth, file):
    result = roadboard.score(truth, file)
    assert roadboard.check(truth, file).warnings == result.warnings
    return result


@pytest.mark.parametrize("name", [*SAVES, *FULL_SAVES, "mixed"])
def test_a_mask_is_read_as_one(truth, tmp_path, name):
    saves = list(SAVES.values()) if name == "mixed" else [(SAVES | FULL_SAVES)[name]]
    files = {"/".join(key): saves[n % len(saves)](mask) for n, (key, mask) in enumerate(MASKS.items())}
    folder = write_folder(tmp_path / "maps", files)
    roadboard.pack(folder, tmp_path / "packed")
    roadboard.pack(folder, tmp_path / "8-bit", eight_bit=True)
    roadboard.pack(folder, tmp_path / "ranged", eight_bit_range=(0, 1))
    plain = write_folder(tmp_path / "plain", as_files(MASKS))
    pictures = pictures_of_masks(truth, plain, roadboard.score(truth, plain).details)
    expected = oracle(LABELS, MASKS, threshold=0.5, window=2)[0]
    for form in ("maps", "packed", "8-bit", "ranged"):
        result = scored(truth, tmp_path / form)
        assert (result.metrics, result.warnings) == (pytest.approx(expected, abs=1e-11), ())
        assert pictures_of_masks(truth, tmp_path / form, result.details) == pictures


def test_a_dim_frame_is_no_mask_even_in_a_shard_of_its_own(truth, tmp_path):
    maps = {key: (255 * level).astype(np.uint8) for key, level in LEVELS.items()}
    maps[FIRST] = MASKS[FIRST].astype(np.uint8)
    (tmp_path / "shards").mkdir()
    for name, keys in (("dim", [FIRST]), ("rest", list(maps)[1:])):
        folder = write_folder(tmp_path / "maps" / name, as_files({key: maps[key] for key in keys}))
        roadboard.pack(folder, tmp_path / "shards" / name)
    expected = oracle(LABELS, maps, threshold=0.5, window=2)[0]
    for form in ("maps", "shards"):
        result = scored(truth, tmp_path / form)
        assert (result.metrics, result.warnings) == (pytest.approx(expected, abs=1e-11), ())


def test_dim_scores_on_a_stated_range_are_no_mask(truth, tmp_path):
    with roadboard.ObstacleWriter(tmp_path / "packed", eight_bit_range=(0, 1)) as writer:
        for key, mask in MASKS.items():
            writer.add(*key, mask / 255)
    result = scored(truth, tmp_path / "packed")
    assert (result.metrics["vc_obstacle"], "no pixel is flagged" in result.warnings[0]) == (0, True)


def test_masks_on_two_scales_are_pointed_out(truth, tmp_path):
    maps = {key: mask.astype(np.uint8) * (1 if key == FIRST else 255) for key, mask in MASKS.items()}
    [warning] = scored(truth, write_folder(tmp_path / "maps", as_files(maps))).warnings
    assert warning.startswith("PNGs of 0s and 1s among")
    assert warning.endswith(f"(1): {','.join(FIRST)}")


@pytest.mark.parametrize(
    ("threshold", "convert", "words"),
    [
        (0.5, lambda level: level, None),
        (0.5, lambda level: 1.2 * level - 0.1, None),
        (0, lambda level: 20 * level - 10, None),
        (50, lambda level: 100 * level, None),
        (0.5, lambda level: 20 * level - 10, "meant for probabilities"),
        (0.5, lambda level: (100 * level).astype(int), "meant for probabilities"),
        (0.5, lambda level: (-1 - level).astype(np.float16), "no pixel is flagged."),
        (0.5, lambda level: 1 + 99 * level, "every pixel is flagged"),
        (0.5, lambda level: (100 * level).astype(np.uint8), "no pixel is flagged. A PNG's"),
        (0.5, lambda level: 255 * (level > 0.5).astype(np.uint16), "no pixel is flagged. A PNG's"),
        (127, lambda level: (255 * level).astype(np.uint8), "no pixel is flagged. A PNG's"),
        (0, lambda level: (level - 0.2).clip(0), "meant for logits"),
        (None, lambda level: 100 * level, None),
    ],
)
def test_warnings_of_another_scale_need_no_labels(tmp_path, threshold, convert, words):
    folder = write_folder(tmp_path / "maps", as_files({key: convert(each) for key, each in LEVELS.items()}))
    truth = prepare(LABELS, tmp_path / "truth", threshold=threshold)
    warnings = scored(truth, folder).warnings
    assert [words in warning and "fixed threshold" in warning for warning in warnings] == [True] * bool(words)
    public = json.dumps(FrameList(truth.track, truth.frames, settings=truth.settings).to_json())
    assert roadboard.check(write(tmp_path / "frames.json", public.encode()), folder).warnings == warnings
