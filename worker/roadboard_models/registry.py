"""From a run's settings to its model."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from roadboard.model_catalog import MODELS, RunSettings
from roadboard_models.devices import Device
from roadboard_models.interface import LoadedModel
from roadboard_models.weights import Weights, locate

# By name, since transformers takes seconds to import and not every model needs it.
_MODULES = {
    None: "random_baseline",
    "mask2former": "mask2former.inference",
    "m2f-video": "mask2former.inference",
    "hm2f-video": "mask2former.inference",
    "dvis": "mask2former.dvis",
    "cc-sam2": "sam2.cc_sam2",
    "sam2": "sam2.zs_sam2",
    "vip-deeplab": "vip_deeplab.inference",
}


@dataclass(frozen=True)
class ModelContext:
    device: Device
    weights_folder: Path = Path()
    """What a relative folder of weights is under."""

    def weights(self, source: str | None) -> Weights:
        assert source is not None
        return locate(source, self.weights_folder)


def load_model(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    """Each of the modules has a `load` like this one."""
    module = import_module(f"{__package__}.{_MODULES[MODELS[settings.model].network]}")
    return module.load(settings, model_context)
