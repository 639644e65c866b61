"""Scores an obstacle submission, which is unpacked once.

The labelled pixels' scores go to a scratch file. From there one pass sorts them for the pixel metrics,
which give the threshold, and another goes through each sequence's masks in order. A map at another size
goes there as it is, and each pass resizes the pixels that it needs.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.truth import Truth, are_stills
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.obstacle import external_sort, metrics
from roadboard.tracks.obstacle.component_metrics import measure_components
from roadboard.tracks.obstacle.diagnosis import FrameFaults, diagnose
from roadboard.tracks.obstacle.external_sort import BlockSorter, SortedBlock
from roadboard.tracks.obstacle.kept_maps import KeptMap, KeptMaps
from roadboard.tracks.obstacle.min_sizes import min_sizes_of
from roadboard.tracks.obstacle.pixel_metrics import PixelMetrics, merged_points, pixel_totals
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.obstacle.road_counts import RoadCounter
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.score_summary import ScoreSummary
from roadboard.tracks.obstacle.sort_keys import Keys, key_type, mask_codes, scores_of
from roadboard.tracks.obstacle.thresholds import Threshold
from roadboard.tracks.obstacle.validation import check_predictions
from roadboard.tracks.obstacle.video_consistency import Streaks
from roadboard.tracks.result import Scores, Statistics
from roadboard.util.parallel import Progress, parallel_for_each, reporting, stage
from roadboard.util.spill import new_spill_file

RECALL_STEPS = 2048
"""The statistics' cells follow the split's recall in so many steps."""
_MOST_CELLS = 1 << 19
"""Sequences times steps. With more sequences or stills the steps are halved, down to the curves' own."""
_FINE_FROM = 0.9
"""From this recall on all steps stay, since FPR95 and AuROC turn on them."""


@dataclass(frozen=True)
class Measurements:
    receipt: Receipt
    pixel_scores: Scores
    sequence_pixel_scores: dict[str, Scores]
    statistics: Statistics
    details: dict[str, Any]


def measure(truth: Truth, submission: Path, options: ReadOptions) -> Measurements:
    with truth.reader() as reader, new_spill_file() as scratch:

        def keep(number: int, score_map: ScoreMap) -> KeptMap:
            labels = Labels.from_bytes(reader.read(number))
            return KeptMap.of(score_map, truth.frames[number], labels, scratch)

        reading = replace(options, progress=stage(options.progress, 0, 0.6))
        fixed = truth.settings["threshold"]
        kept, receipt, summary = check_predictions(truth.frames, submission, reading, fixed, keep)
        maps = KeptMaps(kept, reader, scratch, summary.images_are_masks)
        return _Passes(truth, maps, summary, options).run(receipt)


def _units(truth: Truth) -> dict[str, list[int]]:
    """Each sequence's frame numbers. A still is a sequence of its own."""
    names = [frame.sequence for frame in truth.frames]
    if are_stills(truth.settings):
        has_one_folder = len(set(names)) == 1
        names = [frame.name if has_one_folder else "/".join(frame.key) for frame in truth.frames]
    return {name: list(numbers) for name, numbers in itertools.groupby(range(len(names)), names.__getitem__)}


class _Passes:
    def __init__(self, truth: Truth, kept: KeptMaps, summary: ScoreSummary, options: ReadOptions) -> None:
        self._truth, self._kept, self._scratch, self._options = truth, kept, kept.scratch, options
        self._survey, self._key_type = summary, key_type(summary.score_type)
        self._sequences = _units(truth)
        self._faults: dict[int, FrameFaults] = {}

    def run(self, receipt: Receipt) -> Measurements:
        blocks, sorted_scores = self._all_scores()
        whole, edges = self._whole_curve(blocks)
        fixed = self._truth.settings["threshold"]
        best = scores_of(np.array([whole.best_key]))[0]
        threshold = Threshold(best if fixed is None else fixed, fixed is not None, self._survey.score_type)
        pixel_scores: dict[str, Scores] = {}
        rows: dict[str, dict[str, NDArray[Any]]] = {}

        def measure_sequence(name: str) -> None:
            pixel_scores[name], cells = self._sequence_curve(sorted_scores[name], edges)
            rows[name] = cells | self._masks(self._sequences[name], threshold)

        names = list(self._sequences)
        progress = stage(self._options.progress, 0.85, 1)
        parallel_for_each(reporting(names, progress), lambda: measure_sequence, self._options.jobs)
        statistics = {part: np.stack([rows[name][part] for name in names]) for part in rows[names[0]]}
        return Measurements(
            receipt,
            whole.scores(),
            {name: pixel_scores[name] for name in names},
            statistics | {"thresholds": scores_of(edges)},
            threshold.to_details()
            | ({"png_masks": True} if self._survey.images_are_masks else {})
            | diagnose(self._faults, self._sequences),
        )

    def _all_scores(self) -> tuple[list[SortedBlock], dict[str, list[SortedBlock]]]:
        """The blocks for the split's curve, and for each sequence's."""
        is_resized = any(kept.resizing for kept in self._kept.maps.values())
        sorted_at = 0.61 if is_resized else 0.8
        by_sequence = self._sort_scores(stage(self._options.progress, 0.6, sorted_at))
        blocks = [block for own in by_sequence.values() for block in own]
        if not is_resized:
            return blocks, by_sequence
        _, edges = self._whole_curve([block for block in blocks if block.is_obstacle])
        road = RoadCounter(self._kept, self._sequences, by_sequence, edges)
        road.run(self._options.jobs, stage(self._options.progress, sorted_at, 0.85))
        return blocks + road.of_split, {
            name: own + road.of_sequence[name] for name, own in by_sequence.items()
        }

    def _sort_scores(self, progress: Progress) -> dict[str, list[SortedBlock]]:
        batches = [
            (name, batch) for name, numbers in self._sequences.items() for batch in self._batches(numbers)
        ]
        made: dict[int, list[SortedBlock]] = {}
        obstacle_pixels = sum(kept.obstacle_pixels for kept in self._kept.maps.values())

        def make_handler() -> Callable[[tuple[str, list[int]]], None]:
            maker = BlockSorter(self._scratch, self._key_type, obstacle_pixels)

            def handle(item: tuple[str, list[int]]) -> None:
                batch = item[1]
                pixels = sum(self._kept.maps[number].pixels_to_sort for number in batch)
                made[batch[0]] = maker.make(self._kept.frames(batch, only_to_sort=True), pixels)

            return handle

        parallel_for_each(reporting(batches, progress), make_handler, self._options.jobs)
        by_sequence: dict[str, list[SortedBlock]] = {name: [] for name in self._sequences}
        for name, batch in batches:
            by_sequence[name] += made[batch[0]]
        return by_sequence

    def _batches(self, numbers: Sequence[int]) -> Iterator[list[int]]:
        batch: list[int] = []
        pixels, most = 0, external_sort.BATCH_PIXELS * 4 // self._key_type.itemsize
        for number in numbers:
            size = self._kept.maps[number].pixels_to_sort
            if batch and pixels + size > most:
                yield batch
                batch, pixels = [], 0
            batch.append(number)
            pixels += size
        yield batch

    def _whole_curve(self, all_blocks: Sequence[SortedBlock]) -> tuple[PixelMetrics, Keys]:
        """The split's pixel metrics, and the thresholds at which its recall passes a step."""
        obstacle, road = pixel_totals(all_blocks)
        whole = PixelMetrics(obstacle, road)
        stride = 1
        while RECALL_STEPS // stride > max(metrics.CURVE_POINTS, _MOST_CELLS // len(self._sequences)):
            stride *= 2
        edges = []
        for points in merged_points(all_blocks, self._scratch, np.empty(0, self._key_type)):
            whole.add(points)
            before, after = (
                n * RECALL_STEPS // obstacle for n in (points.obstacle_above, points.obstacle_from)
            )
            is_fine = after > _FINE_FROM * RECALL_STEPS
            edges.append(points.keys[np.where(is_fine, after > before, after // stride > before // stride)])
        return whole, np.concatenate(edges)

    def _sequence_curve(
        self, own: Sequence[SortedBlock], edges: Keys
    ) -> tuple[Scores, dict[str, NDArray[Any]]]:
        """Its exact pixel metrics, and its pixels between and at the edges."""
        obstacle, road = pixel_totals(own)
        pixel_metrics = PixelMetrics(obstacle, road)
        obstacle_sums, road_sums = [], []
        for points in merged_points(own, self._scratch, edges):
            pixel_metrics.add(points)
            if len(points.keys):
                at = np.searchsorted(
                    points.keys, edges[(points.keys[0] <= edges) & (edges <= points.keys[-1])]
                )
                obstacle_sums.append(np.stack([points.obstacle_above[at], points.obstacle_from[at]], axis=1))
                road_sums.append(np.stack([points.road_above[at], points.road_from[at]], axis=1))
        return pixel_metrics.scores(), {
            "obstacle_pixels": np.diff(np.concatenate(obstacle_sums).ravel(), prepend=0, append=obstacle),
            "road_pixels": np.diff(np.concatenate(road_sums).ravel(), prepend=0, append=road),
        }

    def _masks(self, numbers: Sequence[int], threshold: Threshold) -> dict[str, NDArray[Any]]:
        frame = self._truth.frames[numbers[0]]
        window = self._truth.settings.get("window")
        streaks = Streaks(frame.height * frame.width, window) if window else None
        smallest = min_sizes_of(self._truth.settings).predicted
        totals = metrics.empty_mask_statistics()
        for number, (scores, scale, labels) in zip(numbers, self._kept.frames(numbers), strict=True):
            codes, cutoff = mask_codes(scores, scale, threshold)
            components = measure_components(codes, cutoff, labels, frame.width, smallest)
            self._faults[number] = FrameFaults.of(components)
            metrics.add_frame(totals, components)
            if streaks:
                metrics.add_window(totals, streaks.advance(codes, cutoff, labels))
        return totals
