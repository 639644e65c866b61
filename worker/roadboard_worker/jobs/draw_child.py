"""The child process that draws a gallery."""

import zipfile
from dataclasses import asdict
from pathlib import Path

import roadboard
from roadboard.dataset.images import IMAGE_FILES, IMAGE_INDEX, Images
from roadboard.dataset.truth import MANIFEST, RECORDS
from roadboard.report.page_pictures import for_pages
from roadboard.tracks.diagnostics import Gallery
from roadboard.util.parallel import Progress, stage
from roadboard_worker.jobs.messages import PICTURES_FILE, Drawn, DrawRequest
from roadboard_worker.process.child import serve


def handle(request: DrawRequest, folder: Path, progress: Progress) -> Drawn:
    def illustrate(truth: Path, progress: Progress) -> Gallery:
        return roadboard.illustrate(
            request.open_truth(truth),
            request.submission,
            request.details,
            resize=request.resize,
            jobs=request.threads,
            progress=progress,
        )

    # A track finds the images beside the ground truth, and none lie beside `request.truth`.
    if request.images:
        over = illustrate(
            _with_images(request.truth, request.images, folder / "truth"), stage(progress, 0, 0.5)
        )
        plain = (
            over.without_images()
            if over.without_images
            else illustrate(request.truth, stage(progress, 0.5, 1))
        )
        galleries = {"": plain, Images(request.images).hash: over}
    else:
        galleries = {"": illustrate(request.truth, progress)}
    sections = {}
    with zipfile.ZipFile(folder / PICTURES_FILE, "w") as archive:
        for images_hash, drawn in galleries.items():
            gallery = for_pages(drawn)
            sections[images_hash] = list(map(asdict, gallery.exhibits))
            for name, image in gallery.images.items():
                archive.writestr(f"{images_hash}/{name}" if images_hash else name, image)
    return Drawn(sections)


def _with_images(truth: Path, images: Path, out: Path) -> Path:
    out.mkdir()
    for path in (truth / MANIFEST, truth / RECORDS, images / IMAGE_INDEX, images / IMAGE_FILES):
        (out / path.name).symlink_to(path.absolute())
    return out


if __name__ == "__main__":
    serve(handle)
