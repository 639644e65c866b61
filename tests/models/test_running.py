"""Weights, and the stream from images to a file."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from transformers import Mask2FormerConfig

import roadboard
from roadboard import RoadboardError
from roadboard.dataset.images import Images
from roadboard.tracks.obstacle.proto_codec import decode_frame
from roadboard.v1.obstacle_pb2 import ObstacleSubmission
from roadboard_models import prefetch
from roadboard_models.inference import write_predictions
from roadboard_models.preprocessing import as_input, enlarged
from roadboard_models.pretrained import config_of
from tests.support.panoptic import write
from tests.support.tiny_models import CPU, QUICK, load, predict, run_and_score, toy_shots, train
from tests.support.toy_roads import SIDE, prepare_roads


def test_random_scores_as_chance_does_and_repeats_with_its_seed(roads):
    first, again, other = (run_and_score("random", roads, seed=seed)[1] for seed in (None, 0, 1))
    assert first == again != other
    assert first["auroc"] == pytest.approx(0.5, abs=0.02)


def test_our_forward_pass_is_transformers_own_on_its_weights(tiny):
    network = load("max-logit", tiny("mask2former", passes_for_trained=True), width=64).network
    pixels = as_input(toy_shots(0, 2), (64, 96), CPU.device)
    with torch.no_grad():
        theirs, decoded = network.core(pixels), network(pixels[:, None])
        ours = network.segment(decoded.queries[-1], decoded.pixels)
    torch.testing.assert_close(ours.classes, theirs.class_queries_logits)
    torch.testing.assert_close(ours.masks[:, :, 0], theirs.masks_queries_logits)


@pytest.mark.parametrize("width", [SIDE, 5 * SIDE])
def test_the_file_scores_like_the_models_floats_at_the_frames_size(mask2former, tmp_path, width):
    roads, side = prepare_roads(tmp_path / "roads", clips=2, scale=2), 2 * SIDE
    images, model = Images(roads.path), load("max-softmax", mask2former, width=width)
    floats = []
    with roadboard.ObstacleWriter(tmp_path / "floats") as writer:
        for frame in images.frames:
            [scores] = predict(model, [toy_shots(0, 1)[0]._replace(pixels=images.pixels(frame))])
            floats.append(scores)
            writer.add(*frame.key, enlarged(torch.from_numpy(scores), (side, side)).numpy())
    run, metrics = run_and_score("max-softmax", roads, mask2former, width=width)
    stored = ObstacleSubmission.FromString(roads.path.with_name("predictions").read_bytes())
    assert {frame.width for frame in stored.score_maps.frames} == {min(width, side)}
    for frame, scores in zip(stored.score_maps.frames, floats, strict=True):
        kept = decode_frame(frame, (side, side))
        assert abs(kept.scores(kept.values) - scores).max() <= np.ptp(scores) / 65535
    # The other metrics have a threshold, and in frames so small they jump when one pixel crosses it.
    exact = roadboard.score(roads, tmp_path / "floats").metrics
    assert all(metrics[name] == pytest.approx(exact[name], abs=1e-3) for name in ("auprc", "auroc"))
    digest = hashlib.sha256(Path(mask2former, "model.safetensors").read_bytes()).hexdigest()
    assert [(each.name, each.sha256) for each in run.provenance.weights] == [(Path(mask2former).name, digest)]
    assert str(Path(mask2former).parent) not in repr(run) + Path(mask2former, "config.json").read_text()


def test_weights_come_from_the_hubs_cache_by_name_and_revision(mask2former, roads, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    shutil.copytree(mask2former, tmp_path / "models--lab--roads/snapshots" / ("a" * 40))
    write(tmp_path / "models--lab--roads/refs/v2", b"a" * 40)
    assert run_and_score("energy", roads, "lab/roads@v2")[0].provenance.weights[0].name == "lab/roads@v2"
    with pytest.raises(
        RoadboardError, match="no folder lab/roads, and the Hugging Face hub does not give it"
    ):
        load("energy", "lab/roads")


def test_unfit_weights_are_refused_with_what_is_needed(tiny, mask2former, clips, roads, tmp_path):
    def altered(source, change):
        folder = shutil.copytree(source, tmp_path / f"copy-{len(list(tmp_path.iterdir()))}")
        change(folder / "model.safetensors")
        return str(folder)

    def with_tensors(change):
        return lambda path: save_file(change(load_file(path)), path, {"format": "pt"})

    theirs = tiny("mask2former", passes_for_trained=True)
    headless = with_tensors(lambda all_: {k: v for k, v in all_.items() if "class_predictor" not in k})
    poisoned = with_tensors(
        lambda all_: {k: v * torch.nan if "class_predictor" in k else v for k, v in all_.items()}
    )
    stopped = train(
        "mask2former", clips, tmp_path / "stopped", lambda step: False, init=theirs, steps=9, **QUICK
    )
    for model, weights, words in [
        ("cc-sam2", None, "no published weights .* `roadboard models train cc-sam2`"),
        ("aem", None, "`roadboard models train eam`"),
        (
            "cc-sam2",
            tiny("sam2"),
            "holds sam2 weights, and this needs cc-sam2 .* `roadboard models train cc-sam2`",
        ),
        ("hm2f-video", mask2former, "holds mask2former weights, and this needs hm2f-video"),
        ("energy", tiny("swin"), "holds swin weights, and this needs mask2former"),
        ("energy", tiny("mask2former"), "has never been trained"),
        ("energy", stopped, "has not finished"),
        ("energy", altered(theirs, headless), "lacks 2 of its tensors"),
        ("energy", altered(mask2former, headless), "damaged"),
        ("energy", altered(mask2former, poisoned), "NaN"),
        ("energy", altered(theirs, lambda path: path.write_bytes(path.read_bytes()[:999])), "damaged"),
        (
            "energy",
            altered(theirs, lambda path: path.rename(path.with_name("pytorch_model.bin"))),
            "has no model.safe",
        ),
        ("energy", f"{mask2former}/model.safetensors", "Give the folder"),
        ("energy", "typo", "There is no folder typo"),
        ("random", mask2former, "Random takes no weights"),
        ("vip-deeplab", mask2former, "is for the panoptic track"),
    ]:
        with pytest.raises(RoadboardError, match=words):
            run_and_score(model, roads, weights)


def test_weights_that_transformers_4_saved_lack_only_an_unused_norm(tiny, tmp_path):
    whole = tiny("mask2former", passes_for_trained=True)
    path = shutil.copytree(whole, tmp_path / "old") / "model.safetensors"
    tensors = load_file(path)
    kept = {
        name: tensor
        for name, tensor in tensors.items()
        if not re.search(r"encoder\.(swin\.)?layernorm", name)
    }
    assert len(kept) == len(tensors) - 2
    save_file(kept, path, {"format": "pt"})
    old, new = (
        predict(load("energy", each, width=64), toy_shots(0, 1)) for each in (str(path.parent), whole)
    )
    np.testing.assert_array_equal(old, new)


def test_a_strangers_config_can_name_no_code_to_fetch(tiny):
    values = json.loads(Path(tiny("mask2former"), "config.json").read_text())
    fetching = dict.fromkeys(
        ["_attn_implementation_internal", "attn_implementation", "auto_map", "backbone"], "x/code"
    )
    backbone = values["backbone_config"] | fetching | {"model_type": "timm_backbone"}
    config = config_of(Mask2FormerConfig, values | fetching | {"backbone_config": backbone})
    assert "x/code" not in repr([vars(config), vars(config.backbone_config)])
    assert (config.backbone_config.model_type, config.backbone_config.embed_dim) == ("swin", 16)


def test_a_long_sequence_is_never_held_whole(mask2former, clips, tmp_path, monkeypatch):
    monkeypatch.setattr(prefetch, "_QUEUE_BYTES", 300_000)  # A dozen of these frames.
    dvis = train("dvis", clips, tmp_path / "dvis", init=mask2former, steps=1, **QUICK | {"batch_size": 1})
    [input_frame], read, leads = toy_shots(0, 1), [], []
    images = SimpleNamespace(
        track="obstacle",
        pixels=lambda frame: read.append(frame) or input_frame.pixels,
        calibration=lambda _: None,
    )
    frames = [input_frame.frame._replace(name=str(number)) for number in range(90)]
    model = load("dvis", dvis, clip_length=6, batch_size=6)
    info = roadboard.SubmissionInfo()
    write_predictions(
        model, images, frames, tmp_path / "out", info, lambda _: leads.append(len(read) - len(leads))
    )
    assert len(leads) == 90
    assert max(leads) < 35


def test_a_file_that_would_not_fit_is_given_up_early(tmp_path):
    [input_frame], done = toy_shots(0, 1), []
    images = SimpleNamespace(
        track="obstacle", pixels=lambda _: input_frame.pixels, calibration=lambda _: None
    )
    frames = [input_frame.frame._replace(name=f"{number:03}") for number in range(200)]

    def write_in(room):
        info = roadboard.SubmissionInfo()
        write_predictions(load("random"), images, frames, tmp_path / "out", info, done.append, room)

    with pytest.raises(RoadboardError, match=r"would take about 1\.6 MiB, and there is disk room for 1 MiB"):
        write_in(1 << 20)
    assert (len(done), list(tmp_path.iterdir())) == (9, [])
    write_in(1_700_000)
    assert (tmp_path / "out").stat().st_size > 1_600_000
