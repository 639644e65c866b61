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
        image: Its camera image, with the three colours first or last, in uint8 or floats from 0 to 1.
        threshold: Scores from here up count as obstacles. A result has it in `details["threshold"]`.
        is_fixed: The threshold was given to the metric or at import, so only scores above it count.
        min_sizes: As for `ObstacleMetric`.
        resize: As for `ObstacleMetric`.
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
        _camera_image(image, mask.shape),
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
        image: The camera image, with the three colours first or last, in uint8 or floats from 0 to 1.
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


def _camera_image(image: Any, size: tuple[int, ...]) -> Pixels | None:
    if image is None:
        return None
    given = as_array(image, "image")
    pixels = given[0] if given.ndim == 4 and len(given) == 1 else given
    pixels = pixels[..., None] if pixels.shape == size else pixels
    if pixels.shape[:2] != size and pixels.shape[1:] == size:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.shape not in ((*size, 1), (*size, 3), (*size, 4)):
        raise InvalidArrays(f"`image` has the shape {given.shape}. It must be {(*size, 3)} or {(3, *size)}.")
    if pixels.dtype != np.uint8:
        # A smooth resizing overshoots a little.
        if pixels.dtype.kind != "f" or not -0.25 <= pixels.min() <= pixels.max() <= 1.25:
            raise InvalidArrays(
                f"`image` must be uint8, or floats from 0 to 1, but is {pixels.dtype} from "
                f"{pixels.min():.3g} to {pixels.max():.3g}. Pass it as it was before it was normalized."
            )
        pixels = (pixels.astype(np.float32).clip(0, 1) * 255 + 0.5).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels[..., :3], (*size, 3)))


def _saved(picture: Pixels, out: _Path | None) -> Pixels:
    if out is not None:
        if Path(out).suffix.lower() != ".png":
            raise InvalidArrays(f"The picture is a PNG file, so `out` must end in .png, unlike {out}.")
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        Path(out).write_bytes(encode_png(picture))
    return picture
