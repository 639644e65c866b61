"""The child process that draws a gallery."""

import zipfile
from dataclasses import asdict
from pathlib import Path

import roadboard
from roadboard.util.parallel import Progress
from roadboard_worker.jobs.messages import PICTURES_FILE, Drawn, DrawRequest
from roadboard_worker.process.child import serve


def handle(request: DrawRequest, folder: Path, progress: Progress) -> Drawn:
    gallery = roadboard.illustrate(
        request.truth,
        request.submission,
        request.details,
        resize=request.resize,
        jobs=request.threads,
        progress=progress,
    )
    with zipfile.ZipFile(folder / PICTURES_FILE, "w") as archive:
        for name, image in gallery.images.items():
            archive.writestr(name, image)
    return Drawn(list(map(asdict, gallery.exhibits)))


if __name__ == "__main__":
    serve(handle)
