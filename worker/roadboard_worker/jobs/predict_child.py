"""The child process that runs a model for a job. It is given the images, and never the labels."""

from pathlib import Path

from roadboard.dataset.images import Images
from roadboard.errors import RoadboardError
from roadboard.model_catalog import FinishedRun
from roadboard.util.parallel import Progress
from roadboard_models.devices import Device
from roadboard_models.inference import run_model
from roadboard_models.registry import ModelContext
from roadboard_worker.jobs.messages import PredictRequest, Refused
from roadboard_worker.process.child import serve


def handle(request: PredictRequest, folder: Path, progress: Progress) -> FinishedRun | Refused:
    try:
        return run_model(
            request.settings,
            Images(request.images),
            request.frames,
            request.out,
            ModelContext(Device.named(None), request.weights_folder),
            request.method,
            progress,
            request.room,
            request.stills,
        )
    except RoadboardError as error:
        return Refused(str(error))


if __name__ == "__main__":
    serve(handle)
