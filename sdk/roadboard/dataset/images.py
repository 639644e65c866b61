"""A split's camera images, for models and pictures. They lie beside its truth, and hold no labels."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame, FrameKey, natural_order
from roadboard.dataset.truth import Truth
from roadboard.errors import InvalidLabels, Problem
from roadboard.formats import png
from roadboard.util.parallel import Progress, parallel_for_each
from roadboard.util.paths import scratch_for
from roadboard.util.problems import Problems, printable

FORMAT_VERSION = 1
IMAGE_INDEX = "images.json"
IMAGE_FILES = "images.bin"
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
NO_IMAGE = "Frames without an image"

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_UNREADABLE = "Images that are no whole PNG, JPEG or WebP file"

Pixels = NDArray[np.uint8]
"""Height by width by red, green and blue."""
Calibration = Mapping[str, Any]
CameraImages = Callable[[Frame], Pixels | None]


class FoundImage(NamedTuple):
    """A frame's camera image: its (sequence, frame), and the bytes of its PNG, JPEG or WebP file."""

    key: FrameKey
    data: bytes
    calibration: Calibration | None = None


def decode_image(data: bytes) -> Pixels:
    try:
        pixels = np.atleast_3d(_decode(data))
    # imagecodecs can fail to read libpng's message about a damaged chunk.
    except (imagecodecs.PngError, imagecodecs.Jpeg8Error, imagecodecs.WebpError, UnicodeDecodeError):
        raise Problem(_UNREADABLE) from None
    colours = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., [0, 0, 0]]
    return np.ascontiguousarray(colours >> 8 if colours.itemsize == 2 else colours, np.uint8)


def _decode(data: bytes) -> NDArray[Any]:
    """Not with `imread`, which reports every fault, its caller's too, as an unreadable file."""
    if data.startswith(png.SIGNATURE):
        return imagecodecs.png_decode(data)
    if data.startswith(b"RIFF") and data.startswith(b"WEBP", 8):
        return imagecodecs.webp_decode(data, index=0)
    # libjpeg paints the rest of a file that ends inside its last scan grey, and says nothing.
    if data.startswith(_JPEG_START) and data.rfind(_JPEG_END) > data.rfind(_JPEG_SCAN):
        return imagecodecs.jpeg8_decode(data)
    raise Problem(_UNREADABLE)


class Images:
    """As written by `roadboard import --images`. Any thread may read them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            index = json.loads((path / IMAGE_INDEX).read_bytes())
            if (version := index["format_version"]) > FORMAT_VERSION:
                raise InvalidLabels(f"{path} has images of version {version}, which needs a newer Roadboard.")
            self.track: str = index["track"]
            self.hash: str = index["hash"]
            self._calibrations: list[Calibration] = index["calibrations"]
            self._rows: dict[Frame, list[Any]] = {Frame(*row[:4]): row[4:] for row in index["frames"]}
            is_whole = self.hash == _content_hash(self.track, index["frames"], self._calibrations)
        except (FileNotFoundError, NotADirectoryError):
            raise InvalidLabels(f"{path} has no images. Run `roadboard import` with --images.") from None
        except (ValueError, LookupError, TypeError):
            is_whole = False
        if not is_whole:
            raise self._damaged()

    @classmethod
    def beside(cls, truth_folder: Path) -> "Images | None":
        return cls(truth_folder) if (truth_folder / IMAGE_INDEX).exists() else None

    @property
    def frames(self) -> list[Frame]:
        return list(self._rows)

    def __contains__(self, frame: Frame) -> bool:
        return frame in self._rows

    def pixels(self, frame: Frame) -> Pixels:
        return decode_image(self._read(frame))

    def calibration(self, frame: Frame) -> Calibration | None:
        number = self._rows[frame][3]
        return None if number is None else self._calibrations[number]

    def require_all(self, frames: Iterable[Frame]) -> None:
        if lacking := [frame for frame in frames if frame not in self._rows]:
            raise InvalidLabels(
                f"The images lack {len(lacking):,} of the split's frames, such as "
                f"{printable(str(lacking[0]))}. Run `roadboard import` again with --images."
            )

    def verify(self) -> None:
        for frame in self._rows:
            self._read(frame)

    def _read(self, frame: Frame) -> bytes:
        try:
            offset, size, digest, _ = self._rows[frame]
            with (self.path / IMAGE_FILES).open("rb") as file:
                is_inside = 0 <= offset <= offset + size <= file.seek(0, 2)
                file.seek(offset if is_inside else 0)
                data = file.read(size if is_inside else 0)
        except (FileNotFoundError, ValueError, TypeError):
            raise self._damaged() from None
        if hashlib.sha256(data).hexdigest() != digest:
            raise self._damaged()
        return data

    def _damaged(self) -> InvalidLabels:
        return InvalidLabels(f"The images in {self.path} are damaged. Import them again.")


def camera_images(truth: Truth) -> CameraImages:
    """Returns a function that gives a frame's camera image as an RGB array, or None if it has none.

    A site draws each gallery with and without them, so a track need not mind who may see them.

    Example:
        >>> image = camera_images(truth)(truth.frames[0])
    """
    images = Images.beside(truth.path)
    return lambda frame: images.pixels(frame) if images and frame in images else None


def forget_images(folder: Path) -> None:
    for name in (IMAGE_INDEX, IMAGE_FILES):
        (folder / name).unlink(missing_ok=True)


def require_image_of(frame: Frame, data: bytes) -> None:
    height, width, _ = decode_image(data).shape
    if (height, width) != (frame.height, frame.width):
        sizes = f"{width}x{height} instead of {frame.width}x{frame.height}"
        raise Problem("Images of another size than their label", sizes)


def record_images(
    truth: Truth, found: Iterator[FoundImage], jobs: int, progress: Progress, *, can_skip: bool
) -> None:
    """The files are kept byte for byte. Each is decoded once, so that none fails hours into a run."""
    wanted, problems = {frame.key: frame for frame in truth.frames}, Problems()
    unseen, lock = set(wanted), threading.Lock()
    stored: dict[FrameKey, tuple[list[Any], Calibration | None]] = {}

    def new_images() -> Iterator[FoundImage]:
        for image in found:
            if image.key in unseen:
                unseen.remove(image.key)
                progress(1 - len(unseen) / len(wanted))
                yield image
            elif image.key in wanted:
                problems.add("Frames with two images", ",".join(image.key))

    def add(image: FoundImage) -> None:
        frame = wanted[image.key]
        try:
            require_image_of(frame, image.data)
        except Problem as problem:
            return problems.add(problem.kind, str(frame), problem.detail)
        digest = hashlib.sha256(image.data).hexdigest()
        with lock:
            stored[frame.key] = [*frame, file.tell(), len(image.data), digest], image.calibration
            file.write(image.data)
        return None

    with _replacing(truth.path) as (file, index_path):
        parallel_for_each(new_images(), lambda: add, jobs)
        for key in unseen:
            problems.add(NO_IMAGE, ",".join(key))
        if problems:
            advice = " (--skip-damaged leaves out frames whose image is missing or damaged)"
            would_help = can_skip and len(stored) < len(wanted)
            title = f"The labels are imported, but not the images{advice * would_help}:"
            raise InvalidLabels("\n- ".join([title, *problems.lines()]))
        index_path.write_text(json.dumps(_index(truth.track, stored)), "utf-8")


@contextmanager
def _replacing(out: Path) -> Iterator[tuple[BinaryIO, Path]]:
    with scratch_for(out) as scratch:
        with Path(scratch, IMAGE_FILES).open("wb") as file:
            yield file, Path(scratch, IMAGE_INDEX)
        for name in (IMAGE_FILES, IMAGE_INDEX):
            Path(scratch, name).replace(out / name)


def _index(track: str, stored: Mapping[FrameKey, tuple[list[Any], Calibration | None]]) -> dict[str, Any]:
    numbers: dict[str, int] = {}
    rows = [
        [*row, calibration and numbers.setdefault(json.dumps(calibration), len(numbers))]
        for row, calibration in map(stored.__getitem__, sorted(stored, key=natural_order))
    ]
    calibrations = list(map(json.loads, numbers))
    return {
        "format_version": FORMAT_VERSION,
        "track": track,
        "hash": _content_hash(track, rows, calibrations),
        "calibrations": calibrations,
        "frames": rows,
    }


def _content_hash(track: str, rows: list[list[Any]], calibrations: list[Calibration]) -> str:
    """Not the files' order, which threads decide."""
    content = [track, [[*row[:4], *row[6:]] for row in rows], calibrations]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
