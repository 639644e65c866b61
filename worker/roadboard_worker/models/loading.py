"""From a run's settings to its model."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from roadboard.model_catalog import MODELS, RunSettings
from roadboard_worker.models.devices import Device
from roadboard_worker.models.interface import Loaded
from roadboard_worker.models.weights import Weights, locate

# By name, since transformers takes seconds to import and not every model needs it.
_MODULES = {
    None: "chance",
    "mask2former": "masks.predicting",
    "m2f-video": "masks.predicting",
    "hm2f-video": "masks.predicting",
    "dvis": "masks.dvis",
    "cc-sam2": "sam.class_conditioned",
    "sam2": "sam.zero_shot",
    "vip-deeplab": "vip.predicting",
}


@dataclass(frozen=True)
class Surroundings:
    device: Device
    weights_folder: Path = Path()
    """What a relative folder of weights is under."""

    def weights(self, source: str | None) -> Weights:
        assert source is not None
        return locate(source, self.weights_folder)


def load_model(settings: RunSettings, surroundings: Surroundings) -> Loaded:
    """Each of the modules has a `load` like this one."""
    module = import_module(f"{__package__}.{_MODULES[MODELS[settings.model].network]}")
    return module.load(settings, surroundings)
