import shutil
from math import log

import numpy as np
import pytest
import torch

import roadboard
from roadboard.dataset.images import Images
from roadboard_models.interface import InputFrame
from roadboard_models.training.labels import CLASS_BITS, IGNORED
from roadboard_models.training.plans import plan_for
from roadboard_models.training.recipes import recipe_for
from roadboard_models.vip_deeplab.inference import PanoramicPanoptic
from roadboard_models.vip_deeplab.network import Heads
from roadboard_models.vip_deeplab.panorama import Overlap
from roadboard_models.vip_deeplab.targets import targets_of
from roadboard_models.vip_deeplab.tracking import Tracks, View
from roadboard_models.vip_deeplab.training import pair_targets, vip_loss
from tests.support.ideal_tracks import judge, links
from tests.support.panoptic import Image, prepare
from tests.support.plain_tracking import PlainTracks, with_full_offsets
from tests.support.requirements import SHARED, needs_real_data
from tests.support.tiny_models import CPU, run_and_score, train
from tests.support.toy_waymo import CAR, PEDESTRIAN, ROAD, write_v1, write_v2


@pytest.fixture
def drive(tmp_path):
    return roadboard.import_labels(
        "waymo", write_v1(tmp_path / "v1"), tmp_path / "drive", images=tmp_path / "v1"
    )


@pytest.mark.parametrize("seed", range(4))
def test_ideal_centres_and_offsets_give_back_the_tracks(seed, tmp_path):
    """Objects jump from frame to frame, so overlap alone would lose them. Each comes and goes once."""
    generator, images = np.random.default_rng(seed), []
    lives = np.sort(generator.integers(0, 7, (8, 2)), axis=1)
    for time in range(6):
        pixels = np.full((60, 120), ROAD * 1000)
        for number, cell in enumerate(generator.permutation(9)[:8]):
            top, left = 20 * (cell // 3) + generator.integers(8), 40 * (cell % 3) + generator.integers(20)
            if lives[number, 0] <= time <= lives[number, 1]:
                height, width = generator.integers(1, (12, 20))
                pixels[top : top + height, left : left + width] = (
                    (CAR, PEDESTRIAN)[number % 2] * 1000 + number + 1
                )
        images.append(Image(pixels, {number: (number, True) for number in range(1, 9)}, timestamp=time))
    metrics, sightings = judge(prepare(images, tmp_path / "truth"), stitches=False)
    assert len(links(sightings)[0]) > 5
    assert metrics == pytest.approx({"wstq": 1, "waq": 1, "miou": 1})


def test_an_id_passes_only_within_a_class_and_a_flat_peak_is_one_centre():
    labels = np.full((20, 20), ROAD, np.int32)
    labels[5:15, 5:15] = 1 << CLASS_BITS | CAR
    targets, tracks = targets_of(labels, 3), Tracks()

    def ids_as(kind):
        view = View(
            np.where(labels == ROAD, ROAD, kind),
            targets.heatmap.clip(0, 0.5),
            targets.offsets,
            targets.offsets,
        )
        return set(tracks.step({"FRONT": view}, [])["FRONT"].instances[labels != ROAD].tolist())

    first = ids_as(CAR)
    assert len(first) == 1
    assert ids_as(CAR) == first != ids_as(PEDESTRIAN)


def test_stitching_follows_objects_from_camera_to_camera(drive):
    assert judge(drive, stitches=False)[0]["waq"] < 0.9
    assert judge(drive, stitches=True)[0]["waq"] == pytest.approx(1)


@needs_real_data
def test_stitching_raises_waq_on_the_real_frame(tmp_path):
    source = SHARED / "data/waymo/pvps_data_one_frame.tfrecord"
    truth = roadboard.import_labels("waymo", source, tmp_path / "frame", images=source)
    (apart, _), (stitched, sightings) = (judge(truth, stitches) for stitches in (False, True))
    assert stitched["waq"] > apart["waq"] + 0.02
    _, across, false_merges = links(sightings)
    assert (sum(across), len(across), false_merges) == (3, 4, 0)


@pytest.mark.parametrize("stride", [1, 4])
def test_the_kernels_give_plain_numpys_labels(stride):
    """With no centre, a few, flat ones and too many, and with offsets from smooth to wild."""
    generator, shape = np.random.default_rng(stride), (72, 120)
    tracks, plain, kept = Tracks(), PlainTracks(), []
    overlaps = [Overlap(("A", "B"), (generator.random((4000, 2)),) * 2)]
    for peaks, noise in [(5, 1), (5, 3), (0, 1), (40, 0.2), (40, 30), (8000, 2), (8000, 0.2), (12, 1)]:
        heatmap = np.zeros(shape, np.float32)
        heatmap.flat[np.random.default_rng(0).permutation(heatmap.size)[:peaks]] = generator.random(peaks)
        heatmap[:3, 5:25] = heatmap[3, 25] = peaks > 0
        views = {
            camera: View(
                generator.choice(np.uint8([ROAD, CAR, PEDESTRIAN]), shape, p=[0.3, 0.45, 0.25]),
                heatmap,
                *generator.normal(0, noise, (2, 2, 72 // stride, 120 // stride)).astype(np.float32),
            )
            for camera in "AB"
        }
        expected = plain.step({name: with_full_offsets(view) for name, view in views.items()}, overlaps)
        for camera, found in tracks.step(views, overlaps).items():
            np.testing.assert_array_equal(found, expected[camera])
            kept.append(set(found.instances.flat) - {0})
    assert kept[0] & kept[1] & kept[2]  # Ids did pass between cameras, and over time.


def test_outputs_that_are_not_numbers_are_refused_off_the_feeding_thread(tiny, drive):
    network = plan_for(recipe_for("vip-deeplab", encoder=tiny("resnet")), CPU).network.eval()
    torch.nn.init.constant_(network.next_offsets.last.bias, np.nan)
    images = Images(drive.path)
    frames = (InputFrame(each, images.pixels(each), images.calibration(each)) for each in images.frames)
    with torch.inference_mode():
        pending = list(PanoramicPanoptic(network, 64, CPU.device).predict(frames))
    with pytest.raises(roadboard.RoadboardError, match="NaN or infinity"):
        pending[-1]()


def test_the_loss_on_a_worked_example():
    """A small car's two pixels, 2 apart, and a crowd's one. In the next frame the car is 3 further.

    A second pair has nothing but road, and weighs as much.
    """
    labels = torch.full((2, 2, 1, 20), IGNORED, dtype=torch.int32)
    labels[0, 0, 0, [0, 2]] = labels[0, 1, 0, [3, 5]] = 1 << CLASS_BITS | CAR
    labels[0, 0, 0, 9], labels[1] = CAR, ROAD
    by_pair = [pair_targets(pair.numpy(), spread=3).maps for pair in labels]
    maps = [torch.from_numpy(np.stack(each)) for each in zip(*by_pair, strict=True)]
    nothing = Heads(*(torch.zeros(2, channels, 1, 20) for channels in (28, 1, 2)))
    hardest, centre, offset, back = (3 + 3 + 1) / 3 * log(28), np.exp(-1 / 18) ** 2, 1 / 2, (2 + 4) / 2 / 2
    assert float(vip_loss(nothing, nothing.offsets, labels, maps)) == pytest.approx(
        (hardest + 200 * centre + 0.01 * (offset + back) + log(28)) / 2
    )


def test_a_centre_is_as_wide_in_a_crop_as_in_the_whole_image(tiny):
    labels = np.full((2, 40, 40), ROAD, np.int32)
    labels[:, 19:22, 19:22] = 1 << CLASS_BITS | CAR
    [stage] = plan_for(recipe_for("vip-deeplab", encoder=tiny("resnet")), CPU).stages
    assert stage.targets(labels).maps[2][20, 28] == pytest.approx(np.exp(-1 / 2))


def test_it_learns_a_drive_from_v2_files_and_writes_a_submission(tiny, drive, tmp_path):
    source = write_v2(tmp_path / "v2")
    settings = {"encoder": tiny("resnet"), "width": 96, "batch_size": 2, "learning_rate": 1e-2}
    weights = train("vip-deeplab", source, tmp_path / "weights", steps=130, **settings)
    run, metrics = run_and_score("vip-deeplab", drive, weights)
    assert (run.method, run.uses_video) == ("ViP-DeepLab", True)
    assert metrics["miou"] > 0.85
    assert metrics["waq"] > 0.6  # With new ids in each image, it could not pass 0.3.
    shutil.rmtree(source / "camera_calibration")
    with pytest.raises(roadboard.RoadboardError, match="camera_calibration"):
        run_and_score(
            "vip-deeplab", roadboard.import_labels("waymo", source, tmp_path / "bare", images=source), weights
        )
