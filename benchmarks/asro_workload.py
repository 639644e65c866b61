"""A generated split of AsRO's size, and a submission of maps at a network's own size."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

import roadboard
from roadboard.dataset.frames import Frame
from roadboard.dataset.truth import writing_truth
from roadboard.tracks.obstacle.records import ROAD, Labels

FRAME_SIZE, MAP_SIZE = (2710, 3384), (410, 512)
_HORIZON, _BONNET = 1500, 2600
_APPROACH_FRAMES = 80


def _labels(left: int, top: int, side: int) -> Labels:
    """A road that narrows towards the horizon, with one square obstacle on it."""
    width, rows = FRAME_SIZE[1], np.arange(_HORIZON, _BONNET)
    margins = np.maximum(width // 2 - 300 - 2 * (rows - _HORIZON), 0)
    is_cut = (top <= rows) & (rows < top + side)
    cuts = [np.where(is_cut, column, width - margins) for column in (left, left + side)]
    edges = np.stack([margins, *cuts, width - margins], axis=1) + width * rows[:, None]
    runs = np.array([edges[:, :-1].ravel(), edges[:, 1:].ravel(), np.tile([ROAD, 1, ROAD], len(rows))])
    return Labels(*runs[:, runs[0] < runs[1]].astype(np.int32))


def sequence(number: int, frames: int) -> Iterator[tuple[Labels, NDArray[np.float32]]]:
    """One obstacle after another comes closer. The scores are probabilities, and no two maps are alike.

    Some obstacles are missed, so that the thresholds are many and lie among the road's scores.
    """
    rng, (height, width) = np.random.default_rng(number), MAP_SIZE
    texture = ndimage.gaussian_filter(rng.standard_normal((2 * height, 2 * width), np.float32), 6)
    texture = 1.5 * texture / texture.std() - 6
    scale = width / FRAME_SIZE[1]
    for frame in range(frames):
        if frame % _APPROACH_FRAMES == 0:
            drift, strength = rng.uniform(-700, 500), rng.uniform(1, 10)
        near = (frame % _APPROACH_FRAMES / _APPROACH_FRAMES) ** 2
        left, top, side = int(1680 + drift * near), int(_HORIZON + 20 + 800 * near), int(20 + 200 * near)
        logits: NDArray[Any] = 0.3 * rng.standard_normal(MAP_SIZE, np.float32)
        logits += texture[frame % height :, frame % width :][:height, :width]
        rows, columns = (slice(int(first * scale), int((first + side) * scale) + 1) for first in (top, left))
        logits[rows, columns] += strength + rng.normal()
        yield _labels(left, top, side), special.expit(logits)


def write(truth: Path, submission: Path, sequences: int, frames: int) -> roadboard.Truth:
    info = roadboard.SubmissionInfo(method="Generated")
    with writing_truth(truth) as labels, roadboard.ObstacleWriter(submission, info, resize=True) as maps:
        for number in range(sequences):
            for place, (runs, scores) in enumerate(sequence(number, frames)):
                frame = Frame(f"sequence_{number}", f"{place:06}", *FRAME_SIZE)
                labels.add(frame, runs.to_bytes())
                maps.add(*frame.key, scores)
        return labels.finish("obstacle", {"threshold": None, "window": 7})
