"""`roadboard models list`."""

import json
from dataclasses import asdict

from roadboard.model_catalog import CHECKPOINTS, CLIP, MODELS, ReferenceModel
from roadboard_cli.admin.common import AsJson


def list_models(as_json: AsJson = False) -> None:
    """List the reference models, whether each has weights, and how far it has been verified."""
    if as_json:
        return print(json.dumps(list(map(asdict, MODELS.values())), indent=2))
    for model in MODELS.values():
        print(f"{model.name}: {model.title}, for the {model.track} track")
        print(f"  Weights:  {_weights(model)}\n  Verified: {model.verified}")
    return print("None has been run on CUDA, or trained at its paper's size.")


def _weights(model: ReferenceModel) -> str:
    if model.published_weights:
        return f"published, as {model.published_weights}" + f" and {CLIP}" * (model.network == "sam2")
    if checkpoint := CHECKPOINTS.get(model.trained_by or ""):
        return (
            f"published at {checkpoint.address}, for `roadboard models convert {model.name}`; "
            f"or `roadboard models train {model.trained_by}` makes them"
        )
    return f"none; `roadboard models train {model.trained_by}` makes them" if model.network else "needs none"
