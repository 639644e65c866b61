"""Each model's training settings. The defaults are the paper's, where it gives them."""

from dataclasses import dataclass, replace
from typing import Any

from roadboard.errors import RoadboardError
from roadboard.model_catalog import CITYSCAPES_MASK2FORMER, EXPOSURES
from roadboard.util.problems import printable

_SWIN = "microsoft/swin-base-patch4-window7-224"
_RESNET = "microsoft/resnet-50"
_SWIN_B_MASK2FORMER = "facebook/mask2former-swin-base-IN21k-cityscapes-semantic"
SAM2 = "facebook/sam2.1-hiera-base-plus"
RBA_NEEDS = (
    "RbA starts from a Mask2Former with --decoder-layers 1. Make one like its authors' with "
    "`roadboard models train rba-base` or `roadboard models convert rba`, and give it as --init."
)


@dataclass(frozen=True)
class Recipe:
    model: str
    batch_size: int
    steps: int | None = None
    """For each stage."""
    epochs: int | None = None
    learning_rate: float = 1e-4
    weight_decay: float = 0.05
    decays: bool = True
    """Whether the learning rate falls to 0, by the power 0.9."""
    largest_gradient: float = 0.01
    encoder: str | None = None
    init: str | None = None
    freeze_encoder: bool = False
    decoder_layers: int | None = None
    width: int | None = None
    crop: tuple[int, int] | None = None
    """Width and height, cut from a frame that is scaled by 0.5 to 2."""
    clip_length: int = 1
    classes: int = 19
    ignore: tuple[int, ...] = ()
    outliers: str | None = None
    outlier_probability: float = 0.0
    outlier_images: int | None = None
    outliers_per_image: int = 1
    seed: int = 0


_IMAGES = Recipe("mask2former", 16, 90_000, encoder=_SWIN, width=2048, crop=(1024, 512))
_VIDEO = Recipe("m2f-video", 4, 16_000, encoder=_SWIN, width=512, clip_length=2)
_EXPOSURE = replace(_IMAGES, steps=2000, encoder=None, init=CITYSCAPES_MASK2FORMER, outlier_probability=0.2)

RECIPES = {
    recipe.model: recipe
    for recipe in [
        _IMAGES,
        replace(_IMAGES, model="mask2anomaly-base", encoder=_RESNET, freeze_encoder=True, crop=(768, 384)),
        replace(
            _EXPOSURE,
            model="mask2anomaly",
            init=_SWIN_B_MASK2FORMER,
            freeze_encoder=True,
            steps=4000,
            batch_size=8,
            learning_rate=1e-5,
        ),
        replace(
            _EXPOSURE,
            model="eam",
            batch_size=12,
            learning_rate=1e-5,
            outlier_probability=1,
            outliers_per_image=3,
        ),
        replace(_IMAGES, model="rba-base", decoder_layers=1),
        replace(_EXPOSURE, model="rba", init=None, outlier_images=300),
        Recipe("cc-sam2", 1, epochs=40, largest_gradient=1, encoder=SAM2, clip_length=2),
        _VIDEO,
        replace(_VIDEO, model="hm2f-video", steps=32_000, decays=False, encoder=SAM2),
        replace(_VIDEO, model="dvis", clip_length=5),
        Recipe(
            "vip-deeplab",
            8,
            60_000,
            learning_rate=2.5e-4,
            weight_decay=0,
            largest_gradient=10,
            encoder=_RESNET,
            width=1920,
            crop=(1280, 896),
            clip_length=2,
        ),
    ]
}

_FOR_ALL = {"steps", "epochs", "batch_size", "learning_rate", "weight_decay", "seed"}
_FOR_CLASSES = _FOR_ALL | {"classes", "ignore"}
_FOR_MASKS = _FOR_CLASSES | {"init", "width", "crop"}
_FROM_ENCODER = _FOR_MASKS | {"encoder", "freeze_encoder", "decoder_layers"}
_OPTIONS = {
    "mask2former": _FROM_ENCODER,
    "mask2anomaly-base": _FROM_ENCODER,
    "rba-base": _FROM_ENCODER - {"decoder_layers"},
    **{name: _FOR_MASKS | {"outliers", "outlier_probability"} for name in EXPOSURES},
    "cc-sam2": _FOR_CLASSES | {"encoder", "clip_length"},
    **{name: _FROM_ENCODER | {"clip_length"} for name in ("m2f-video", "hm2f-video", "dvis")},
    "vip-deeplab": _FOR_ALL | {"encoder", "freeze_encoder", "width", "crop"},
}


def recipe_for(model: str, **given: Any) -> Recipe:
    if model not in RECIPES:
        raise RoadboardError(f'"{printable(model)}" cannot be trained. Choose from: {", ".join(RECIPES)}.')
    given = {name: value for name, value in given.items() if value is not None}
    if unfit := sorted(given.keys() - _OPTIONS[model]):
        raise RoadboardError(f"The training of {model} takes no --{unfit[0].replace('_', '-')}.")
    if {"steps", "epochs"} <= given.keys():
        raise RoadboardError("Give --steps or --epochs, not both.")
    if (
        model == "dvis"
        and "init" in given
        and (unfit := sorted({"encoder", "decoder_layers"} & given.keys()))
    ):
        raise RoadboardError(
            f"With --init the segmenter stays as it is, so leave out --{unfit[0].replace('_', '-')}."
        )
    implied: dict[str, Any] = {}
    if "steps" in given or "epochs" in given:
        implied |= {"steps": None, "epochs": None}
    if "init" in given:
        implied["encoder"] = None
    if "width" in given:
        implied["crop"] = None  # The default one is made for the default width.
    recipe = replace(RECIPES[model], **implied | given)
    if model in EXPOSURES and not recipe.outliers:
        raise RoadboardError("Outlier exposure needs objects to paste. Give --outliers.")
    if model in EXPOSURES and not recipe.init:
        raise RoadboardError(RBA_NEEDS)
    return recipe
