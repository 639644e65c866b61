"""The obstacle track's metrics, from arrays."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.array_metrics.base import ArrayMetric, HeldFrame, HeldTruth, receipt_for, undefined_result
from roadboard.array_metrics.batches import images_of, names_of, require_equal_counts
from roadboard.array_metrics.frame_ledger import FrameLedger, sample_of
from roadboard.array_metrics.obstacle_labels import ArrayLabelReader
from roadboard.errors import InvalidArrays, InvalidLabels, Problem
from roadboard.tracks.base import Track
from roadboard.tracks.obstacle.import_settings import DEFAULT_WINDOW, checked_min_sizes, stored_settings
from roadboard.tracks.obstacle.kept_maps import KeptMap, KeptMaps
from roadboard.tracks.obstacle.layouts import LAYOUTS
from roadboard.tracks.obstacle.map_sizes import Resizable, map_size
from roadboard.tracks.obstacle.min_sizes import MinSizes
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.score_summary import MapSummary, ScoreSummary
from roadboard.tracks.obstacle.scoring import score_maps
from roadboard.tracks.obstacle.track import ObstacleTrack
from roadboard.tracks.obstacle.validation import map_warnings
from roadboard.tracks.result import Result
from roadboard.util.parallel import default_jobs, no_progress

_ONE_SCORE = " Give one score for each pixel, and not one for each class."


class _Stored(NamedTuple):
    kept: KeptMap
    summary: MapSummary
    sample: NDArray[np.float32]


class ObstacleMetric(ArrayMetric[_Stored]):
    """Computes the obstacle track's metrics from arrays, with exactly the numbers of `roadboard.score`.

    The labelled pixels' scores wait in a temporary file, so memory stays flat. A pickle holds them all.

    Args:
        threshold: Pixels that score above it count as obstacles. By default, the threshold with the best F1.
        window: The number of frames in a window of video consistency.
        min_sizes: The component metrics drop predicted and true components of fewer pixels. Use (500, 100)
            for Fishyscapes, RoadAnomaly and SegmentMeIfYouCan's anomaly track.
        resize: The scores cover the whole frame at another size, and are to be resized to their labels.
        values: What the labels' values mean, such as `{"obstacle": 2}` or `{"void": [-1, 255]}`. By default
            road is 0, obstacle 1 and void 255.

    Raises:
        InvalidLabels: An option is not valid.

    Example:
        >>> metric = roadboard.ObstacleMetric()
        >>> for images, labels in loader:
        ...     metric.update(model(images), labels)
        >>> print(metric.compute().metrics["auprc"])
    """

    def __init__(
        self,
        threshold: float | None = None,
        window: int = DEFAULT_WINDOW,
        min_sizes: Iterable[int] = MinSizes(),
        resize: bool = False,
        values: str | Mapping[str, int | Iterable[int]] | None = None,
    ) -> None:
        if hasattr(threshold, "item"):
            threshold = threshold.item()  # type: ignore[union-attr]
        if not isinstance(threshold, int | float | None):
            raise InvalidLabels("The threshold must be a finite number.")
        layout = replace(LAYOUTS["masks"], min_sizes=checked_min_sizes(min_sizes))
        settings = stored_settings({"threshold": threshold, "window": window}, layout)
        reader = ArrayLabelReader(layout, values)
        super().__init__(
            {**settings, "min_sizes": layout.min_sizes, "resize": bool(resize), "values": reader}
        )

    def reset(self) -> None:
        super().reset()
        self._ledger = FrameLedger()

    def update(self, scores: Any, labels: Any, sequence: Any = None, *, frame: Any = None) -> None:
        """Adds one frame or a batch.

        Args:
            scores: An array or a tensor, higher where an obstacle is likelier. It is height by width, or has
                a batch's axis in front. A list may hold frames of different sizes.
            labels: The ground truth, in the same form.
            sequence: The video's name, or a name for each frame of the batch. Without it the frames are
                unrelated stills, and there are no video metrics.
            frame: The frame's number or name, or one for each frame of the batch. With it, frames may come
                in any order and from several processes. Without it, they must come in the order of time.

        Raises:
            InvalidArrays: The message names the mistake. Nothing of the batch is added.
        """
        maps, masks = images_of(scores, "scores", _ONE_SCORE), images_of(labels, "labels")
        count = require_equal_counts({"scores": maps, "labels": masks}, _ONE_SCORE * (len(maps) > len(masks)))
        sequences = [""] * count if sequence is None else names_of(sequence, count, "sequence")
        names = [None] * count if frame is None else names_of(frame, count, "frame")
        if negative := [name for name in names if name and name[0] == "-" and name[1:].isdigit()]:
            raise InvalidArrays(f"`frame` cannot be {negative[0]}. Number the frames from 0 or more.")
        frames = [self._frame(*each) for each in zip(sequences, names, maps, masks, strict=True)]
        self._ledger.require_new(frames)
        self._hold(frames)

    def _frame(
        self, sequence: str, name: str | None, scores: NDArray[Any], mask: NDArray[Any]
    ) -> HeldFrame[_Stored]:
        reader, size = self._options["values"], (mask.shape[0], mask.shape[1])
        labels = reader.read(mask, scores)
        try:
            map_size(scores.shape, Resizable(*size))
            score_map = ScoreMap.from_array(scores)
        except Problem as problem:
            raise InvalidArrays(f"`scores` cannot be used. {problem}.") from None
        if scores.shape != size and not self._options["resize"]:
            raise InvalidArrays(
                f"`scores` has the shape {scores.shape}, and `labels` {size}. If the scores cover the whole "
                "frame at another size, use `ObstacleMetric(resize=True)`."
            )
        reader.refuse_labels_as_scores(score_map, mask)
        summary = MapSummary.of(score_map)
        stored = _Stored(KeptMap.of(score_map, size, labels, self._spill()), summary, sample_of(scores))
        return HeldFrame(sequence, name, size, hashlib.sha256(labels.to_bytes()).hexdigest(), stored)

    def _hold(self, frames: Sequence[HeldFrame[_Stored]]) -> None:
        super()._hold(frames)
        self._ledger.add(frames)

    def _new_among(self, frames: Sequence[HeldFrame[_Stored]]) -> Iterable[HeldFrame[_Stored]]:
        return self._ledger.new_among(frames)

    def _track_and_settings(self) -> tuple[Track, dict[str, Any]]:
        are_stills = bool(self._frames) and not self._frames[0].sequence
        layout = replace(LAYOUTS["masks"], min_sizes=self._options["min_sizes"], stills=are_stills)
        names = ("threshold",) if are_stills else ("threshold", "window")
        given = {name: self._options[name] for name in names}
        return ObstacleTrack(), stored_settings(given, layout)

    def _score(self, track: Track, truth: HeldTruth, stored: Sequence[_Stored]) -> Result:
        for kind in ("obstacle", "road"):
            if not any(getattr(each.kept, f"{kind}_pixels") for each in stored):
                values = self._options["values"].described()
                return undefined_result(track, truth, f"The labels have no {kind} pixel so far. {values}")
        summaries = {frame: each.summary for frame, each in zip(truth.frames, stored, strict=True)}
        summary = ScoreSummary.of(summaries.values())
        warnings = map_warnings(summaries, summary, truth.settings["threshold"])
        receipt = receipt_for(truth, warnings, self._options["resize"])
        maps = KeptMaps([each.kept for each in stored], self._spill(), images_are_masks=False)
        return score_maps(track, truth, receipt, maps, summary, default_jobs(), no_progress)
