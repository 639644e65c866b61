"""What the scorer keeps of each map in its scratch file, and reads again in each pass."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.dataset.truth import RecordReader
from roadboard.tracks.obstacle.bilinear import ALL_SCORES, Bounds, Resizing
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.sort_keys import KeyScale, keys_of, labelled_codes
from roadboard.util.spill import SpilledArray, SpillFile


class KeptMap(NamedTuple):
    stored: SpilledArray
    """The labelled pixels' codes or, of a map at another size, the values in the rows that those need."""
    scale: KeyScale
    scale_as_mask: KeyScale
    resizing: Resizing | None
    top: int
    """The first of those rows."""
    road_pixels: int
    obstacle_pixels: int

    @classmethod
    def of(cls, score_map: ScoreMap, frame: Frame, labels: Labels, scratch: SpillFile) -> "KeptMap":
        scales = KeyScale.of(score_map), KeyScale.of(score_map.as_mask())
        resizing = Resizing(score_map.values.shape, (frame.height, frame.width))
        if resizing.map_size == resizing.frame_size:
            codes = labelled_codes(score_map, labels)
            return cls(scratch.write(codes), *scales, None, 0, *labels.pixel_counts())
        rows = resizing.rows_for(labels.starts)
        stored = scratch.write(score_map.values[rows])
        return cls(stored, *scales, resizing, rows.start, *labels.pixel_counts())

    @property
    def pixels_to_sort(self) -> int:
        return self.obstacle_pixels + (0 if self.resizing else self.road_pixels)


class KeptMaps(NamedTuple):
    maps: Mapping[int, KeptMap]
    """By frame number."""
    truth: RecordReader
    scratch: SpillFile
    images_are_masks: bool

    def frames(
        self, numbers: Iterable[int], *, only_to_sort: bool = False
    ) -> Iterator[tuple[NDArray[Any], KeyScale, Labels]]:
        """The codes of each frame's labelled pixels. The road of a resized map is not for sorting."""
        for number in numbers:
            kept, labels = self.maps[number], self._labels(number)
            if kept.resizing:
                labels = labels.only(obstacles=True) if only_to_sort else labels
                scores = self._resized(kept, labels)
                yield keys_of(scores), KeyScale(scores.dtype, 0.0, 1.0), labels
            else:
                yield self.scratch.read(kept.stored), self._scale(kept), labels

    def resized_road(self, number: int, within: Bounds) -> NDArray[Any]:
        """The road's scores in a frame whose map has another size."""
        return self._resized(self.maps[number], self._labels(number).only(obstacles=False), within)

    def _resized(self, kept: KeptMap, labels: Labels, within: Bounds = ALL_SCORES) -> NDArray[Any]:
        assert kept.resizing
        values = self.scratch.read(kept.stored).reshape(-1, kept.resizing.map_size[1])
        scale = self._scale(kept)
        rows = ScoreMap(values, scale.low, scale.high)
        return kept.resizing.scores(rows, kept.top, labels.starts, labels.ends, within)

    def _labels(self, number: int) -> Labels:
        return Labels.from_bytes(self.truth.read(number))

    def _scale(self, kept: KeptMap) -> KeyScale:
        return kept.scale_as_mask if self.images_are_masks else kept.scale
