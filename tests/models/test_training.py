"""Data sets, recipes and checkpoints."""

import json
import shutil
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

from roadboard import RoadboardError
from roadboard_models.training.batches import Clip, WholeBatch, collate
from roadboard_models.training.datasets import open_dataset
from roadboard_models.training.labels import IGNORED, OUTLIER
from roadboard_models.training.outliers import Outliers
from roadboard_models.training.plans import Targets
from roadboard_models.training.ranks import ALONE
from roadboard_models.training.recipes import recipe_for
from roadboard_models.training.sampling import Sampler
from roadboard_models.training.waymo_dataset import open_waymo
from tests.support.panoptic import write
from tests.support.requirements import SHARED, needs_real_data
from tests.support.tiny_models import CPU, QUICK, train
from tests.support.toy_waymo import write_v1


def png(values):
    return imagecodecs.png_encode(np.array(values, np.uint8))


def read_all(root, **settings):
    dataset = open_dataset(root, recipe_for("m2f-video", **settings))
    return [[example.read()[1].ravel().tolist() for example in clip] for clip in dataset.clips]


def test_cityscapes_label_ids_become_train_ids(tmp_path):
    for stem in ("ulm/ulm_000001_000019", "bad_vilbel/bad_vilbel_000000_000019"):
        write(tmp_path / f"gtFine/train/{stem}_gtFine_labelIds.png", png([[0, 7, 8, 9, 24, 28, 29, 33]]))
        write(tmp_path / f"gtFine/train/{stem}_gtFine_instanceIds.png", b"")
        write(tmp_path / f"leftImg8bit/train/{stem}_leftImg8bit.png", png([[0] * 8]))
    assert read_all(tmp_path) == [[[255, 0, 1, 255, 11, 15, 255, 18]]] * 2
    assert read_all(tmp_path, ignore=(11,))[0] == [[255, 0, 1, 255, 255, 15, 255, 18]]


@needs_real_data
def test_real_cityscapes_labels(tmp_path):
    shutil.copytree(SHARED / "data/cityscapes", tmp_path / "gtFine/train/aachen")
    for number in range(2):
        write(
            tmp_path / f"leftImg8bit/train/aachen/aachen_00000{number}_000019_leftImg8bit.png",
            png(np.zeros((1024, 2048))),
        )
    dataset = open_dataset(tmp_path, recipe_for("mask2former"))
    sampler = Sampler(dataset, recipe_for("mask2former"), 1, None, None)
    assert dataset.clips[0][0].read()[1][750, 1024] == 0  # The road ahead.
    clips = [Clip.of(sampler.draw(number), Targets(), CPU.device) for number in range(2)]
    assert collate(clips, WholeBatch.of(clips, ALONE), CPU.device).pixels.shape == (2, 1, 3, 512, 1024)


def test_cityscapes_vps_is_cut_into_its_clips(tmp_path):
    for clip, number, ending in [(1, 9, "newImg8bit"), (1, 10, "leftImg8bit"), (2, 11, "newImg8bit")]:
        stem = f"{clip:04}_{number:04}_ulm_000000_{number:06}"
        write(tmp_path / f"train/img/{stem}_{ending}.png", png([[0]]))
        write(tmp_path / f"train/labelmap/{stem}_final_mask.png", png([[number]]))
    assert read_all(tmp_path) == [[[9], [10]], [[11]]]


def test_a_folder_of_clips_and_its_slips(tmp_path):
    with pytest.raises(RoadboardError, match="images and labels for a folder of clips"):
        read_all(tmp_path)
    for name, value in [("a/10", 1), ("a/2", 0), ("loose", 20)]:
        write(tmp_path / f"images/{name}.JPG", imagecodecs.jpeg8_encode(np.zeros((1, 1, 3), np.uint8)))
        write(tmp_path / f"labels/{name}.png", png([[value]]))
    write(tmp_path / "labels/a/._2.png", b"from a Mac")
    assert read_all(tmp_path, ignore=(20,)) == [[[IGNORED]], [[0], [1]]]
    with pytest.raises(RoadboardError, match=r"loose\.png cannot be used\. Its value 20 is no class"):
        read_all(tmp_path)
    write(tmp_path / "labels/a/3.png", png([[0]]))
    with pytest.raises(RoadboardError, match=r"Labels without an image: 1, such as .*3\.png"):
        read_all(tmp_path)


def test_augmentation_moves_labels_with_their_pixels(clips):
    recipe = recipe_for("m2f-video", width=64, crop=(64, 32), classes=4)
    sampler = Sampler(open_dataset(clips, recipe), recipe, 2, None, None)
    samples = list(map(sampler.draw, range(len(sampler.windows))))
    assert len({sample.keys[0][0] for sample in samples}) == 18  # An epoch has each window once.
    is_red = np.concatenate([(sample.pixels[:, 0] > 160).ravel() for sample in samples])
    is_car = np.concatenate([(sample.labels == 3).ravel() for sample in samples])
    assert (is_red & is_car).sum() / (is_red | is_car).sum() > 0.9


def test_cocos_objects_are_pasted_unless_cityscapes_has_their_class(tmp_path):
    image = np.zeros((20, 40, 3), np.uint8)
    image[:, :20], image[:, 20:] = 200, 90
    write(tmp_path / "train2017/1.png", png(image))
    objects = [
        {"image_id": 1, "category_id": kind, "iscrowd": 0, "segmentation": [[x, 2, x + 15, 2, x, 17]]}
        for kind, x in ((1, 2), (2, 22))
    ]
    categories = [{"id": 1, "name": "giraffe"}, {"id": 2, "name": "car"}]
    coco = {"images": [{"id": 1, "file_name": "1.png"}], "categories": categories, "annotations": objects}
    path = write(tmp_path / "annotations/instances_train2017.json", json.dumps(coco).encode())
    outliers = Outliers(recipe_for("mask2anomaly", outliers=str(path)))
    pasted = 0
    for seed in range(200):
        pixels, labels = np.zeros((3, 64, 96), np.uint8), np.zeros((64, 96), np.int32)
        outliers.paste(pixels, labels, np.random.default_rng(seed))
        assert (pixels == np.where(labels == OUTLIER, 200, 0)).all()
        pasted += labels.any()
    assert 25 < pasted < 55


def test_an_interrupted_training_ends_with_the_very_same_weights(mask2former, clips, tmp_path):
    settings = QUICK | {"init": mask2former, "steps": 3, "batch_size": 1, "clip_length": 2}
    whole, steps = train("dvis", clips, tmp_path / "whole", **settings), []

    def stops_in_a_stage_and_between(step):
        steps.append(step.done)
        return step.done not in (2, 3)

    out = tmp_path / "interrupted"
    train("dvis", clips, out, stops_in_a_stage_and_between, **settings)
    with pytest.raises(RoadboardError, match="unfinished training with seed 0, not 1"):
        train("dvis", clips, out, seed=1, **settings)
    for _ in range(2):
        train("dvis", clips, out, stops_in_a_stage_and_between, **settings)
    assert steps == [1, 2, 3, 4, 5, 6]
    assert sorted(path.name for path in out.iterdir()) == ["config.json", "model.safetensors"]
    assert (out / "model.safetensors").read_bytes() == Path(whole, "model.safetensors").read_bytes()
    for folder, words in ((out, "already has finished weights"), (clips, "Choose a new or empty folder")):
        with pytest.raises(RoadboardError, match=words):
            train("dvis", clips, folder, **settings)


def test_a_bad_file_costs_no_step(mask2former, clips, tmp_path):
    data, steps = shutil.copytree(clips, tmp_path / "data"), []
    settings = QUICK | {"init": mask2former, "steps": 24, "batch_size": 1}
    bad = write(data / "labels/clip3/1.png", b"")
    with pytest.raises(RoadboardError, match=r"1\.png cannot be used"):
        train("mask2former", data, tmp_path / "out", lambda step: not steps.append(step.done), **settings)
    assert steps
    bad.unlink()
    settings["learning_rate"] /= 2
    train("mask2former", data, tmp_path / "out", lambda step: not steps.append(step.done), **settings)
    assert steps == list(range(1, 25))


def test_a_diverged_training_can_start_again_at_a_lower_rate(mask2former, clips, tmp_path):
    settings = QUICK | {"init": mask2former, "steps": 4, "batch_size": 1}
    with pytest.raises(RoadboardError, match="diverged"):
        train("mask2former", clips, tmp_path / "out", **settings | {"learning_rate": 1e30})
    files = list(Path(train("mask2former", clips, tmp_path / "out", **settings)).iterdir())
    assert files[0].stat().st_mode == files[1].stat().st_mode  # A worker may be another user.


def test_waymo_files_are_imported_again_when_they_are_others(tmp_path):
    for length in (1, 2):
        dataset = open_waymo(write_v1(tmp_path / "v1", length), tmp_path / "scratch", lambda fraction: None)
        assert list(map(len, dataset.clips)) == [length] * 3


def test_ade20ks_street_classes_are_no_outliers(tmp_path):
    road, bed = 7, 8
    write(tmp_path / "annotations/training/1.png", png([[road] * 8] * 6 + [[bed] * 8] * 2))
    write(tmp_path / "images/training/1.png", png([[90] * 8] * 6 + [[200] * 8] * 2))
    pixels, labels = np.zeros((3, 64, 96), np.uint8), np.zeros((64, 96), np.int32)
    for seed in range(5):
        Outliers(recipe_for("eam", outliers=str(tmp_path))).paste(pixels, labels, np.random.default_rng(seed))
    assert set(pixels[0][labels == OUTLIER]) == {200}


def test_dvis_from_an_encoder_trains_its_segmenter_first(tiny, clips, tmp_path):
    stages = []
    settings = {"encoder": tiny("swin"), "decoder_layers": 1, "steps": 1, "batch_size": 1, "width": 64}
    train(
        "dvis", clips, tmp_path / "out", lambda step: not stages.append(step.stage), clip_length=2, **settings
    )
    assert stages == ["segmenter", "tracker", "refiner"]


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ("zs-sam2", {}, "cannot be trained"),
        ("cc-sam2", {"width": 512}, "takes no --width"),
        ("eam", {}, "Give --outliers"),
        ("rba", {"outliers": "coco"}, "--decoder-layers 1"),
        ("dvis", {"steps": 1, "epochs": 1}, "not both"),
    ],
)
def test_settings_that_do_not_fit_are_refused(model, settings, words):
    with pytest.raises(RoadboardError, match=words):
        recipe_for(model, **settings)
