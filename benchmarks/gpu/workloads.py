"""Generated images of the real data sets' sizes and formats."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import Calibration, FoundImage, Images, Pixels, record_images
from roadboard.dataset.truth import writing_truth
from roadboard.util.parallel import no_progress

_SEQUENCE_LENGTH = 30
_HEADINGS = {"FRONT": 0, "FRONT_LEFT": 45, "FRONT_RIGHT": -45, "SIDE_LEFT": 90, "SIDE_RIGHT": -90}


class Kind(NamedTuple):
    sizes: dict[str, tuple[int, int]]
    """By camera."""
    is_png: bool = False

    def shrunk(self, factor: int) -> "Kind":
        return self._replace(sizes={name: (h // factor, w // factor) for name, (h, w) in self.sizes.items()})


LOST_AND_FOUND = Kind({"": (1024, 2048)}, is_png=True)
ASRO = Kind({"": (2710, 3384)})
WAYMO = Kind({name: (886 if "SIDE" in name else 1280, 1920) for name in _HEADINGS})


def waves(size: tuple[int, int], seed: int = 0) -> NDArray[np.float32]:
    """Smooth, with a little noise, as both photographs and score maps are."""
    generator, (height, width) = np.random.default_rng(seed), size
    coarse = generator.standard_normal((height // 64 + 2, width // 64 + 2), np.float32)
    smooth: NDArray[np.float32] = ndimage.zoom(coarse, 8, order=3).repeat(8, 0).repeat(8, 1)[:height, :width]
    return np.asarray(ndimage.uniform_filter(smooth, 8) + 0.05 * generator.standard_normal(size, np.float32))


def regions(size: tuple[int, int], classes: int) -> NDArray[np.uint8]:
    """A label image, with about a hundred blocks."""
    blocks = np.random.default_rng(0).integers(classes, size=(8, 12), dtype=np.uint8)
    return blocks.repeat(size[0] // 8 + 1, 0).repeat(size[1] // 12 + 1, 1)[: size[0], : size[1]].copy()


def image_file(size: tuple[int, int], is_png: bool) -> bytes:
    pixels = np.stack([(128 + 40 * waves(size, seed)).clip(0, 255).astype(np.uint8) for seed in range(3)], 2)
    return bytes(
        imagecodecs.png_encode(pixels, level=1) if is_png else imagecodecs.jpeg8_encode(pixels, level=92)
    )


class RepeatedImages(Images):
    """A split of any length. Each frame reads and decodes its camera's one file."""

    def __init__(self, kind: Kind, folder: Path) -> None:
        self._originals = {
            camera: Frame("drive", f"0,{camera}", *size) for camera, size in kind.sizes.items()
        }
        with writing_truth(folder) as writer:
            for frame in self._originals.values():
                writer.add(frame, b"")
            truth = writer.finish("panoptic" if len(kind.sizes) > 1 else "obstacle")
        files = {size: image_file(size, kind.is_png) for size in set(kind.sizes.values())}
        found = (
            FoundImage(frame.key, files[frame.height, frame.width], _calibration(camera, frame))
            for camera, frame in self._originals.items()
        )
        record_images(truth, found, 1, no_progress, can_skip=False)
        super().__init__(folder)

    def first(self, moments: int) -> list[Frame]:
        """The frames of all cameras at that many moments."""

        def every() -> Iterator[Frame]:
            for moment in count():
                for camera, frame in self._originals.items():
                    yield frame._replace(
                        sequence=f"drive{moment // _SEQUENCE_LENGTH}", name=f"{moment},{camera}"
                    )

        return list(islice(every(), moments * len(self._originals)))

    def pixels(self, frame: Frame) -> Pixels:
        return super().pixels(self._originals[frame.name.partition(",")[2]])

    def calibration(self, frame: Frame) -> Calibration | None:
        return super().calibration(self._originals[frame.name.partition(",")[2]])


def write_clip(folder: Path, kind: Kind, length: int = 5) -> Path:
    """A training set with Cityscapes' number of classes."""
    [size] = kind.sizes.values()
    for name, data in (
        ("images", image_file(size, True)),
        ("labels", imagecodecs.png_encode(regions(size, 19))),
    ):
        (folder / name).mkdir(parents=True)
        for number in range(length):
            (folder / name / f"{number}.png").write_bytes(data)
    return folder


def _calibration(camera: str, frame: Frame) -> dict[str, Any]:
    angle, focal = np.radians(_HEADINGS.get(camera, 0)), 1.07 * frame.width
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return {
        "intrinsic": [focal, focal, frame.width / 2, frame.height / 2, 0, 0, 0, 0, 0],
        "extrinsic": [cos, -sin, 0, 1.5, sin, cos, 0, 0, 0, 0, 1, 2, 0, 0, 0, 1],
    }
