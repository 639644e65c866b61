"""Video panoptic metrics, from arrays."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.array_metrics.base import ArrayMetric, HeldFrame, HeldTruth, receipt_for
from roadboard.array_metrics.batches import images_of, names_of, require_equal_counts
from roadboard.array_metrics.overlap_table import OverlapTable, TableReader
from roadboard.errors import InvalidArrays
from roadboard.tracks.base import Track
from roadboard.tracks.panoptic.classes import CLASS_COUNT, CLASSES
from roadboard.tracks.panoptic.track import PanopticTrack
from roadboard.tracks.result import Result, pooled
from roadboard.tracks.step.class_file import read_classes
from roadboard.tracks.step.classes import KITTI_STEP
from roadboard.tracks.step.track import StepTrack
from roadboard.tracks.stq import quality
from roadboard.tracks.stq.cameras import Cameras
from roadboard.tracks.stq.class_set import ClassSet
from roadboard.tracks.stq.scoring import StatisticsGatherer
from roadboard.util.spill import SpilledArray, new_spill_file

_NAMES = "classes", "ids", "true_classes", "true_ids"
_ONE_CLASS = " Give one class for each pixel, as from `logits.argmax(1)`."
_ANY_CAMERA = Cameras(["all"], lambda frame: "all")
_DETAILS = "confusions", "worst_frames"
"""The others need to know each image's camera and time."""


class _Stored(NamedTuple):
    table: SpilledArray


class PanopticMetric(ArrayMetric[_Stored]):
    """Computes wSTQ or STQ and their parts from arrays, with exactly the numbers of `roadboard.score`.

    Args:
        classes: By default Waymo's, for the metrics "wstq", "waq" and "miou". Otherwise "kitti-step", a class
            table such as `{"names": ["road", "car"], "things": ["car"], "void": 255}`, or the path of one in
            TOML. Those give "stq", "aq" and "miou".

    Raises:
        InvalidLabels: The class table is not valid.

    Example:
        >>> metric = roadboard.PanopticMetric()
        >>> metric.update(classes, ids, true_classes, true_ids, sequence="context")
        >>> print(metric.compute().metrics["wstq"])
    """

    def __init__(self, classes: str | PathLike[str] | Mapping[str, Any] | None = None) -> None:
        if classes is None or classes == "waymo":
            super().__init__({"classes": None})
        else:
            super().__init__({"classes": KITTI_STEP if classes == "kitti-step" else read_classes(classes)})

    def update(
        self,
        classes: Any,
        ids: Any,
        true_classes: Any,
        true_ids: Any,
        sequence: Any = None,
        coverage: Any = None,
    ) -> None:
        """Adds one image or a batch, in any order. Arrays and tensors are height by width, or have a batch's
        axis in front. A list may hold images of different sizes.

        Args:
            classes: Each pixel's predicted class.
            ids: Its predicted id, of up to 64 bits. An id is one object of a class in all of a sequence's
                frames and cameras. Classes that are not tracked ignore it.
            true_classes: Each pixel's true class.
            true_ids: Its true id. A thing with the id 0 is crowd, which counts for mIoU alone.
            sequence: The name of the video in which the ids hold, or one for each image. It is required.
            coverage: The number of cameras that see each pixel, as in Waymo's `num_cameras_covered`. By
                default 1. One image may serve the whole batch.

        Raises:
            InvalidArrays: The message names the mistake. Nothing of the batch is added.
        """
        given = dict(zip(_NAMES, (classes, ids, true_classes, true_ids), strict=True))
        images = {
            name: images_of(value, name, _ONE_CLASS * (name == "classes")) for name, value in given.items()
        }
        count = require_equal_counts(images, _ONE_CLASS * (len(images["classes"]) > len(images["ids"])))
        if coverage is not None:
            covered = images_of(coverage, "coverage")
            images["coverage"] = covered * count if len(covered) == 1 else covered
            require_equal_counts(images)
        if sequence is None:
            raise InvalidArrays(
                "`sequence` is needed: the name of the video in which an id stays the same object."
            )
        reader, frames = TableReader(*self._class_table()), []
        for number, name in enumerate(names_of(sequence, count, "sequence")):
            table, labels = reader.read(
                {part: each[number] for part, each in images.items()}, given | {"coverage": coverage}
            )
            stored, size = _Stored(self._spill().write(np.concatenate(table))), images["ids"][number].shape
            frames.append(HeldFrame(name, None, size, hashlib.sha256(labels).hexdigest(), stored))
        self._hold(frames)

    def _class_table(self) -> tuple[ClassSet, Sequence[int]]:
        """With the value of each class in the caller's images."""
        if table := self._options["classes"]:
            return table.class_set(), [each.value for each in table.in_kernel_order]
        return CLASSES, range(CLASS_COUNT)

    def _new_among(self, frames: Sequence[HeldFrame[_Stored]]) -> Iterable[HeldFrame[_Stored]]:
        if shared := {frame.sequence for frame in frames} & {frame.sequence for frame in self._frames}:
            raise InvalidArrays(
                f'Both metrics hold images of the sequence "{min(shared)}". '
                "Two processes do not give an object the same id, so each sequence must go to one process, "
                "once: `sequences[rank::world_size]`."
            )
        return frames

    def _track_and_settings(self) -> tuple[Track, dict[str, Any]]:
        table = self._options["classes"]
        return (StepTrack(), table.to_settings()) if table else (PanopticTrack(), {})

    def _score(self, track: Track, truth: HeldTruth, stored: Sequence[_Stored]) -> Result:
        class_set, _ = self._class_table()
        numbers = {name: number for number, name in enumerate(truth.sequences)}
        sequence_of_frame = [numbers[frame.sequence] for frame in truth.frames]
        members = defaultdict(list)
        for number, sequence in enumerate(sequence_of_frame):
            members[sequence].append(number)

        def table_of(number: int) -> OverlapTable:
            return OverlapTable(
                *self._spill().read(stored[number].table).reshape(len(OverlapTable._fields), -1)
            )

        ids: list[NDArray[np.int64]] = []
        tracks, is_weighted = [], not self._options["classes"]
        for own in members.values():
            distinct, true_tracks = np.zeros(1, np.int64), set()
            for table in map(table_of, own):
                distinct = np.union1d(distinct, np.append(table.ids, table.true_ids))
                is_weighted |= bool(table.coverage.max() > 1)
            for table in map(table_of, own):
                true_tracks.update(table.as_image(distinct, class_set)[0].tracks())
            ids.append(distinct)
            tracks.append(sorted(true_tracks))
        with new_spill_file() as scratch:
            cameras = _ANY_CAMERA if is_weighted else None
            gatherer = StatisticsGatherer(
                truth.frames, sequence_of_frame, tracks, class_set, cameras, scratch
            )
            for number, sequence in enumerate(sequence_of_frame):
                gatherer.add(number, *table_of(number).as_image(ids[sequence], class_set))
            statistics, details = gatherer.finish()
        return track.result(
            truth,
            receipt_for(truth, []),
            statistics,
            details={name: details[name] for name in _DETAILS},
            classes=quality.class_scores(pooled(statistics, [1] * len(numbers)), class_set),
        )
