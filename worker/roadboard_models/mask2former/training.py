"""How Mask2Former, the video models, DVIS and outlier exposure are trained."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import Mask2FormerConfig, ResNetBackbone, Sam2Model, SwinBackbone

from roadboard.errors import RoadboardError
from roadboard.model_catalog import EXPOSURES
from roadboard_models.mask2former.dvis import Dvis
from roadboard_models.mask2former.losses import OUTLIER_LOSSES, mask_loss, mask_targets
from roadboard_models.mask2former.network import DROP_PATH, STAGES, MaskTransformer
from roadboard_models.pretrained import load_pretrained
from roadboard_models.registry import ModelContext
from roadboard_models.training.plans import Batch, Stage, TrainingPlan
from roadboard_models.training.recipes import RBA_NEEDS, SAM2, Recipe

_ENCODER_RATE = 0.1
_LARGE_SWINS = (128, 192)
"""The widths of Swin-B and Swin-L."""
_VARIANTS = {
    "rba-base": {"has_one_scale": True},
    "mask2anomaly-base": {"has_background_attention": True},
    "mask2anomaly": {"has_background_attention": True},
}


def plan(recipe: Recipe, model_context: ModelContext) -> TrainingPlan:
    start = model_context.weights(recipe.init) if recipe.init else None
    earlier = MaskTransformer.of(start) if start else None
    exposure = start.card.exposure if start and start.card else None
    if recipe.model in EXPOSURES:
        assert earlier is not None
        _require_classes(earlier, recipe)
        if earlier.is_temporal:
            raise RoadboardError(
                "Outlier exposure starts from a Mask2Former for images, and --init is for video."
            )
        if recipe.model == "rba" and earlier.core.config.decoder_layers != 2:
            raise RoadboardError(RBA_NEEDS)
        network = _assemble(recipe, earlier, model_context) if recipe.model in _VARIANTS else earlier
        return TrainingPlan("mask2former", network, [_whole(network, recipe)], exposure=recipe.model)
    network = _assemble(recipe, earlier, model_context)
    if recipe.model != "dvis":
        kind = recipe.model if network.is_temporal else "mask2former"
        return TrainingPlan(kind, network, [_whole(network, recipe)], exposure=exposure)
    if earlier:
        _require_classes(earlier, recipe)
        assert start is not None
        start.require_trained(earlier)
    dvis = Dvis(network)
    segmenting = [] if earlier else [replace(_whole(network, recipe), name="segmenter", clip_length=1)]
    return TrainingPlan("dvis", dvis, [*segmenting, *_dvis_stages(dvis)], exposure=exposure)


def _assemble(
    recipe: Recipe, earlier: MaskTransformer | None, model_context: ModelContext
) -> MaskTransformer:
    """Whatever fits is taken from the earlier network, and the encoder from its own weights."""
    architecture = earlier.architecture if earlier else {"mask2former": Mask2FormerConfig().to_dict()}
    values: dict[str, Any] = dict(architecture["mask2former"])
    if len(values["id2label"]) != recipe.classes:
        values |= {
            "id2label": {str(number): str(number) for number in range(recipe.classes)},
            "label2id": None,
        }
    if recipe.decoder_layers:
        values["decoder_layers"] = recipe.decoder_layers + 1  # transformers counts the learnt queries too.
    hiera, resnet, encoder = architecture.get("hiera"), architecture.get("resnet"), None
    if recipe.model == "hm2f-video" and (recipe.encoder or not hiera):
        encoder = load_pretrained(
            Sam2Model, model_context.weights(recipe.encoder or SAM2)
        ).vision_encoder.backbone
        hiera, resnet = encoder.config.to_dict(), None
    elif recipe.encoder:
        encoder = _pretrained_encoder(recipe.encoder, model_context)
        hiera, resnet = None, encoder.config.to_dict() if isinstance(encoder, ResNetBackbone) else None
        values["backbone_config"] = None if resnet else encoder.config.to_dict()
    if hiera and recipe.model != "hm2f-video":
        raise RoadboardError(
            f"--init has a Hiera encoder, and {recipe.model} needs Swin or ResNet. Give --encoder."
        )
    is_temporal = recipe.model.endswith("video")
    parts = {"mask2former": values, "hiera": hiera, "resnet": resnet, "is_temporal": is_temporal}
    network = MaskTransformer(architecture | parts | _VARIANTS.get(recipe.model, {}))
    if earlier:
        own = network.state_dict()
        fitting = {k: v for k, v in earlier.state_dict().items() if k in own and own[k].shape == v.shape}
        network.load_state_dict(fitting, strict=False)
    if encoder:
        (network.encoder.hiera if hiera else network.encoder).load_state_dict(encoder.state_dict())
    return network


def _pretrained_encoder(source: str, model_context: ModelContext) -> Any:
    weights = model_context.weights(source)
    changes: dict[str, Any] = {"out_features": STAGES, "out_indices": None}
    if weights.kind == "resnet":
        return load_pretrained(ResNetBackbone, weights, **changes)
    if weights.config.get("embed_dim") in _LARGE_SWINS:
        changes["drop_path_rate"] = DROP_PATH
    return load_pretrained(SwinBackbone, weights, may_lack="hidden_states_norms", **changes)


def _require_classes(network: MaskTransformer, recipe: Recipe) -> None:
    if (count := network.core.config.num_labels) != recipe.classes:
        raise RoadboardError(f"--init has {count} classes, and the data {recipe.classes}. See --classes.")


def _whole(network: MaskTransformer, recipe: Recipe) -> Stage:
    outlier_loss = OUTLIER_LOSSES.get(recipe.model)

    def loss(batch: Batch) -> Tensor:
        decoded = network(batch.pixels)
        layers = [network.segment(queries, decoded.pixels) for queries in decoded.queries]
        extra = [outlier_loss(layer, batch) for layer in layers] if outlier_loss else []
        return sum(extra, mask_loss(network, layers, batch))

    targets = partial(mask_targets, network)
    if recipe.model == "rba":
        return Stage("heads", dict.fromkeys(network.heads, 1), loss, targets=targets)
    return Stage(
        "network",
        {network: 1, network.encoder: 0 if recipe.freeze_encoder else _ENCODER_RATE},
        loss,
        targets=targets,
    )


def _dvis_stages(dvis: Dvis) -> list[Stage]:
    def loss_of(blocks: Tensor, pixels: Tensor, batch: Batch) -> Tensor:
        return mask_loss(dvis.segmenter, [dvis.segment(tracks, pixels) for tracks in blocks], batch)

    def tracker_loss(batch: Batch) -> Tensor:
        with torch.no_grad():
            queries, pixels = dvis.per_frame(batch.pixels)
        return loss_of(dvis.tracker(queries, None)[0], pixels, batch)

    def refiner_loss(batch: Batch) -> Tensor:
        with torch.no_grad():
            queries, pixels = dvis.per_frame(batch.pixels)
            tracks = dvis.tracker(queries, None)[0][-1]
        return loss_of(dvis.refiner(tracks, queries), pixels, batch)

    targets = partial(mask_targets, dvis.segmenter)
    return [
        Stage("tracker", {dvis.tracker: 1}, tracker_loss, targets=targets),
        Stage("refiner", {dvis.refiner: 1}, refiner_loss, targets=targets),
    ]
