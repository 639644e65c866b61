"""What the pictures show, from files and from arrays."""

import itertools
import pickle
import re

import imagecodecs
import numpy as np
import pytest

import roadboard
from roadboard.array_metrics.pictures import draw_obstacles, draw_panoptic
from roadboard.tracks.drawing import painting
from roadboard.tracks.drawing.lettering import ink
from roadboard.tracks.drawing.views import Box, View
from tests.support import obstacle, photographed, step
from tests.support.photographed import LABEL, greens, photo


def gallery_of(folder, truth, maps):
    submission = obstacle.write_folder(folder, obstacle.as_files(maps))
    return roadboard.illustrate(truth, submission, roadboard.score(truth, submission).details)


def count_of(pixels, colour):
    return int((pixels == painting.rgb(colour)).all(axis=2).sum())


def test_every_picture_lies_over_the_camera_image(tmp_path):
    plain, over = (
        gallery_of(tmp_path / "maps", photographed.prepare(tmp_path / name, image), photographed.maps())
        for name, image in (("plain", None), ("over", photo()))
    )
    assert over.exhibits == plain.exhibits
    assert [name for name in over.images if over.images[name] == plain.images[name]] == []
    [figure] = over.exhibits[0].figures
    assert [greens(over.images[each.name]) for each in (figure.rows[0][0], *figure.close_ups)] == [200] * 3
    assert not any(map(greens, plain.images.values()))
    assert pickle.loads(pickle.dumps(over)).without_images() == plain


def test_a_panoptic_gallery_is_drawn_again_without_its_images(tmp_path):
    labels = step.save(tmp_path / "labels", step.street(6))
    photos = step.save(tmp_path / "photos", dict.fromkeys(step.street(6), photo()[:24, :40]))
    mine = step.save(tmp_path / "mine", step.street(6, shift=2, car_ids=(1, 2, 2)))
    plain, over = (
        roadboard.illustrate(truth, mine, roadboard.score(truth, mine).details)
        for name, images in (("plain", ()), ("over", photos))
        for truth in [roadboard.import_labels("step", labels, tmp_path / name, images=images)]
    )
    assert (len(over.exhibits), set(over.images.values()) & set(plain.images.values())) == (2, set())
    assert over.without_images() == plain


def test_the_largest_faults_of_each_kind_are_enlarged_and_the_rest_counted(tmp_path):
    label, scores = np.zeros((100, 300), np.uint8), np.zeros((100, 300), np.float32)
    for number in range(9):
        scores[60 : 70 + number, 30 * number : 30 * number + 10] = 1
    for number in range(4):
        label[10 : 15 + number, 30 * number : 30 * number + 10] = 1
    scores[90:93, :3] = 1  # Too small to count.
    truth = obstacle.prepare({("s", "0"): label}, tmp_path / "truth", stills=True, threshold=0.5)
    [figure] = gallery_of(tmp_path / "maps", truth, {("s", "0"): scores}).exhibits[0].figures
    sizes = [re.search(r"\. (.*) pixels", each.label)[1] for each in figure.close_ups]
    assert sizes == [*(f"Missed: {n}0" for n in (8, 7, 6)), *(f"False alarm: {n}0" for n in (18, 17, 16))]
    assert "4 of 4 obstacles missed, 9 false alarms" in figure.caption
    assert figure.caption.endswith("Not enlarged: 1 smaller missed obstacle and 6 smaller false alarms.")


def test_a_close_up_shows_the_place_of_its_fault(tmp_path):
    label, image = np.zeros((400, 600), np.uint8), np.zeros((400, 600, 3), np.uint8)
    label[380:395, 570:595] = label[20:60, 20:60] = 1
    image[340:, 500:] = 0, 200, 0
    scores = np.zeros(label.shape)
    scores[20:60, 20:60] = 1
    sheet = draw_obstacles(scores, label, image, threshold=1)
    close_up = sheet[-340:-70, 12:480]
    assert count_of(close_up, "#00c800") > 50_000
    assert (count_of(close_up, painting.RED) > 1000, count_of(close_up, painting.BLUE)) == (True, 0)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1e308, 1e308), (1, 1 + 1e-12), (-5, -4)])
def test_the_heat_map_rises_with_the_scores_and_jumps_at_the_threshold(low, high):
    shares = np.linspace(0, 1, 96)[None].repeat(20, axis=0)
    scores = low * (1 - shares) + high * shares
    sheet = draw_obstacles(scores, np.zeros(scores.shape, np.uint8), threshold=scores[0, 30])
    lightness = sheet[150, 984 : 984 + 960 : 10] @ np.array([0.3, 0.6, 0.1])
    assert (np.diff(lightness) >= 0).all()
    assert (np.diff(lightness).argmax(), lightness[0] < 10, lightness[-1] > 240) == (29, True, True)


def test_a_fixed_threshold_leaves_out_its_own_score():
    scores = (LABEL == 1).astype(np.float32)
    own, fixed = (draw_obstacles(scores, LABEL, threshold=1, is_fixed=is_fixed) for is_fixed in (False, True))
    assert count_of(own, painting.BLUE) > 10_000 < count_of(fixed, painting.RED)
    assert count_of(own, painting.RED) < 1000 > count_of(fixed, painting.BLUE)


def test_arrays_are_drawn_as_files_are(tmp_path):
    truth, maps = photographed.prepare(tmp_path / "truth", photo()), photographed.maps()
    [saved] = (each for each in gallery_of(tmp_path / "maps", truth, maps).files if each.kind == "overview")
    expected, scores = imagecodecs.png_decode(saved.png()), maps[saved.frame]
    for image in (photo(), photo().transpose(2, 0, 1) / 255, photo()[None]):
        drawn = draw_obstacles(scores, LABEL, image, threshold=0.75, out=tmp_path / "new" / "a.png")
        assert np.array_equal(drawn, expected)
    assert (tmp_path / "new" / "a.png").read_bytes() == saved.png()

    true, predicted = step.street(), step.street(shift=2)
    truth, submission = step.prepare(tmp_path / "step", true), step.save(tmp_path / "mine", predicted)
    files = roadboard.illustrate(truth, submission, roadboard.score(truth, submission).details).files
    name = "/".join(files[0].frame)
    arrays = [part for video in (predicted, true) for part in (video[name][..., 0], video[name][..., 2])]
    drawn = draw_panoptic(*arrays, class_table="kitti-step")
    assert np.array_equal(drawn, imagecodecs.png_decode(files[0].png()))


def test_an_image_is_taken_as_a_training_loop_has_it():
    image, scores = np.random.default_rng(0).integers(0, 256, (*LABEL.shape, 3), np.uint8), LABEL == 0
    expected = draw_obstacles(scores, LABEL, image, threshold=1)
    normalized = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    for given in (normalized.transpose(2, 0, 1)[None], image / 127.5 - 1, image * 1.0, image.astype(int)):
        assert np.array_equal(draw_obstacles(scores, LABEL, given, threshold=1), expected)

    small = np.zeros((3, 30, 45))
    small[1, :, 30:] = 1
    truth_panel = draw_obstacles(scores[::2, ::2], LABEL, small, threshold=1, resize=True)[600, 12:972]
    assert (truth_panel[:620].max(), truth_panel[660:, 1].min()) == (0, 252)


def test_a_caption_is_not_rounded_against_its_verdict(tmp_path):
    label = np.zeros((60, 90), np.uint8)
    label[:51, :51] = 1
    scores = np.zeros(label.shape)
    scores[:25, :51] = scores[25, :25] = 1
    truth = obstacle.prepare({("s", "0"): label}, tmp_path / "truth", stills=True, threshold=0.5)
    [figure] = gallery_of(tmp_path / "maps", truth, {("s", "0"): scores}).exhibits[0].figures
    assert [each.label for each in figure.close_ups] == ["1. Missed: 2,601 pixels, sIoU 49.9%"]


def test_tensors_are_drawn_as_arrays_are():
    torch = pytest.importorskip("torch")
    scores = photographed.maps()["drive", "2"]
    tensor = torch.tensor(scores, dtype=torch.bfloat16, requires_grad=True)[None, None]
    image = torch.tensor(photo()).permute(2, 0, 1) / 255
    drawn = draw_obstacles(tensor, torch.tensor(LABEL).long(), image, threshold=torch.tensor(0.5))
    assert np.array_equal(drawn, draw_obstacles(scores, LABEL, photo(), threshold=0.5))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": photo() * np.nan}, "`image` holds NaN"),
        ({"image": photo()[:30]}, r"must be \(60, 90, 3\) or \(3, 60, 90\)"),
        ({"scores": np.zeros((2, 60, 90))}, "holds 2 frames"),
        ({"scores": np.zeros((30, 45))}, "resize=True"),
        ({"scores": np.full((60, 90), np.nan)}, "NaN"),
        ({"scores": LABEL, "labels": np.full((60, 90), 0.3)}, "swapped"),
        ({"threshold": None}, "finite number"),
        ({"out": "frame.jpg"}, "must end in .png"),
    ],
)
def test_a_slip_is_named(changes, message):
    with pytest.raises(roadboard.RoadboardError, match=message):
        draw_obstacles(**{"scores": np.zeros((60, 90)), "labels": LABEL, "threshold": 0.5} | changes)


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 2), (7, 5)])
def test_frames_of_any_shape_are_drawn(size):
    rng = np.random.default_rng(0)
    image, labels = rng.integers(0, 255, (*size, 3), np.uint8), rng.integers(0, 2, size)
    assert draw_obstacles(rng.random(size), labels, image, threshold=0.5, min_sizes=(1, 1)).std() > 0
    assert draw_panoptic(labels + 2, labels, labels * 2, labels, image).std() > 0


def test_an_image_is_resampled_as_by_pillow():
    from PIL import Image

    image = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    for height, width in ((20, 31), (120, 170)):
        ours = View(Box(0, 50, 0, 70), height, width).photo(image).astype(int)
        theirs = np.asarray(Image.fromarray(image).resize((width, height), Image.BILINEAR))
        assert abs(ours - theirs)[1:-1, 1:-1].max() <= 1


def test_the_letters_all_differ():
    letters = [chr(code) for code in range(32, 127) if chr(code).isalnum()]
    assert len({ink(letter, 28).tobytes() for letter in [*letters, "?"]}) == len(letters) + 1
    assert np.array_equal(ink("é车", 28), ink("e?", 28))


@pytest.mark.parametrize(
    "vision",
    [
        np.eye(3),
        # Without red cones, and without green ones (Machado and others, 2009).
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ],
)
def test_the_colours_stay_apart_for_the_colour_blind(vision):
    colours = np.array(
        [painting.rgb(getattr(painting, name)) for name in ("BLUE", "RED", "YELLOW", "INDIGO")]
    )
    seen = 255 * ((colours / 255) ** 2.2 @ np.transpose(vision)).clip(0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 100
    assert np.ptp(seen, axis=1).min() > 100  # None of them looks grey.
