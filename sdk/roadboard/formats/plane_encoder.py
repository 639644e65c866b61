"""Chooses how to store an image as byte planes, by trying each way on a few of its rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.formats.buffers import Allocate
from roadboard.formats.palettes import MOST_ENTRIES, find_palette
from roadboard.formats.planes import Prediction, assemble, plane_sections

_BANDS = np.array([0.25, 0.55, 0.85])
"""Where the sample's bands begin, as fractions of the height."""
_BAND_ROWS = 8
"""An enlarged map's rows differ by their place between the original's, and repeat much of each other."""

# Bit packing is several times as fast as Zstandard both ways, and is used as far as both of these allow.
_OVER_SMALLEST = 1.3
_OF_PLAIN = 0.88
"""Of the size under Zstandard with the row above as the prediction. Deflate can be a little smaller."""


class _Trial(NamedTuple):
    prediction: Prediction
    packed: NDArray[np.int64]
    compressed: NDArray[np.int64]
    """The bytes of each plane, either way."""

    @property
    def smallest(self) -> int:
        return int(np.minimum(self.packed, self.compressed).sum())

    def planes_to_pack(self, allowed: float) -> NDArray[np.bool_]:
        """Those that cost the least, and any that cost nothing."""
        costs = self.packed - self.compressed
        order = np.argsort(costs)
        is_packed = costs < 0
        is_packed[order] |= self.smallest + costs[order].clip(0).cumsum() < allowed
        return is_packed


def encode(image: NDArray[Any], allocate: Allocate) -> bytes:
    """For a C-contiguous image."""
    image, palette = _read_only(image), b""
    rows = _sample_rows(len(image))
    shift = _shift(image, rows)
    most = MOST_ENTRIES if 8 * image.itemsize - shift > 16 else 256
    if image.itemsize > 1 and (found := find_palette(image, rows, most, allocate)):
        palette, image, shift = found[0].tobytes(), _read_only(found[1]), 0
    prediction, is_packed = _choose(image, rows, shift, allocate)
    planes = plane_sections(image, np.arange(len(image)), prediction, is_packed, allocate)
    return assemble(palette, planes, prediction)


def _sample_rows(height: int) -> NDArray[np.int64]:
    return np.unique(((_BANDS * height).astype(np.int64)[:, None] + np.arange(_BAND_ROWS)) % height)


def _read_only(image: NDArray[Any]) -> NDArray[Any]:
    """Numba would compile again for an image that can be written to, or that is not aligned."""
    view: NDArray[Any] = np.require(image, requirements="A").view()
    view.flags.writeable = False
    return view


def _shift(image: NDArray[Any], rows: NDArray[np.int64]) -> int:
    used = int(np.bitwise_or.reduce(image[rows], axis=None))
    if not used & 1:
        used = int(np.bitwise_or.reduce(image, axis=None))
    return max((used & -used).bit_length() - 1, 0)


def _choose(
    image: NDArray[Any], rows: NDArray[np.int64], shift: int, allocate: Allocate
) -> tuple[Prediction, NDArray[np.bool_]]:
    def sizes(prediction: Prediction, are_packed: bool) -> NDArray[np.int64]:
        planes = plane_sections(image, rows, prediction, np.full(image.itemsize, are_packed), allocate)
        return np.array([len(lengths) + len(data) for lengths, data in planes])

    def best_of(*predictions: Prediction) -> _Trial:
        packed = {each: sizes(each, True) for each in predictions}
        best = min(packed, key=lambda each: packed[each].sum())
        return _Trial(best, packed[best], plain if best == from_above else sizes(best, False))

    from_above = Prediction(1, 0, shift)
    plain = sizes(from_above, False)
    # A horizontal prediction is slower to undo, since each pixel waits for the one before it.
    quick = best_of(*(Prediction(vertical, 0, shift) for vertical in (1, 2)))
    slow = best_of(*(Prediction(vertical, 1, shift) for vertical in (1, 2)))
    unpredicted = best_of(Prediction(0, 0, shift))  # For noise, and for islands among zeros.
    smallest = min(quick, slow, unpredicted, key=lambda trial: trial.smallest)
    allowed = min(_OVER_SMALLEST * smallest.smallest, _OF_PLAIN * plain.sum())
    chosen = quick if quick.packed.sum() < allowed else smallest
    return chosen.prediction, chosen.planes_to_pack(allowed)
