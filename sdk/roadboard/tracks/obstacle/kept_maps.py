"""What the scorer keeps of each map in its scratch file, and reads again in each pass."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.formats.file_array import FileArray
from roadboard.tracks.obstacle.bilinear import ALL_SCORES, Bounds, Resizing
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.obstacle.score_maps import FLOAT32, ScoreMap
from roadboard.tracks.obstacle.sort_keys import (
    Keys,
    KeyScale,
    codes_in_runs,
    keys_of,
    labelled_codes,
    road_keys,
    scores_of,
)
from roadboard.util.spill import SpilledArray, SpillFile

FrameCodes = tuple[NDArray[Any], KeyScale, Labels]
"""The codes of the pixels in some runs, in reading order."""


class KeptMap(NamedTuple):
    labels: SpilledArray
    stored: SpilledArray | FileArray
    """The labelled pixels' codes, or the whole map in its own file. Of a map at another size, the values in
    the rows that those pixels need."""
    obstacle_keys: SpilledArray | None
    """Of a float32 map at its frame's size, whose road need not be sorted with them."""
    scale: KeyScale
    scale_as_mask: KeyScale
    resizing: Resizing | None
    top: int
    """The first of those rows."""
    road_pixels: int
    obstacle_pixels: int

    @classmethod
    def of(cls, score_map: ScoreMap, size: tuple[int, int], labels: Labels, scratch: SpillFile) -> "KeptMap":
        """`size` is the frame's."""
        scales = KeyScale.of(score_map), KeyScale.of(score_map.as_mask())
        resizing, top, obstacle_keys = None, 0, None
        if score_map.values.shape == size:
            in_file = score_map.in_file if score_map.score_type == FLOAT32 else None
            stored = in_file or scratch.write(labelled_codes(score_map, labels))
            if score_map.values.dtype == np.float32:
                obstacle_keys = scratch.write(labelled_codes(score_map, labels.only(obstacles=True)))
        else:
            resizing = Resizing(score_map.values.shape, size)
            rows = resizing.rows_for(labels.starts)
            stored, top = scratch.write(score_map.values[rows]), rows.start
        runs = scratch.write(np.concatenate(labels))
        return cls(runs, stored, obstacle_keys, *scales, resizing, top, *labels.pixel_counts())


class KeptMaps(NamedTuple):
    maps: Sequence[KeptMap]
    """By frame number."""
    file: SpillFile
    images_are_masks: bool

    def labelled(self, number: int) -> FrameCodes:
        kept = self.maps[number]
        return self._codes(kept, self._labels(kept), kept.stored)

    def obstacles(self, number: int) -> FrameCodes:
        """Of a map that has another size, or `obstacle_keys`."""
        kept = self.maps[number]
        return self._codes(kept, self._labels(kept).only(obstacles=True), kept.obstacle_keys or kept.stored)

    def road(self, number: int, after: Keys, last: Keys) -> Keys:
        """Of such a map: the road's keys after one key, if any, and up to another; perhaps later ones too."""
        kept = self.maps[number]
        labels = self._labels(kept)
        if not kept.resizing:
            return road_keys(self._read(kept.stored, labels), labels, after, last)
        lowest, above = scores_of(last)[0], scores_of(after)[0] if len(after) else np.inf
        scores = self._resized(kept, labels.only(obstacles=False), (lowest, above))
        return keys_of(scores.astype(lowest.dtype, copy=False))

    def _codes(self, kept: KeptMap, labels: Labels, stored: SpilledArray | FileArray) -> FrameCodes:
        if not kept.resizing:
            return self._read(stored, labels), self._scale(kept), labels
        scores = self._resized(kept, labels)
        return keys_of(scores), KeyScale(scores.dtype, 0.0, 1.0), labels

    def _read(self, stored: SpilledArray | FileArray, labels: Labels) -> NDArray[Any]:
        if isinstance(stored, SpilledArray):
            return self.file.view(stored)
        first, last = (int(labels.starts[0]), int(labels.ends[-1])) if len(labels.starts) else (0, 0)
        return codes_in_runs(
            stored.read(first, last)[None], labels.starts - np.int32(first), labels.ends - np.int32(first)
        )

    def _resized(self, kept: KeptMap, labels: Labels, within: Bounds = ALL_SCORES) -> NDArray[Any]:
        assert kept.resizing
        assert isinstance(kept.stored, SpilledArray)
        values = self.file.read(kept.stored).reshape(-1, kept.resizing.map_size[1])
        scale = self._scale(kept)
        rows = ScoreMap(values, scale.low, scale.high)
        return kept.resizing.scores(rows, kept.top, labels.starts, labels.ends, within)

    def _labels(self, kept: KeptMap) -> Labels:
        return Labels(*self.file.read(kept.labels).reshape(3, -1))

    def _scale(self, kept: KeptMap) -> KeyScale:
        return kept.scale_as_mask if self.images_are_masks else kept.scale
