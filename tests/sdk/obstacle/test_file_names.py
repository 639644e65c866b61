"""Which frame a file is for. Each map holds one number, by which it is known again."""

import itertools
import random

import imagecodecs
import numpy as np
import pytest

import roadboard
from roadboard import InvalidSubmission
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.frames import Frame
from roadboard.submission.frame_files import read_frame_files
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.obstacle.reader import read_predictions
from tests.support.obstacle import hdf5, npy, npz, write_folder
from tests.support.panoptic import tar_bytes, write, zip_bytes

VIDEOS = list(itertools.product(["yard_1", "yard_10", "yard"], ["000008", "000016"]))
COUNTED = list(itertools.product(["seq_1", "seq_2"], ["1", "2", "8", "10"]))
STILLS = [("labels", f"validation_{number}") for number in (1, 10, 11)]
TWO = [("seq_1", "7"), ("seq_1", "8")]
JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF"


def numbered(paths):
    return {path: npy(np.full((2, 3), number, np.float32)) for number, path in enumerate(paths)}


def found(keys, submission, other_splits=None):
    """For each frame, the number in its map."""
    frames, options = [Frame(*key, 2, 3) for key in keys], ReadOptions(2, lambda _: None, other_splits or {})
    kept, _ = read_predictions(frames, submission, options, lambda _, each: int(each.values[0, 0]))
    return [kept[number] for number in range(len(keys))]


@pytest.fixture
def forms(tmp_path):
    """The same files as a folder, in archives in both orders, and packed."""

    def each_form(files):
        yield write_folder(tmp_path / "maps", files)
        yield write(tmp_path / "zip", zip_bytes(files))
        yield write(tmp_path / "tar", tar_bytes(dict(reversed(files.items()))))
        roadboard.pack(tmp_path / "maps", tmp_path / "packed")
        yield tmp_path / "packed"

    return each_form


@pytest.mark.parametrize("keys", [VIDEOS, COUNTED, STILLS], ids=["videos", "counted", "stills"])
@pytest.mark.parametrize(
    "pattern",
    [
        "out/{0}_{1}.npy",
        "{0}-{1}-score.npy",
        "{1}_{0}.npy",
        "{0}/{1}_leftImg8bit.png.npy",
        "{0}/Pred {1}.NPY",
        "test/{0}/image/{1}.npy",
        "{0}_scores/{1}.npy",
        "{0}/{1}/scores.npy",
        "{0}/{1}.labels/labels_semantic.npy",
        "{0}/{0}_{1}.npy",
        "{0}/{1}/scores_fp16.npy",
        "{0}/{1}/16bit-scores.float32.npy",
    ],
)
def test_names_among_other_words(forms, keys, pattern):
    for submission in forms(numbered(pattern.format(*key) for key in keys)):
        assert found(keys, submission) == list(range(len(keys)))


@pytest.mark.parametrize(
    ("keys", "paths"),
    [
        (STILLS, [f"run_2/{name}_labels_semantic.npy" for _, name in STILLS]),
        ([("04_Weg_8_000000", "04_Weg_8_000000_000030")], ["04_Weg_8/04_Weg_8_000000_000030_rgb.npy"]),
        (
            [(f"road02_Record00{n}_Camera_5", "17_Camera_5") for n in (1, 2)],
            [f"road02_ins/ColorImage/Record00{n}/Camera 5/17_Camera_5.jpg.npy" for n in (1, 2)],
        ),
        ([("a", "7"), ("a", "night_7")], ["a/7_x.npy", "a/night_7_x.npy"]),
        ([("Straße", "é")], ["STRASSE_e\u0301.npy"]),
        (TWO, ["seq_1/7.npy", "seq_1_8.npy"]),
        (TWO, ["seq_1/7.npy", "seq_1/8.npy", "seq_1/7_mask.npy", "seq_1/7_rgb.npy", "seq_1_8.npy"]),
        (TWO, ["flat/7.npy", "flat/8.npy", "seq_1/7_mask.npy"]),
        (TWO, ["seq_1/x/7.npy", "seq_1/x/8.npy", "seq_2/x/7.npy", "town/x/8.npy"]),
    ],
    ids=lambda value: value[0] if isinstance(value[0], str) else "",
)
def test_the_first_files_are_chosen(forms, keys, paths):
    for submission in forms(numbered(paths)):
        assert found(keys, submission) == list(range(len(keys)))


@pytest.mark.parametrize(
    ("keys", "paths", "words"),
    [
        (TWO, ["seq_1/7_a.npy", "seq_1/7_b.npy", "seq_1/8_a.npy"], ["Repeated frames (1)", "7_a", "7_b"]),
        (TWO[:1], ["scores/seq_1/7.npy", "tracks/seq_1/7.npy"], ["scores/seq_1/7", "tracks/seq_1/7"]),
        (TWO[:1], ["scores/7.npy", "vis/seq_1/masks/7.npy"], ["Repeated", "scores/7", "masks/7"]),
        ([("town", "7"), ("up", "8"), ("town", "9")], ["town_7.npy", "down_8.npy", "town_9.npy"], ["up,8"]),
        (TWO[:1], ["seq_1/007.npy"], ["seq_1,7 (wanted as seq_1/7.npy)", "seq_1/007"]),
        (TWO[:1], ["seq_2_7.npy", "seq_10/7_x.npy", "seq_2/image/7.npy"], ["Missing frames (1)"]),
        (TWO, ["seq_1/7_8.npy"], ["Missing frames (2)", "seq_1,7 or seq_1,8"]),
        (TWO, ["seq_1/7.npy", "seq_1/7_mask.npy", "seq_1/8_mask.npy"], ["Missing frames (1): seq_1,8"]),
        ([("town", "7"), ("town", "8")], ["town_7.npy", "lane_8.npy"], ["Missing frames (1): town,8"]),
        ([("seq_1", "1")], ["seq_1_5.npy", "run_1/5.npy"], ["Missing frames (1)"]),
        (COUNTED, ["8_x.npy"], ["Missing frames (8)"]),
        (STILLS[:1], ["validation_10.npy", "validation_11_x.npy"], ["Missing frames (1)"]),
        ([("a", "0")], ["arr_0.npy"], ["np.savez"]),
        (TWO, ["seq_1_7.npy", "seq_1_8.npy", "hidden_7.npy"], ['the split "test" (1): hidden,7']),
        (TWO, ["seq_1/x/7.npy", "seq_1/x/8.npy", "hidden/x/7.npy"], ['the split "test" (1): hidden,7']),
        (TWO, ["7_x.npy", "8_x.npy", "9_x.npy"], ['the split "test" (1): hidden,9']),
    ],
    ids=lambda value: value[0] if isinstance(value[0], str) else "",
)
def test_nothing_is_guessed(forms, keys, paths, words):
    for submission in forms(numbered(paths)):
        with pytest.raises(InvalidSubmission) as invalid:
            found(keys, submission, {"test": {("hidden", "7"), ("hidden", "9")}})
        assert [word for word in words if word not in str(invalid.value)] == []


MASK = imagecodecs.png_encode(np.eye(2, 3, dtype=np.uint8))


@pytest.mark.parametrize(
    ("keys", "pattern"),
    [
        (VIDEOS, "{0}/frame{1}.npy"),
        (VIDEOS, "{0}_t{1}.npy"),
        (COUNTED, "{0}/Img{1}_fp16.npy"),
        (TWO, "out/frame{1}.npy"),
        (STILLS, "{1}/scores_fp16.npy"),
    ],
)
def test_names_that_fit_on_the_second_try(forms, keys, pattern):
    for submission in forms(numbered(pattern.format(*key) for key in keys)):
        assert found(keys, submission) == list(range(len(keys)))


@pytest.mark.parametrize("plain", ["seq_1/{}/scores.npy", "out/{}_scores.npy"])
def test_a_second_try_loses_to_a_first_and_fills_no_gap(tmp_path, plain):
    paths = [plain.format(7), plain.format(8), "seq_1/7/scores_fp16.npy", "seq_1/8/scores_fp16.npy"]
    assert found(TWO, write_folder(tmp_path / "both", numbered(paths))) == [0, 1]
    with pytest.raises(InvalidSubmission, match="Missing frames"):
        found(TWO, write_folder(tmp_path / "gap", numbered([paths[0], *paths[2:]])))


def test_other_numbers_after_letters_name_no_frame(tmp_path):
    with pytest.raises(InvalidSubmission, match=r"Missing frames \(2\)"):
        found(TWO, write_folder(tmp_path, numbered(["seq_1/epoch7.npy", "seq_1/scores_uint8.npy"])))


@pytest.mark.parametrize("pattern", ["{}/{}.npy", "{}/{}/scores.npy"])
def test_results_and_plots_beside_the_maps_are_passed_over(forms, pattern):
    plot = imagecodecs.png_encode(np.arange(48, dtype=np.uint8).reshape(4, 4, 3))
    strays = {
        "metrics.npz": npz(ap=1, fpr=2),
        "seq_1/curve.npy": npy(np.arange(5)),
        "args_epoch3.npy": npy(np.array({})),
        "seq_1/loss.png": plot,
        "plots/roc.jpg": JPEG,
    }
    for submission in forms(numbered(pattern.format(*key) for key in TWO) | strays):
        assert found(TWO, submission) == [0, 1]


@pytest.mark.parametrize("paths", [["seq_1/9.npy"], ["other/frame_1.npy", "other/frame_2.npy"]])
def test_pack_reports_a_bad_file_that_may_be_a_frame(tmp_path, paths):
    files = numbered(["seq_1/7.npy", "seq_1/8.npy"]) | dict.fromkeys(paths, npy(np.zeros((2, 2, 3))))
    with pytest.raises(InvalidSubmission, match="not height by width"):
        roadboard.pack(write_folder(tmp_path / "maps", files), tmp_path / "packed")


def test_a_mask_is_not_taken_for_the_scores_beside_it(tmp_path):
    folder = write_folder(tmp_path / "maps", numbered(["pred/seq_1/7_scores.npy"]) | {"gt/seq_1/7.png": MASK})
    for attempt in (lambda: found(TWO[:1], folder), lambda: roadboard.pack(folder, tmp_path / "packed")):
        with pytest.raises(InvalidSubmission, match=r"Repeated.*gt/seq_1/7\.png and .*7_scores\.npy"):
            attempt()


def test_a_mask_fills_no_gap(tmp_path):
    folder = write_folder(tmp_path, numbered(["seq_1_7.npy"]) | {"seq_1_8_mask.png": MASK})
    with pytest.raises(InvalidSubmission, match=r"(?s)Missing frames \(1\): seq_1,8.*8_mask"):
        found(TWO, folder)


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["seq_1/7.npy", "seq_1/8.npy", "seq_1/8_raw.npy"], "seq_1/8.npy and seq_1/8_raw.npy"),
        (["seq_1/7_p.npy", "seq_1/8_5_p.npy"], "seq_1,8 (seq_1/8_5_p.npy)"),
    ],
)
def test_a_choice_that_may_be_wrong_is_shown(tmp_path, paths, words):
    frame_list = FrameList("obstacle", [Frame(*key, 2, 3) for key in TWO])
    assert words in " ".join(roadboard.check(frame_list, write_folder(tmp_path, numbered(paths))).warnings)


def test_the_whole_output_folder_of_segment_me_if_you_can(forms):
    files = {
        "PixBinaryClass/data/PixClassCurve_M_Track.hdf5": hdf5(build=lambda file: file.create_group("curve")),
        "PixBinaryClass/plot/M_Track__PR.png": imagecodecs.png_encode(
            np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
        ),
        "PixBinaryClass/plot/M_Track__PR.pdf": b"%PDF-1.4\0",
        "vis_PixelClassification/M/Track/validation_1_demo_anomalyP.webp": b"RIFF\0\0\0\0WEBPVP8 ",
        "anomaly_p/M/Track/validation_1.jpg": JPEG,
    }
    for number, (_, name) in enumerate(STILLS):
        files[f"anomaly_p/M/Track/{name}.hdf5"] = hdf5(np.full((2, 3), number, "f2"), compression=9)
    for submission in forms(files):
        assert found(STILLS, submission) == [0, 1, 2]


def test_one_npz_of_all_frames(tmp_path):
    arrays = {"_".join(key): np.full((2, 3), number) for number, key in enumerate(TWO)}
    assert found(TWO, write(tmp_path / "all.npz", npz(**arrays))) == [0, 1]


def test_a_second_pass_repeats_no_problem(tmp_path):
    files = numbered(["seq_1_7.npy", "seq_1_8.npy"]) | {"junk": b"\7" * 9, "notes": b" " * 200_000}
    with pytest.raises(InvalidSubmission) as invalid:
        found(TWO, write(tmp_path / "file", tar_bytes(files, "w")[:100_000]))
    assert [" (1): " in line for line in invalid.value.problems] == [True, True]


def test_the_order_of_files_changes_no_outcome(tmp_path):
    rng, outcomes = random.Random(0), []
    patterns = ["{}/{}.npy", "{}_{}.npy", "{}/x/{}.npy", "{}/{}_x.npy", "flat/{1}.npy", "{1}_x.npy"]

    def outcome(files):
        try:
            return found(TWO, write(tmp_path / "file", tar_bytes(dict(files))))
        except InvalidSubmission as invalid:
            return str(invalid)

    for _ in range(60):
        paths = [pattern.format(*key) for pattern in patterns for key in [*TWO, ("seq_2", "7")]]
        files = list(numbered(rng.sample(paths, 5)).items())
        outcomes.append(outcome(files))
        assert outcome(rng.sample(files, len(files))) == outcomes[-1]
    assert {type(each) for each in outcomes} == {list, str}


def test_other_tracks_get_the_rule_and_see_each_frame_once(tmp_path):
    files = {"seq_1/7_rgb.bin": b"preview", "seq_1/7.bin": b"first", "town/x/8.bin": b"spare"}
    files |= {"seq_1/x/8.bin": b"second"}
    frames, options, seen = [Frame(*key, 2, 3) for key in TWO], ReadOptions(1, lambda _: None, {}), []
    file = write(tmp_path / "file", tar_bytes(files))
    receipt = read_frame_files(frames, file, options, [".bin"], lambda *each: seen.append(each))
    assert (seen, receipt.ignored_frames) == ([(0, b"first"), (1, b"second")], 2)
    file = write(tmp_path / "file", tar_bytes({"seq_1/7.jpg": JPEG}))
    with pytest.raises(InvalidSubmission, match=r"not \.bin \(1\): seq_1/7\.jpg"):
        read_frame_files(frames, file, options, [".bin"], print)
