"""Scores as colours, and the scale that says which is which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.images import Pixels
from roadboard.tracks.drawing import layout
from roadboard.tracks.drawing.painting import BLACK, WHITE, paint, rgb
from roadboard.tracks.obstacle.thresholds import Threshold

# Lightness rises all the way, so the order survives colour blindness and a grey print. It jumps at the
# threshold, which has the same colour in every frame.
_CLEAR = ("#05051a", "#2c105c", "#641a80", "#a82f7c")
_FLAGGED = ("#f7793d", "#fbc13a", "#fdfdb8")
_CLEAR_LEVELS, _FLAGGED_LEVELS = 96, 48
_OPACITY = 200
_BAR_HEIGHT = 22


def _ramp(stops: Sequence[str], count: int) -> NDArray[np.uint8]:
    channels = np.array([[*rgb(stop), _OPACITY] for stop in stops]).T
    places = np.linspace(0, len(stops) - 1, count)
    return np.stack([np.interp(places, range(len(stops)), each) for each in channels], 1).astype(np.uint8)


_COLOURS = np.concatenate([_ramp(_CLEAR, _CLEAR_LEVELS), _ramp(_FLAGGED, _FLAGGED_LEVELS)])


def heat_map(
    scores: NDArray[Any], is_labelled: NDArray[np.bool_], threshold: Threshold, photo: Pixels | None
) -> tuple[Pixels, Pixels]:
    """With its scale, which spans the labelled pixels' scores and is linear on each side of the threshold."""
    counted = scores[is_labelled] if is_labelled.any() else scores
    ends = np.array([counted.min(), counted.max(), threshold.score], np.result_type(scores, np.float64))
    low, middle, high = ends.min(), ends[2], ends.max()
    is_flagged = scores >= np.array([threshold.lowest_flagged(scores.dtype)])
    levels = _levels(scores, low, middle, _CLEAR_LEVELS)
    levels[is_flagged] = len(_COLOURS) - 1 - _levels(-scores[is_flagged], -high, -middle, _FLAGGED_LEVELS)
    texts = _distinct([low, middle, high])
    return paint(levels, _COLOURS, photo, grey=True), _scale(scores.shape[1], texts)


def _levels(scores: NDArray[Any], low: Any, high: Any, count: int) -> NDArray[np.uint8]:
    # In halves, since the span of two finite numbers need not be finite.
    shares = scores.astype(low.dtype).clip(low, high) / 2 - low / 2
    shares /= (high / 2 - low / 2) or 1
    return np.asarray(shares * (count - 1) + 0.5, np.uint8)


def _distinct(numbers: list[Any]) -> list[str]:
    """With as few digits as tell them apart, but at least three."""
    for digits in range(3, 18):
        texts = [f"{float(number):.{digits}g}" for number in numbers]
        if len(set(texts)) == len(set(map(float, numbers))):
            break
    return texts


def _scale(width: int, texts: list[str]) -> Pixels:
    low, high = (layout.words(f" {text} " * (text != texts[1])) for text in texts[::2])
    threshold = layout.words(f"threshold {texts[1]}")
    length = max(width - low.shape[1] - high.shape[1], 128)
    bar = _COLOURS[np.arange(length) * len(_COLOURS) // length, :3][None].repeat(_BAR_HEIGHT, axis=0)
    scale = layout.blank(2 * layout.TEXT_HEIGHT, low.shape[1] + length + high.shape[1])
    at = low.shape[1] + length * _CLEAR_LEVELS // len(_COLOURS)
    layout.paste(scale, low, 0, 0)
    layout.paste(scale, bar, 5, low.shape[1])
    layout.paste(scale, high, 0, low.shape[1] + length)
    layout.paste(scale, threshold, layout.TEXT_HEIGHT, at - threshold.shape[1] // 2)
    layout.paste(scale, layout.blank(layout.TEXT_HEIGHT, 7, WHITE), 0, at - 3)
    layout.paste(scale, layout.blank(layout.TEXT_HEIGHT, 3, BLACK), 0, at - 1)
    return scale
