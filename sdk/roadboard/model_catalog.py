"""The reference models, and what can be asked of a run. Their code is in roadboard_models."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any

from roadboard.errors import RoadboardError
from roadboard.util.problems import printable

CITYSCAPES_MASK2FORMER = "facebook/mask2former-swin-large-cityscapes-semantic"
CLIP = "laion/CLIP-ViT-H-14-laion2B-s32B-b79K"
EXPOSURES = ("mask2anomaly", "eam", "rba")
"""The kinds of outlier exposure that can be trained."""

_FORMULA = "matches its authors' code on random weights; published weights not run"
_EXPOSURE = f"{_FORMULA}; exposure raises AuPRC on a toy set"
_VIDEO = "learns toy clips; uses the neighbouring frame"


@dataclass(frozen=True)
class ReferenceModel:
    name: str
    title: str
    network: str | None
    """The kind of weights that it runs on."""
    verified: str
    trained_by: str | None = None
    """The argument of `roadboard models train`."""
    published_weights: str | None = None
    """On the Hugging Face hub."""
    track: str = "obstacle"

    @property
    def has_checkpoint(self) -> bool:
        """Whether `roadboard models convert` can make its weights."""
        return self.trained_by in CHECKPOINTS


@dataclass(frozen=True)
class PublishedCheckpoint:
    title: str
    address: str


CHECKPOINTS = {
    "mask2former": PublishedCheckpoint("Mask2Former", "https://github.com/facebookresearch/Mask2Former"),
    "eam": PublishedCheckpoint("EAM", "https://github.com/matejgrcic/Open-set-M2F"),
    "rba": PublishedCheckpoint("RbA", "https://github.com/NazirNayal8/RbA"),
    "mask2anomaly": PublishedCheckpoint(
        "Mask2Anomaly",
        "https://github.com/shyam671/Mask2Anomaly-Unmasking-Anomalies-in-Road-Scene-Segmentation",
    ),
}
"""What `roadboard models convert` takes, by the training that makes the same kind of weights."""


def _plain_score(name: str, title: str) -> ReferenceModel:
    return ReferenceModel(name, title, "mask2former", _FORMULA, "mask2former", CITYSCAPES_MASK2FORMER)


MODELS = {
    model.name: model
    for model in [
        ReferenceModel("random", "Random", None, "scores as chance does"),
        _plain_score("max-softmax", "Max softmax"),
        _plain_score("entropy", "Entropy"),
        _plain_score("energy", "Energy"),
        _plain_score("max-logit", "Max logit"),
        _plain_score("void-classifier", "Void classifier"),
        ReferenceModel("mask2anomaly", "Mask2Anomaly", "mask2former", _EXPOSURE, "mask2anomaly"),
        ReferenceModel("eam", "EAM", "mask2former", _EXPOSURE, "eam"),
        ReferenceModel("aem", "AEM", "mask2former", _EXPOSURE, "eam"),
        ReferenceModel("rba", "RbA", "mask2former", _EXPOSURE, "rba"),
        ReferenceModel("cc-sam2", "CC-SAM2", "cc-sam2", "finds real obstacles, with real SAM 2", "cc-sam2"),
        ReferenceModel(
            "zs-sam2",
            "ZS-SAM2",
            "sam2",
            "finds real obstacles with SigLIP; CLIP only as a tiny stand-in",
            published_weights="facebook/sam2.1-hiera-large",
        ),
        ReferenceModel("m2f-video", "M2F-Video", "m2f-video", _VIDEO, "m2f-video"),
        ReferenceModel("hm2f-video", "HM2F-Video", "hm2f-video", _VIDEO, "hm2f-video"),
        ReferenceModel("dvis", "DVIS", "dvis", _VIDEO, "dvis"),
        ReferenceModel(
            "vip-deeplab",
            "ViP-DeepLab",
            "vip-deeplab",
            "tracking and stitching tested on real labels; overfits one real frame",
            "vip-deeplab",
            track="panoptic",
        ),
    ]
}


@dataclass(frozen=True)
class RunOption:
    """The command line and the API both take their options from these."""

    help: str
    metavar: str
    networks: Collection[str | None]
    """The kinds of network that take it."""
    range: tuple[int, int] | None = None
    """None for text."""

    @property
    def type(self) -> Any:
        return (int if self.range else str) | None


_CLIP_NETWORKS = {"m2f-video", "hm2f-video", "dvis"}
_NETWORKS = {model.network for model in MODELS.values()} - {None}


def _option(
    help: str, metavar: str, networks: Collection[str | None], range: tuple[int, int] | None = None
) -> Any:
    return field(default=None, metadata={"option": RunOption(help, metavar, networks, range)})


def model_named(name: str) -> ReferenceModel:
    if name not in MODELS:
        raise RoadboardError(f'There is no model "{printable(name)}". Choose from: {", ".join(MODELS)}.')
    return MODELS[name]


def checkpoint_kind(name: str) -> str:
    """A key of CHECKPOINTS, from itself or from a model that runs on such weights."""
    kind = MODELS[name].trained_by if name in MODELS else name
    if kind is None or kind not in CHECKPOINTS:
        raise RoadboardError(
            f'"{printable(name)}" has no checkpoint to convert. Choose from: {", ".join(CHECKPOINTS)}, aem.'
        )
    return kind


@dataclass(frozen=True)
class RunSettings:
    """None is the model's own choice."""

    model: str
    weights: str | None = _option(
        "A folder of weights, or OWNER/NAME[@REVISION] on the Hugging Face hub.", "SOURCE", _NETWORKS
    )
    classifier: str | None = _option(
        "The CLIP or SigLIP weights of ZS-SAM2, named in the same way.", "SOURCE", {"sam2"}
    )
    width: int | None = _option(
        "The width of the network's input. By default, the width that Roadboard trained it at, or else the "
        "frame's own, up to 2,048.",
        "PIXELS",
        {"mask2former", "vip-deeplab", *_CLIP_NETWORKS},
        (32, 8192),
    )
    clip_length: int | None = _option(
        "How many frames a video model sees together.", "N", _CLIP_NETWORKS, (1, 256)
    )
    batch_size: int | None = _option(
        "How many images run at once. By default 4 on CUDA, and otherwise 1.",
        "N",
        _NETWORKS - {"vip-deeplab"},
        (1, 256),
    )
    points: int | None = _option(
        "ZS-SAM2 prompts a grid of N by N points. By default 32.", "N", {"sam2"}, (1, 128)
    )
    seed: int | None = _option("The seed of the Random baseline.", "N", {None}, (0, 2**31 - 1))

    @property
    def weights_source(self) -> str | None:
        return self.weights or MODELS[self.model].published_weights

    def require_fit(self, track: str) -> None:
        model = model_named(self.model)
        if model.track != track:
            raise RoadboardError(f"{model.title} is for the {model.track} track, and this split is {track}.")
        for name, option in RUN_OPTIONS.items():
            if (value := getattr(self, name)) is None:
                continue
            if model.network not in option.networks:
                raise RoadboardError(f"{model.title} takes no {name.replace('_', ' ')}.")
            if option.range and not option.range[0] <= value <= option.range[1]:
                raise RoadboardError(
                    "The {} must be from {} to {:,}.".format(name.replace("_", " "), *option.range)
                )
        if model.has_checkpoint and not self.weights_source:
            raise RoadboardError(
                f"{model.title} needs a folder of weights. Make it from its authors' checkpoint with "
                f"`roadboard models convert {model.name}`, or train it with "
                f"`roadboard models train {model.trained_by}`."
            )
        if model.network and not self.weights_source:
            raise RoadboardError(
                f"{model.title} has no published weights that Roadboard can load. Make them with "
                f"`roadboard models train {model.trained_by}`, and give their folder as the weights."
            )


RUN_OPTIONS: dict[str, RunOption] = {
    each.name: each.metadata["option"] for each in fields(RunSettings) if each.metadata
}


@dataclass(frozen=True)
class WeightsUsed:
    name: str
    sha256: str
    """Of model.safetensors, or of its shards joined in order."""


@dataclass(frozen=True)
class Provenance:
    """What made a baseline."""

    model: str
    weights: list[WeightsUsed]
    configuration: dict[str, str]
    """In words: its settings, its training, the device and the libraries."""

    @classmethod
    def from_json(cls, values: dict[str, Any] | None) -> "Provenance | None":
        if values is None:
            return None
        return cls(
            values["model"], [WeightsUsed(**each) for each in values["weights"]], values["configuration"]
        )


@dataclass(frozen=True)
class FinishedRun:
    method: str
    provenance: Provenance
    uses_video: bool
    uses_outlier_exposure: bool
