"""Each model learns, and is judged on clips that it has not seen."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from roadboard_models.anomaly_scores import class_logits
from roadboard_models.preprocessing import as_input, enlarged
from tests.support.tiny_models import CPU, QUICK, load, predict, run_and_score, toy_shots, train
from tests.support.toy_roads import CLASSES, toy_frame, write_outliers

UNSEEN = (50, 51, 52)


def mean_iou(classify):
    found = np.array([classify(toy_shots(clip, 4)) for clip in UNSEEN])
    true = np.array([[toy_frame(clip, time)[1] for time in range(4)] for clip in UNSEEN])
    return np.mean([((found == k) & (true == k)).sum() / ((found == k) | (true == k)).sum() for k in CLASSES])


def mask_iou(model):
    """Through the model's own way of predicting, with the likeliest class in place of its score."""
    labelling = replace(model, score=lambda classes, masks: class_logits(classes, masks).argmax(0))
    return mean_iou(lambda input_frames: predict(labelling, input_frames))


def changed_by_neighbour(model):
    """How much a frame's scores move when only the next frame is another."""
    first, second = toy_shots(50, 2)
    return abs(predict(model, [first, second])[0] - predict(model, [first, toy_shots(51, 1)[0]])[0]).max()


def test_mask2former_learns_and_sees_each_frame_alone(mask2former, roads):
    model = load("max-logit", mask2former, batch_size=2)
    assert mask_iou(model) > 0.8
    assert changed_by_neighbour(model) < 1e-5
    run, metrics = run_and_score("max-softmax", roads, mask2former)
    assert (run.method, run.uses_video, run.uses_outlier_exposure) == ("Max softmax", False, False)
    assert metrics["auroc"] > 0.7


@pytest.mark.parametrize("name", ["m2f-video", "hm2f-video"])
def test_a_video_model_learns_and_uses_the_neighbouring_frame(name, tiny, clips, tmp_path):
    start = {"init": tiny("mask2former"), "encoder": tiny("sam2" if name == "hm2f-video" else "swin")}
    weights = train(name, clips, tmp_path / "out", steps=80, **start, **QUICK | {"batch_size": 2})
    model = load(name, weights)
    assert mask_iou(model) > 0.75
    assert changed_by_neighbour(model) > 1e-3
    assert changed_by_neighbour(load(name, weights, clip_length=1)) < 1e-5
    input_frames = toy_shots(50, 5)
    in_order = predict(model, input_frames)
    assert (
        abs(predict(model, input_frames[1::-1])[1] - in_order[0]).max() > 1e-4
    )  # It knows which frame is first.
    np.testing.assert_allclose(predict(load(name, weights, batch_size=4), input_frames), in_order, atol=1e-4)


def test_dvis_improves_on_its_frozen_segmenter_in_each_stage(tiny, clips, tmp_path):
    weak = train("mask2former", clips, tmp_path / "weak", init=tiny("mask2former"), steps=16, **QUICK)
    losses = {"tracker": [], "refiner": []}
    settings = QUICK | {"batch_size": 1, "clip_length": 3, "steps": 32, "learning_rate": 2e-3}
    weights = train(
        "dvis",
        clips,
        tmp_path / "dvis",
        lambda step: not losses[step.stage].append(step.loss),
        init=weak,
        **settings,
    )
    assert (
        np.mean(losses["tracker"][:8]) > np.mean(losses["tracker"][-12:]) > np.mean(losses["refiner"][-12:])
    )
    before, after = (load_file(Path(folder, "model.safetensors")) for folder in (weak, weights))
    assert all(torch.equal(tensor, after[f"segmenter.{name}"]) for name, tensor in before.items())
    model = load("dvis", weights)
    assert mask_iou(model) > mask_iou(load("max-logit", weak)) + 0.1
    assert changed_by_neighbour(model) > 1e-3
    # With a window of one frame, only the tracker's memory links a frame to the one before.
    windowed, (first, second) = load("dvis", weights, clip_length=1), toy_shots(50, 2)
    assert abs(predict(windowed, [first, second])[1] - predict(windowed, [second])[0]).max() > 1e-4


def test_cc_sam2_learns_with_sam_frozen(tiny, clips, tmp_path):
    weights = train("cc-sam2", clips, tmp_path / "out", encoder=tiny("sam2"), steps=100, learning_rate=3e-3)
    before, after = (load_file(Path(folder, "model.safetensors")) for folder in (tiny("sam2"), weights))
    assert all(torch.equal(tensor, after[f"sam.{name}"]) for name, tensor in before.items())
    model = load("cc-sam2", weights, batch_size=2)

    def logits(input_frames):
        with torch.no_grad():
            features = model.network.features(as_input(input_frames, (64, 64), CPU.device))
            return enlarged(model.network(features), (64, 64)).numpy()

    assert mean_iou(lambda input_frames: logits(input_frames).argmax(1)) > 0.8
    np.testing.assert_allclose(predict(model, toy_shots(50, 3)), -logits(toy_shots(50, 3)).max(1), atol=1e-4)
    assert changed_by_neighbour(model) < 1e-4


def test_outlier_exposure_finds_unseen_objects_better_than_as_much_plain_training(
    mask2former, clips, roads, tmp_path
):
    settings = QUICK | {"init": mask2former, "steps": 50}
    plain = train("mask2former", clips, tmp_path / "plain", **settings)
    exposure = {"outliers": str(write_outliers(tmp_path / "outliers")), "outlier_probability": 0.8}
    for recipe, models in {"mask2anomaly": ["mask2anomaly"], "eam": ["eam", "aem"], "rba": ["rba"]}.items():
        exposed = train(recipe, clips, tmp_path / recipe, **settings, **exposure)
        for model in models:
            *without, (run, metrics) = (
                run_and_score(model, roads, each) for each in (mask2former, plain, exposed)
            )
            print(model, [f"{each['auprc']:.2f}" for _, each in without], f"{metrics['auprc']:.2f}")
            assert metrics["auprc"] > max(each["auprc"] for _, each in without) + 0.1
            assert (run.uses_outlier_exposure, without[0][0].uses_outlier_exposure) == (True, False)
            assert without[0][0].method == f"{run.method} score, without outlier exposure"
    assert run_and_score("energy", roads, exposed)[0].method == "Energy score, after RbA's outlier exposure"
