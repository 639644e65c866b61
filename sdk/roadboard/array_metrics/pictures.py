"""Draws one frame from arrays, as `roadboard score --pictures` draws it from files."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.array_metrics.batches import images_of, last_of_runs, values_at
from roadboard.array_metrics.obstacle_labels import ArrayLabelReader
from roadboard.array_metrics.overlap_table import TableReader
from roadboard.array_metrics.panoptic import PanopticMetric
from roadboard.dataset.images import Pixels
from roadboard.errors import InvalidArrays, Problem
from roadboard.tracks.drawing.album import encode_png
from roadboard.tracks.drawing.views import Box, View
from roadboard.tracks.obstacle import frame_picture as obstacle_picture
from roadboard.tracks.obstacle.bilinear import at_size
from roadboard.tracks.obstacle.import_settings import checked_min_sizes
from roadboard.tracks.obstacle.layouts import LAYOUTS
from roadboard.tracks.obstacle.min_sizes import MinSizes
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.thresholds import Threshold
from roadboard.tracks.stq import frame_picture as panoptic_picture
from roadboard.tracks.stq.segments import NO_TRACK
from roadboard.util.arrays import as_array

_Path = str | PathLike[str]
_CHANNELS = 1, 3, 4


def draw_obstacles(
    scores: Any,
    labels: Any,
    image: Any = None,
    *,
    threshold: float,
    is_fixed: bool = False,
    min_sizes: Iterable[int] = MinSizes(),
    resize: bool = False,
    values: str | Mapping[str, int | Iterable[int]] | None = None,
    out: _Path | None = None,
) -> Pixels:
    """Draws a frame's ground truth, scores and errors side by side, with a close-up of each fault.

    Args:
        scores: One frame's scores, as an array or a tensor.
        labels: Its ground truth.
        image: Its camera image, with the three colours first or last. It may be normalized.
        threshold: Scores from here up count as obstacles. A result has it in `details["threshold"]`.
        is_fixed: The threshold was given to the metric or at import, so only scores above it count.
        min_sizes: As for `ObstacleMetric`.
        resize: As for `ObstacleMetric`. The image may then have another size too.
        values: As for `ObstacleMetric`.
        out: A PNG file to write.

    Returns:
        The picture, as height by width by red, green and blue in uint8.

    Raises:
        InvalidArrays: The message names the mistake.

    Example:
        >>> roadboard.draw_obstacles(scores, labels, image, threshold=0.5, out="frame.png")
    """
    number = as_array(threshold, "threshold")
    if number.size != 1 or number.dtype.kind not in "fiu" or not math.isfinite(number.item()):
        raise InvalidArrays('`threshold` must be a finite number, such as `result.details["threshold"]`.')
    own, mask = _one_frame(scores, "scores"), _one_frame(labels, "labels")
    if own.shape != mask.shape and not resize:
        raise InvalidArrays(
            f"`scores` has the shape {own.shape}, and `labels` {mask.shape}. "
            "If the scores cover the whole frame at another size, pass `resize=True`."
        )
    layout = replace(LAYOUTS["masks"], min_sizes=checked_min_sizes(min_sizes))
    reader = ArrayLabelReader(layout, values)
    record = reader.read(mask, own)
    try:
        score_map = ScoreMap.from_array(own)
    except Problem as problem:
        raise InvalidArrays(f"`scores` cannot be drawn. {problem}.") from None
    reader.refuse_labels_as_scores(score_map, mask)
    picture = obstacle_picture.draw_frame(
        at_size(score_map, *mask.shape),
        record,
        Threshold(number.item(), is_fixed, score_map.score_type),
        layout.min_sizes.predicted,
        _camera_image(image, mask.shape, resize=resize),
    )
    return _saved(picture.overview(), out)


def draw_panoptic(
    classes: Any,
    ids: Any,
    true_classes: Any,
    true_ids: Any,
    image: Any = None,
    *,
    class_table: _Path | Mapping[str, Any] | None = None,
    out: _Path | None = None,
) -> Pixels:
    """Draws an image's true classes, its predicted ones and its errors side by side.

    Args:
        classes: Each pixel's predicted class, as an array or a tensor.
        ids: Its predicted id.
        true_classes: Its true class.
        true_ids: Its true id.
        image: The camera image, with the three colours first or last. It may be normalized.
        class_table: What `PanopticMetric` takes as `classes`. By default Waymo's.
        out: A PNG file to write.

    Returns:
        The picture, as height by width by red, green and blue in uint8.

    Raises:
        InvalidArrays: The message names the mistake.

    Example:
        >>> roadboard.draw_panoptic(classes, ids, true_classes, true_ids, image, out="frame.png")
    """
    given = {"classes": classes, "ids": ids, "true_classes": true_classes, "true_ids": true_ids}
    images = {name: _one_frame(value, name) for name, value in given.items()}
    class_set, class_values = PanopticMetric(class_table)._class_table()
    TableReader(class_set, class_values).read(images, given)  # It names any mistake.
    size, order = images["ids"].shape, np.argsort(class_values)

    def label_image(classes: NDArray[Any], ids: NDArray[Any]) -> panoptic_picture.LabelImage:
        last = last_of_runs(classes, ids)
        numbers = order[np.searchsorted(class_values, values_at(classes, last), sorter=order)]
        tracks = numbers << 32 | np.unique(values_at(ids, last), return_inverse=True)[1]
        tracks[~np.isin(numbers, class_set.things)] = NO_TRACK
        return panoptic_picture.LabelImage(size, last + 1, numbers.astype(np.uint8), tracks)

    true = label_image(images["true_classes"], images["true_ids"])
    predicted = label_image(images["classes"], images["ids"])
    picture = panoptic_picture.draw_frame(true, predicted, class_set, _camera_image(image, size))
    return _saved(picture.overview(), out)


def _one_frame(value: Any, name: str) -> NDArray[Any]:
    frames = images_of(value, name)
    if len(frames) != 1:
        raise InvalidArrays(f"`{name}` holds {len(frames)} frames. Draw one at a time, as in `{name}[0]`.")
    return frames[0]


def _camera_image(image: Any, size: tuple[int, ...], *, resize: bool = False) -> Pixels | None:
    if image is None:
        return None
    given = as_array(image, "image")
    pixels = given[0] if given.ndim == 4 and len(given) == 1 else given
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim == 3 and pixels.shape[:2] != size and len(pixels) in _CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    is_image = pixels.ndim == 3 and pixels.shape[2] in _CHANNELS and pixels.size
    if not is_image or (pixels.shape[:2] != size and not resize):
        raise InvalidArrays(f"`image` has the shape {given.shape}. It must be {(*size, 3)} or {(3, *size)}.")
    height, width, _ = pixels.shape
    colours = np.ascontiguousarray(np.broadcast_to(_as_bytes(pixels[..., :3]), (height, width, 3)))
    return colours if (height, width) == size else View(Box(0, height, 0, width), *size).photo(colours)


def _as_bytes(pixels: NDArray[Any]) -> Pixels:
    """An image that was normalized for a network has each colour stretched from black to full."""
    if pixels.dtype == np.uint8:
        return pixels
    values = pixels.astype(np.float32)
    low, high = values.min(axis=0).min(axis=0), values.max(axis=0).max(axis=0)
    if not np.isfinite([low, high]).all():
        raise InvalidArrays("`image` holds NaN or infinity.")
    if low.min() >= -0.25 and high.max() <= 1.25:  # A smooth resizing overshoots a little.
        values *= 255
    elif low.min() < 0 or high.max() > 255:
        values = (values - low) * (255 / np.maximum(high - low, 1e-6))
    return np.asarray(values.clip(0, 255) + 0.5, np.uint8)


def _saved(picture: Pixels, out: _Path | None) -> Pixels:
    if out is not None:
        if Path(out).suffix.lower() != ".png":
            raise InvalidArrays(f"The picture is a PNG file, so `out` must end in .png, unlike {out}.")
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        Path(out).write_bytes(encode_png(picture))
    return picture
