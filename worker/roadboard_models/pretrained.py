"""Loads weights in transformers' own format."""

from collections.abc import Mapping
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from roadboard.errors import RoadboardError
from roadboard.util.problems import printable
from roadboard_models.weights import Weights

# What its loading reports say is checked here instead.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def config_of(kind: Any, values: Mapping[str, Any]) -> Any:
    """From the architecture's own keys alone: others can make transformers fetch and run code."""
    return kind.from_dict(_known(values, kind().to_dict()))


def load_pretrained(kind: Any, weights: Weights, may_lack: str | None = None, **changes: Any) -> Any:
    """transformers fills missing weights with random ones, which would then pass for a baseline's."""
    wanted = kind.config_class.model_type
    if weights.card or weights.kind.removesuffix("_video") != wanted:
        raise RoadboardError(f"{weights.name} holds {weights.kind} weights, and this needs {wanted} weights.")
    try:
        network, report = kind.from_pretrained(
            weights.folder,
            config=config_of(kind.config_class, weights.config | changes),
            dtype=torch.float32,
            use_safetensors=True,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    except SafetensorError as error:
        raise weights.damaged() from error
    # These come from a bad config.json, but also from too little memory or a changed library.
    except (RuntimeError, ValueError, TypeError, OSError) as error:
        reason = printable(f"{type(error).__name__}: {error}".replace(str(weights.folder), weights.name), 300)
        raise RoadboardError(
            f"transformers {transformers.__version__} failed to load {weights.name}. {reason}"
        ) from error
    if report["mismatched_keys"]:
        raise weights.damaged()
    if lacking := sorted(name for name in report["missing_keys"] if not (may_lack and may_lack in name)):
        raise RoadboardError(f"{weights.name} lacks {len(lacking):,} of its tensors, such as {lacking[0]}.")
    network.config.name_or_path = ""  # It would end up in weights that are shared.
    return network


def _known(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    known = {
        key: _known(value, defaults[key]) if key.endswith("_config") else value
        for key, value in values.items()
        if key in defaults and not key.startswith("_") and (value or not key.endswith("_config"))
    }
    return known | {"model_type": defaults["model_type"]}
