"""The child process that runs a model for a job. It is given the images, and never the labels."""

from pathlib import Path

from roadboard.dataset.images import Images
from roadboard.errors import RoadboardError
from roadboard.model_catalog import FinishedRun
from roadboard.util.parallel import Progress
from roadboard_models.devices import Device
from roadboard_models.inference import Resuming, run_model
from roadboard_models.registry import ModelContext
from roadboard_worker.jobs.messages import DeviceFound, DeviceRequest, PredictRequest, Refused
from roadboard_worker.process.child import serve


def handle(request: DeviceRequest, folder: Path, progress: Progress) -> DeviceFound | FinishedRun | Refused:
    try:
        device = Device.named(request.device)
        if not isinstance(request, PredictRequest):
            return DeviceFound(str(device))
        return run_model(
            request.settings,
            Images(request.images),
            request.frames,
            request.out,
            ModelContext(device, request.weights_folder),
            request.method,
            progress,
            request.room,
            request.stills,
            Resuming(in_place=True),
        )
    except RoadboardError as error:
        return Refused(str(error))


if __name__ == "__main__":
    serve(handle)
