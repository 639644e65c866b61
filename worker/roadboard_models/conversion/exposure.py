"""Tells whether a published checkpoint has had its method's outlier exposure, which no tensor shows."""

import re
from pathlib import Path
from typing import NamedTuple

from roadboard.errors import RoadboardError
from roadboard.model_catalog import EXPOSURES
from roadboard_models.conversion.reading import Published

_LONGEST_EXPOSURE = 10_000
"""EAM's and Mask2Anomaly's take at most 5,000 steps, and the trainings before them 90,000 or more."""
_RBA_HEADS = 8
"""The tensors that RbA's exposures train. With Mapillary, they are as long as the training before them."""
_RBA_FOLDER = re.compile(r"swin_[bl]_1dl(_rba_ood\w*)?")
_MODEL_ZOO_FILE = re.compile(r"model_final_[0-9a-f]{6}\.pkl")
_EAM_STEPS, _SWIN_L = 2000, 192


class Exposure(NamedTuple):
    is_exposed: bool
    evidence: str
    """In words."""


def published_name(file: Path) -> str:
    """All of RbA's files have one name, and only their folders tell them apart."""
    folder = file.absolute().parent.name
    return f"{folder}/{file.name}" if _RBA_FOLDER.fullmatch(folder) else file.name


def exposure_of(kind: str, published: Published, file: Path) -> Exposure:
    if kind not in EXPOSURES:
        _require_unlike_eam(published, file)
        return Exposure(False, "Mask2Former's authors use none")
    if kind == "rba":
        if published.trained_tensors == _RBA_HEADS:
            return Exposure(True, "its last stage trained only the heads")
        if folder := _RBA_FOLDER.match(published_name(file)):
            return Exposure(bool(folder[1]), "its authors' name for it")
    if _MODEL_ZOO_FILE.fullmatch(file.name):
        return Exposure(False, "it has the name of a file in Mask2Former's model zoo")
    is_short = (published.steps or 0) <= _LONGEST_EXPOSURE
    if published.steps and (is_short or kind != "rba" or published.trained_tensors):
        return Exposure(is_short, "the length of its last stage")
    return Exposure(True, "none in the file, so it is assumed")


def _require_unlike_eam(published: Published, file: Path) -> None:
    """EAM's network is a stock Mask2Former, so its exposure would go unrecorded."""
    stem = published.tensors.get("backbone.patch_embed.proj.weight")
    if published.steps == _EAM_STEPS and stem is not None and len(stem) == _SWIN_L:
        raise RoadboardError(
            f"{file} is a Swin-L whose last stage took {_EAM_STEPS:,} steps, as EAM's outlier exposure does. "
            "Convert it as eam, or give --no-exposure if it has had none."
        )
