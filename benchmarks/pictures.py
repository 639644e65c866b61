"""Times `save_pictures` and a site's gallery on real frames: python -m benchmarks.pictures DATA

DATA holds road_obstacle21/{labels,images} and waymo/pvps_data_one_frame.tfrecord. The baseline is the least
that any script must do: decode each camera image, and save it as a PNG with Pillow's defaults.
"""

import io
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from scipy import ndimage

import roadboard
from benchmarks.measuring import machine
from roadboard.dataset.images import Images
from roadboard.dataset.truth import Truth
from roadboard.limits import readable_size
from roadboard.report.page_pictures import for_pages
from roadboard.tracks.panoptic.classes import CAMERA_RIG
from roadboard.tracks.stq.regions import Regions


def _obstacles(data: Path, folder: Path) -> tuple[Truth, Path]:
    source, rng = data / "road_obstacle21", np.random.default_rng(0)
    for name in ("labels", "maps"):
        (folder / name).mkdir()
    for image in sorted((source / "images").iterdir()):
        label = np.asarray(
            Image.open(shutil.copy(source / "labels" / f"{image.stem}.png", folder / "labels"))
        )
        noise = ndimage.zoom(rng.normal(size=np.floor_divide(label.shape, 40)), 40, order=1)
        np.save(folder / "maps" / image.stem, (3 * (label == 1) + noise).astype(np.float32))
    truth = roadboard.import_labels(
        "masks", folder / "labels", folder / "truth", images=source / "images", stills=True
    )
    return truth, folder / "maps"


def _panoptic(data: Path, folder: Path) -> tuple[Truth, Path]:
    record = data / "waymo" / "pvps_data_one_frame.tfrecord"
    truth = roadboard.import_labels("waymo", record, folder / "truth", images=record)
    info = roadboard.SubmissionInfo(method="Shifted")
    with truth.reader() as reader, roadboard.PanopticWriter(folder / "file", info) as writer:
        for number, frame in enumerate(truth.frames):
            table, lengths, regions = Regions.from_bytes(reader.read(number))
            shifted = table[np.roll(regions.repeat(lengths).reshape(frame.height, frame.width), 5, axis=1)]
            timestamp, camera = int(frame.name.partition(",")[0]), CAMERA_RIG.of_frame(frame)
            writer.add(frame.sequence, timestamp, camera, shifted[..., 0], shifted[..., 1] & 0xFFFF)
    return truth, folder / "file"


def picture_times(data: Path) -> dict[str, tuple[float, float]]:
    """By track: CPU seconds a frame for what `--all` adds, and for the baseline."""
    times = {}
    for name, make in (("obstacle", _obstacles), ("panoptic", _panoptic)):
        with TemporaryDirectory() as folder:
            truth, submission = make(data, Path(folder))
            result, out = roadboard.score(truth, submission), Path(folder, "pictures")
            roadboard.save_pictures(truth, submission, result, out)  # Compiles.
            result.details["worst_frames"].clear()
            result.details.get("camera_switches", {}).get("largest", []).clear()
            start = time.process_time()
            roadboard.save_pictures(truth, submission, result, out, all_frames=True, jobs=1)
            middle, images = time.process_time(), Images(truth.path)
            for frame in truth.frames:
                Image.fromarray(images.pixels(frame)).save(io.BytesIO(), "PNG")
            count = len(truth.frames)
            times[name] = (middle - start) / count, (time.process_time() - middle) / count
    return times


def gallery_costs(data: Path) -> dict[str, tuple[float, int, int, int]]:
    """By track: CPU seconds for both versions, and bytes over the images, without them, and as PNG."""
    costs = {}
    for name, make in (("obstacle", _obstacles), ("panoptic", _panoptic)):
        with TemporaryDirectory() as folder:
            truth, submission = make(data, Path(folder))
            details = roadboard.score(truth, submission).details
            roadboard.illustrate(truth, submission, details)  # Compiles.
            start = time.process_time()
            exact = roadboard.illustrate(truth, submission, details)
            assert exact.without_images
            galleries = for_pages(exact), for_pages(exact.without_images()), exact
            over, plain, png = (sum(map(len, each.images.values())) for each in galleries)
            costs[name] = time.process_time() - start, over, plain, png
    return costs


if __name__ == "__main__":
    print(machine())
    for track, (ours, baseline) in picture_times(Path(sys.argv[1])).items():
        print(f"{track}: {1000 * ours:.0f} ms a frame; saving the image alone takes {1000 * baseline:.0f} ms")
    for track, (seconds, *sizes) in gallery_costs(Path(sys.argv[1])).items():
        over, plain, png = map(readable_size, sizes)
        print(f"{track}: a gallery in {seconds:.1f} s; {over} over the images ({png} as PNG), {plain} plain")
