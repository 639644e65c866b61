"""The child process that runs a model for a job. It is given the images, and never the labels."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import Images
from roadboard.errors import RoadboardError
from roadboard.model_catalog import RunSettings
from roadboard_models.devices import Device
from roadboard_models.inference import run_model
from roadboard_models.registry import ModelContext
from roadboard_worker.process.child import ProgressPrinter, serve


def _run(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    try:
        run = run_model(
            RunSettings(**request["settings"]),
            Images(Path(request["images"])),
            [Frame(*row) for row in request["frames"]],
            Path(request["out"]),
            ModelContext(Device.named(None), Path(request["weights_folder"])),
            request["method"],
            ProgressPrinter(),
            request["room"],
            request["stills"],
        )
    except RoadboardError as error:
        return {"refusal": str(error)}
    return asdict(run)


if __name__ == "__main__":
    serve(_run)
