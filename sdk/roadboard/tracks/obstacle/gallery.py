"""The worst frames, and flicker over time."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.truth import Truth, are_stills
from roadboard.submission.reader import ReadOptions
from roadboard.tracks import drawing
from roadboard.tracks.diagnostics import Figure, Gallery, GallerySection
from roadboard.tracks.obstacle.bilinear import at_size
from roadboard.tracks.obstacle.min_sizes import min_sizes_of
from roadboard.tracks.obstacle.reader import read_predictions
from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.thresholds import Threshold

_LEGEND = {
    "Not labelled": "#101418",
    "Road": "#dfe4ea",
    "False alarm": "#e69f00",
    "Missed": "#c1121f",
    "Found": "#0072b2",
    "Obstacle, true or predicted": "#6a3d9a",
}
_VOID, _CLEAR, _FALSE_ALARM, _MISSED, _FOUND, _OBSTACLE = range(6)
_AS_TRUTH = np.array([_VOID, _CLEAR, _CLEAR, _OBSTACLE, _OBSTACLE])
_AS_PREDICTION = np.array([_VOID, _CLEAR, _OBSTACLE, _CLEAR, _OBSTACLE])


def illustrate(truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions) -> Gallery:
    worst, flickers = details["worst_frames"], details["flickers"]
    wanted = {each["frame"] for each in worst} | {number for strip in flickers for number in strip}
    threshold = Threshold.from_details(details, truth.settings["threshold"])
    with truth.reader() as reader:

        def keep(number: int, score_map: ScoreMap) -> NDArray[np.uint8]:
            frame = truth.frames[number]
            meant = at_size(
                score_map.as_mask() if details.get("png_masks") else score_map, frame.height, frame.width
            )
            mask = meant.scores(meant.values) >= np.array([threshold.lowest_flagged(meant.score_type)])
            return _verdicts(Labels.from_bytes(reader.read(number)), mask)

        verdicts = (
            read_predictions(truth.frames, submission, replace(options, only=wanted), keep)[0]
            if wanted
            else {}
        )
    images: dict[str, bytes] = {}
    add, colours = drawing.album(images), drawing.palette(_LEGEND.values())

    def worst_figure(number: int, missed: float, false: float) -> Figure:
        frame, kinds = (
            truth.frames[number],
            verdicts[number][drawing.around(verdicts[number] != _VOID, margin=0.02)],
        )
        views = {"Truth": _AS_TRUTH[kinds], "Prediction": _AS_PREDICTION[kinds], "Error": kinds}
        row = [add(colours[view], name, f"{name} of {frame}") for name, view in views.items()]
        return Figure(
            f"{frame.sequence}, {frame.name}: loses {missed:.1f} of sIoU and {false:.1f} of PPV", [row]
        )

    def flicker_figure(numbers: list[int]) -> Figure:
        window = drawing.around(
            np.any([verdicts[number] >= _MISSED for number in numbers], axis=0), margin=0.3
        )
        row = []
        for number in numbers:
            frame, kinds = truth.frames[number], verdicts[number]
            found = (
                f"{np.count_nonzero(kinds == _FOUND) / (np.count_nonzero(kinds >= _MISSED) or 1):.0%} found"
            )
            row.append(
                add(colours[kinds[window]], f"{frame.name}: {found}", f"Obstacles in {frame}, {found}")
            )
        return Figure(truth.frames[numbers[0]].sequence, [row])

    spread = "" if are_stills(truth.settings) else ", spread over the sequences"
    smallest = min_sizes_of(truth.settings).predicted
    exhibits = [
        GallerySection(
            "Worst frames",
            f"Those whose components lose the most sIoU and PPV, at up to 1 each{spread}. "
            f"A predicted component under {smallest:,} pixels is drawn, but finds nothing.",
            _LEGEND,
            [worst_figure(each["frame"], each["missed"], each["false"]) for each in worst],
        ),
        GallerySection(
            "Flicker",
            "Obstacles that are found, lost and found again. This is what VC* punishes.",
            dict(list(_LEGEND.items())[:_OBSTACLE]),
            [flicker_figure(strip) for strip in flickers],
        ),
    ]
    return Gallery([exhibit for exhibit in exhibits if exhibit.figures], images)


def _verdicts(labels: Labels, mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    steps, kinds = (
        np.zeros(mask.size + 1, np.int8),
        np.where(labels.components == ROAD, _CLEAR, _MISSED).astype(np.int8),
    )
    steps[labels.starts] += kinds
    steps[labels.ends] -= kinds
    true = steps[:-1].cumsum(dtype=np.int8).view(np.uint8).reshape(mask.shape)
    return np.asarray(true + (mask & (true != _VOID)))
