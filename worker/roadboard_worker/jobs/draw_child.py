"""The child process that draws a gallery."""

import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import roadboard
from roadboard_worker.process.child import ProgressPrinter, serve

PICTURES = "pictures.zip"


def draw_gallery(request: dict[str, Any], folder: Path) -> list[dict[str, Any]]:
    gallery = roadboard.illustrate(
        request["truth"],
        request["submission"],
        request["details"],
        jobs=request["threads"],
        progress=ProgressPrinter(),
    )
    with zipfile.ZipFile(folder / PICTURES, "w") as archive:
        for name, image in gallery.images.items():
            archive.writestr(name, image)
    return list(map(asdict, gallery.exhibits))


if __name__ == "__main__":
    serve(draw_gallery)
