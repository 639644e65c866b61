"""Tiny networks in transformers' format, with random weights, and shortcuts to train and run ours."""

import json
import string

import torch
import transformers as hf

import roadboard
from roadboard.dataset.frames import Frame
from roadboard.dataset.images import Images
from roadboard.model_catalog import RunSettings
from roadboard_models.devices import Device
from roadboard_models.inference import run_model
from roadboard_models.interface import InputFrame, finished
from roadboard_models.registry import ModelContext, load_model
from roadboard_models.training import trainer
from roadboard_models.training.recipes import recipe_for
from tests.support.toy_roads import CLASSES, SIDE, toy_frame

CPU = ModelContext(Device.named("cpu"))
QUICK = {"width": 64, "batch_size": 4, "learning_rate": 3e-3}
_SWIN = {"embed_dim": 16, "depths": [1] * 4, "num_heads": [1] * 4, "window_size": 2, "drop_path_rate": 0.0}
_CLIP_TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}


def _mask2former():
    backbone = hf.SwinConfig(**_SWIN, out_features=["stage1", "stage2", "stage3", "stage4"])
    widths = dict.fromkeys(
        ["feature_size", "mask_feature_size", "hidden_dim", "encoder_feedforward_dim", "dim_feedforward"], 32
    )
    return hf.Mask2FormerForUniversalSegmentation(
        hf.Mask2FormerConfig(
            backbone_config=backbone,
            **widths,
            encoder_layers=1,
            decoder_layers=2,
            num_attention_heads=2,
            num_queries=8,
            train_num_points=256,
            num_labels=len(CLASSES),
        )
    )


def _sam2():
    hiera = hf.Sam2HieraDetConfig(
        hidden_size=16,
        blocks_per_stage=[1] * 4,
        embed_dim_per_stage=[16, 32, 64, 128],
        num_attention_heads_per_stage=[1] * 4,
        window_size_per_stage=[4, 2, 2, 2],
        global_attention_blocks=[],
        image_size=[64, 64],
    )
    vision = hf.Sam2VisionConfig(
        backbone_config=hiera,
        backbone_channel_list=[128, 64, 32, 16],
        backbone_feature_sizes=[[16, 16], [8, 8], [4, 4]],
        fpn_hidden_size=64,
    )
    decoder = {"hidden_size": 64, "mlp_dim": 32, "num_attention_heads": 2, "iou_head_hidden_dim": 16}
    prompts = {"hidden_size": 64, "image_size": 64}
    sam = hf.Sam2Model(
        hf.Sam2Config(vision_config=vision, prompt_encoder_config=prompts, mask_decoder_config=decoder)
    )
    for module in sam.modules():  # transformers' own start is so faint that a frozen encoder shows nothing.
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(module.weight)
    return sam


def _clip():
    text = _CLIP_TOWER | {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53, "pad_token_id": 53}
    vision = _CLIP_TOWER | {"image_size": 16, "patch_size": 8}
    return hf.CLIPModel(hf.CLIPConfig(text_config=text, vision_config=vision, projection_dim=8))


_MAKERS = {
    "mask2former": _mask2former,
    "sam2": _sam2,
    "clip": _clip,
    "swin": lambda: hf.SwinForImageClassification(hf.SwinConfig(**_SWIN)),
    "resnet": lambda: hf.ResNetForImageClassification(
        hf.ResNetConfig(embedding_size=16, hidden_sizes=[16, 24, 32, 32], depths=[1] * 4, layer_type="basic")
    ),
}


def save_tiny(kind, folder, passes_for_trained=False):
    torch.manual_seed(0)
    network = _MAKERS[kind]()
    for module in network.modules():
        if passes_for_trained and isinstance(module, torch.nn.LayerNorm):
            torch.nn.init.normal_(module.weight, 1, 0.01)
    network.save_pretrained(folder)
    if kind == "clip":
        words = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
        words += ["<|startoftext|>", "<|endoftext|>"]
        (folder / "vocab.json").write_text(json.dumps({word: number for number, word in enumerate(words)}))
        (folder / "merges.txt").write_text("#version: 0.2\n")
    return str(folder)


def train(model, data, out, goes_on=lambda step: True, model_context=CPU, **settings):
    if model != "vip-deeplab":
        settings = {"classes": len(CLASSES)} | settings
    trainer.train(recipe_for(model, **settings), data, out, model_context, 8, goes_on)
    return str(out)


def load(model, weights=None, model_context=CPU, **settings):
    return load_model(RunSettings(model, weights, **settings), model_context).model


def toy_shots(clip, length):
    return [
        InputFrame(Frame(str(clip), str(time), SIDE, SIDE), toy_frame(clip, time)[0])
        for time in range(length)
    ]


def predict(model, shots):
    with torch.inference_mode():
        return [*map(finished, model.predict(iter(shots)))]


def run_and_score(model, truth, weights=None, **settings):
    """The run, and its metrics."""
    images, out = Images(truth.path), truth.path.with_name("predictions")
    run = run_model(RunSettings(model, weights, **settings), images, images.frames, out, CPU)
    return run, roadboard.score(truth, out, jobs=1).metrics
