"""Notes, image by image, where a prediction goes wrong. It also sums the classes' areas."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.tracks.diagnostics import STRIPS, WORST_FRAMES, pick_varied, strip_around
from roadboard.tracks.result import Statistics, ratio
from roadboard.tracks.stq.cameras import Cameras
from roadboard.tracks.stq.class_set import VOID, ClassSet
from roadboard.tracks.stq.quality import class_areas, mean_iou
from roadboard.tracks.stq.segments import NO_TRACK, TRACK_BITS
from roadboard.util.jit import kernel

_Int64s = NDArray[np.int64]
_CONFUSIONS = 10


class Diagnosis:
    """Add from any thread."""

    def __init__(
        self,
        frames: Sequence[Frame],
        sequence_of_frame: Sequence[int],
        units: Sequence[int],
        classes: ClassSet,
        cameras: Cameras | None,
    ) -> None:
        self._sequence_of_frame, self._units, self._class_names = sequence_of_frame, units, classes.names
        self._camera_names: list[str] = []
        self._cameras = [0] * len(frames)
        count = len(classes.names)
        if cameras:
            names = list(map(cameras.of_frame, frames))
            self._camera_names = sorted(set(names), key=cameras.names.index)
            self._cameras = list(map(self._camera_names.index, names))
        # Whole pixels add up over sequences. A matrix for each would take gigabytes with many classes.
        shape = (len(units), len(self._camera_names)) if cameras else (1, 1)
        self._confusion = np.zeros((*shape, count, count), np.int64)
        self._class_areas = np.zeros((len(units), 2, count), np.int64)
        self._errors = np.zeros(len(frames))
        self._matches: dict[int, _Int64s] = {}
        self._lock = threading.Lock()

    def add(self, number: int, confusion: _Int64s, keys: _Int64s, areas: _Int64s, first_group: int) -> None:
        """The last four are `measure_overlap`'s."""
        self._errors[number], self._matches[number] = _look_at(confusion, keys, areas, first_group)
        sequence = self._sequence_of_frame[number]
        confusion[VOID] = 0
        with self._lock:
            if self._camera_names:
                self._confusion[sequence, self._cameras[number]] += confusion
            else:
                self._confusion[0, 0] += confusion
                self._class_areas[sequence] += class_areas(confusion)

    def class_statistics(self) -> Statistics:
        """What mIoU needs of each sequence, in pixels."""
        if self._camera_names:
            return {"confusion": self._in_pixels(self._confusion.sum(axis=1))}
        return {"class_areas": self._class_areas}

    def details(self, tracks: Sequence[_Int64s]) -> dict[str, Any]:
        by_camera = self._in_pixels(self._confusion).sum(axis=0)
        failing = [
            number for number in np.argsort(-self._errors, kind="stable").tolist() if self._errors[number]
        ]
        worst = pick_varied(failing, self._sequence_of_frame.__getitem__, WORST_FRAMES)
        details = {
            "confusions": _most_confused(by_camera.sum(axis=0), self._class_names),
            "worst_frames": [{"frame": number, "error": float(self._errors[number])} for number in worst],
            "switches": self._switches(tracks, across_cameras=False),
        }
        if not self._camera_names:
            return details
        cameras = {
            name: {"miou": mean_iou({"confusion": matrix}), "accuracy": ratio(matrix.trace(), matrix.sum())}
            for name, matrix in zip(self._camera_names, by_camera, strict=True)
        }
        return {"cameras": cameras, **details, "camera_switches": self._switches(tracks, across_cameras=True)}

    def _in_pixels(self, confusion: _Int64s) -> NDArray[np.float64]:
        units = np.array(self._units[: len(confusion)], np.float64)
        return confusion / units.reshape(-1, *[1] * (confusion.ndim - 1))

    def _switches(self, tracks: Sequence[_Int64s], across_cameras: bool) -> dict[str, Any]:
        """Where an object's next view, by the same camera or by another, has another main id."""
        timelines: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        cameras = np.array(self._cameras)
        for number, (sequence, camera) in enumerate(zip(self._sequence_of_frame, self._cameras, strict=True)):
            timelines[sequence, 0 if across_cameras else camera].append(number)
        count, largest = 0, []
        for (sequence, _), timeline in timelines.items():
            matches = [self._matches[number] for number in timeline]
            frames, sightings = np.repeat(timeline, list(map(len, matches))), np.concatenate(matches)
            order = np.argsort(sightings[:, 0], kind="stable")
            frames, (true, predicted, areas) = frames[order], sightings[order].T
            later = 1 + np.flatnonzero((true[1:] == true[:-1]) & (predicted[1:] != predicted[:-1]))
            later = later[(cameras[frames[later]] != cameras[frames[later - 1]]) == across_cameras]
            count += len(later)
            if len(later):
                sizes = np.minimum(areas[later], areas[later - 1]) / self._units[sequence]
                at = later[sizes.argmax()]
                strip = strip_around(frames[true == true[at]].tolist(), int(frames[at]))
                largest.append(
                    (
                        float(sizes.max()),
                        sequence,
                        {"track": int(tracks[sequence][true[at]]), "frames": strip},
                    )
                )
        largest.sort(key=lambda switch: -switch[0])
        return {
            "count": count,
            "largest": [switch for _, _, switch in pick_varied(largest, lambda switch: switch[1], STRIPS)],
        }


def _most_confused(confusion: NDArray[np.float64], names: Sequence[str]) -> list[dict[str, Any]]:
    """By the share of the true class, since mIoU weighs all classes alike."""
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1e-9)
    np.fill_diagonal(shares, 0)
    pairs = [
        divmod(cell, len(names))
        for cell in np.argsort(-shares, axis=None, kind="stable")[:_CONFUSIONS].tolist()
    ]
    return [
        {
            "true": names[a],
            "predicted": names[b],
            "share": float(shares[a, b]),
            "pixels": float(confusion[a, b]),
        }
        for a, b in pairs
        if shares[a, b]
    ]


@kernel
def _look_at(confusion: _Int64s, keys: _Int64s, areas: _Int64s, first_group: int) -> tuple[float, _Int64s]:
    """The share of labelled area with a wrong class, and a row for each true track that a predicted one
    meets: its number in the sequence, the predicted track that covers most of it, and that area."""
    labelled = right = 0
    for true_class in range(1, len(confusion)):
        right += confusion[true_class, true_class]
        for cell in confusion[true_class]:
            labelled += cell
    error = (labelled - right) / labelled if labelled else 0.0
    matches = np.empty((len(keys), 3), np.int64)
    count = area = 0
    previous = -1
    for index in np.argsort(keys):
        key = keys[index]
        area = areas[index] + (area if key == previous else 0)
        previous, true, predicted = key, (key >> TRACK_BITS) - first_group - 1, key & (1 << TRACK_BITS) - 1
        if true < 0 or predicted == NO_TRACK:
            continue
        if count == 0 or matches[count - 1, 0] != true:
            matches[count, 0], matches[count, 2] = true, 0
            count += 1
        if area > matches[count - 1, 2]:
            matches[count - 1, 1], matches[count - 1, 2] = predicted, area
    return error, matches[:count].copy()
