"""Goes through the kept maps, and gathers each sequence's statistics.

One pass orders the labelled pixels' scores for the pixel metrics, which give the threshold. Another goes
through each sequence's masks in order. A map at another size is kept as it is, and each pass resizes the
pixels that it needs.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.truth import are_stills
from roadboard.metrics import jackknife
from roadboard.metrics.metric import FEWEST_SEQUENCES
from roadboard.tracks.base import Scored
from roadboard.tracks.obstacle import external_sort, metrics, road_counts, threshold_choice
from roadboard.tracks.obstacle.component_metrics import measure_components
from roadboard.tracks.obstacle.diagnosis import FrameFaults, diagnose
from roadboard.tracks.obstacle.external_sort import BlockSorter, SortedBlock
from roadboard.tracks.obstacle.kept_maps import KeptMaps
from roadboard.tracks.obstacle.mask_runs import mask_runs
from roadboard.tracks.obstacle.min_sizes import min_sizes_of
from roadboard.tracks.obstacle.pixel_metrics import PixelMetrics, merged_points, pixel_totals
from roadboard.tracks.obstacle.road_counts import RoadCounter
from roadboard.tracks.obstacle.score_summary import ScoreSummary
from roadboard.tracks.obstacle.sort_keys import Keys, key_type, mask_codes, scores_of
from roadboard.tracks.obstacle.threshold_choice import MASK_STATISTICS, slopes_name
from roadboard.tracks.obstacle.thresholds import Threshold
from roadboard.tracks.obstacle.video_consistency import Streaks
from roadboard.tracks.result import Scores, Statistics
from roadboard.util.parallel import Progress, parallel_for_each, reporting, stage
from roadboard.util.spill import SpillFile

RECALL_STEPS = 2048
"""The statistics' cells follow the split's recall in so many steps."""
_MOST_CELLS = 1 << 19
"""Sequences times steps. With more sequences or stills the steps are halved, down to the curves' own."""
_FINE_FROM = 0.9
"""From this recall on all steps stay, since FPR95 and AuROC turn on them."""


@dataclass(frozen=True)
class Measurements:
    pixel_scores: Scores
    sequence_pixel_scores: dict[str, Scores]
    statistics: Statistics
    details: dict[str, Any]


def _units(truth: Scored) -> dict[str, list[int]]:
    """Each sequence's frame numbers. A still is a sequence of its own."""
    names = [frame.sequence for frame in truth.frames]
    if are_stills(truth.settings):
        has_one_folder = len(set(names)) == 1
        names = [frame.name if has_one_folder else "/".join(frame.key) for frame in truth.frames]
    return {name: list(numbers) for name, numbers in itertools.groupby(range(len(names)), names.__getitem__)}


class Passes:
    def __init__(
        self,
        truth: Scored,
        kept: KeptMaps,
        summary: ScoreSummary,
        scratch: SpillFile,
        jobs: int,
        progress: Progress,
    ) -> None:
        self._truth, self._kept, self._scratch = truth, kept, scratch
        self._jobs, self._progress = jobs, progress
        self._summary, self._key_type = summary, key_type(summary.score_type)
        self._sequences = _units(truth)
        self._faults: dict[int, FrameFaults] = {}
        self._obstacle_pixels = sum(each.obstacle_pixels for each in kept.maps)
        may_count = self._key_type == np.uint32 and self._obstacle_pixels <= road_counts.FEW_OBSTACLE_PIXELS
        self._is_counted = [bool(each.resizing or (may_count and each.obstacle_keys)) for each in kept.maps]
        """For each frame: whether its road is only counted, and not sorted with its obstacles."""

    def run(self) -> Measurements:
        blocks, sorted_scores = self._all_scores()
        whole, edges = self._whole_curve(blocks)
        fixed, score_type = self._truth.settings["threshold"], self._summary.score_type
        best = scores_of(np.array([whole.best_key]))[0]
        threshold = Threshold(best if fixed is None else fixed, fixed is not None, score_type)
        names = list(self._sequences)
        pixel_scores: list[Scores] = [{}] * len(names)
        statistics = metrics.empty_statistics(len(names), len(edges))

        def measure_curve(number: int) -> None:
            row = {part: array[number] for part, array in statistics.items()}
            pixel_scores[number] = self._sequence_curve(sorted_scores[names[number]], edges, row)

        self._for_each_sequence(measure_curve, 0.75, 0.85)
        sides: list[threshold_choice.Side] = []
        if fixed is None and len(names) >= FEWEST_SEQUENCES:
            groups = jackknife.deal(self._truth.hash, names)
            obstacle, road = (
                jackknife.leave_out(statistics[f"{kind}_pixels"], groups) for kind in ("obstacle", "road")
            )
            sides = threshold_choice.sides_of(obstacle, road, int(edges.searchsorted(whole.best_key)))
            statistics |= {slopes_name(name): np.zeros_like(statistics[name]) for name in MASK_STATISTICS}
        others = [(threshold._replace(score=scores_of(edges)[side.place]), side.step) for side in sides]

        def measure_masks(number: int) -> None:
            row = {part: array[number] for part, array in statistics.items()}
            numbers = self._sequences[names[number]]
            if not others:
                return self._masks(numbers, {threshold: row}, threshold)
            other, step = others[number % len(others)]
            there = {name: np.zeros_like(row[name]) for name in MASK_STATISTICS}
            self._masks(numbers, {threshold: row, other: there}, threshold)
            for name in MASK_STATISTICS:
                row[slopes_name(name)][:] = (there[name] - row[name]) / step
            return None

        self._for_each_sequence(measure_masks, 0.85, 1)
        return Measurements(
            whole.scores(),
            dict(zip(names, pixel_scores, strict=True)),
            statistics | {"thresholds": scores_of(edges)},
            threshold.to_details()
            | ({"png_masks": True} if self._summary.images_are_masks else {})
            | diagnose(self._faults, self._sequences),
        )

    def _for_each_sequence(self, handle: Callable[[int], None], start: float, end: float) -> None:
        numbers = reporting(range(len(self._sequences)), stage(self._progress, start, end))
        parallel_for_each(numbers, lambda: handle, self._jobs)

    def _all_scores(self) -> tuple[list[SortedBlock], dict[str, list[SortedBlock]]]:
        """The blocks for the split's curve, and for each sequence's."""
        counted = {
            name: own
            for name, numbers in self._sequences.items()
            if (own := [number for number in numbers if self._is_counted[number]])
        }
        sorted_at = 0.02 if counted else 0.7
        by_sequence = self._sort_scores(stage(self._progress, 0, sorted_at))
        blocks = [block for own in by_sequence.values() for block in own]
        if not counted:
            return blocks, by_sequence
        _, edges = self._whole_curve([block for block in blocks if block.is_obstacle])
        road = RoadCounter(self._kept, self._scratch, counted, by_sequence, edges)
        road.run(self._jobs, stage(self._progress, sorted_at, 0.75))
        return blocks + road.of_split, {
            name: own + road.of_sequence[name] for name, own in by_sequence.items()
        }

    def _sort_scores(self, progress: Progress) -> dict[str, list[SortedBlock]]:
        batches = [
            (name, batch) for name, numbers in self._sequences.items() for batch in self._batches(numbers)
        ]
        made: dict[int, list[SortedBlock]] = {}

        def make_handler() -> Callable[[tuple[str, list[int]]], None]:
            maker = BlockSorter(self._scratch, self._key_type, self._obstacle_pixels)

            def handle(item: tuple[str, list[int]]) -> None:
                batch = item[1]
                frames = (
                    self._kept.obstacles(number) if self._is_counted[number] else self._kept.labelled(number)
                    for number in batch
                )
                made[batch[0]] = maker.make(frames, sum(map(self._pixels_to_sort, batch)))

            return handle

        parallel_for_each(reporting(batches, progress), make_handler, self._jobs)
        by_sequence: dict[str, list[SortedBlock]] = {name: [] for name in self._sequences}
        for name, batch in batches:
            by_sequence[name] += made[batch[0]]
        return by_sequence

    def _pixels_to_sort(self, number: int) -> int:
        kept = self._kept.maps[number]
        return kept.obstacle_pixels + (0 if self._is_counted[number] else kept.road_pixels)

    def _batches(self, numbers: Sequence[int]) -> Iterator[list[int]]:
        batch: list[int] = []
        pixels, most = 0, external_sort.BATCH_PIXELS * 4 // self._key_type.itemsize
        for number in numbers:
            size = self._pixels_to_sort(number)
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

    def _sequence_curve(self, own: Sequence[SortedBlock], edges: Keys, row: Statistics) -> Scores:
        """Returns its exact pixel metrics, and writes its pixels between and at the edges to its row."""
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
        for name, sums, total in (
            ("obstacle_pixels", obstacle_sums, obstacle),
            ("road_pixels", road_sums, road),
        ):
            row[name][:] = np.diff(np.concatenate(sums).ravel(), prepend=0, append=total)
        return pixel_metrics.scores()

    def _masks(
        self, numbers: Sequence[int], rows: Mapping[Threshold, dict[str, NDArray[Any]]], chosen: Threshold
    ) -> None:
        frame = self._truth.frames[numbers[0]]
        window = self._truth.settings.get("window", 0)
        streaks = {
            each: Streaks(frame.height * frame.width, window) for each in rows if 0 < window <= len(numbers)
        }
        smallest = min_sizes_of(self._truth.settings).predicted
        for number in numbers:
            (codes, scale, labels), mask = self._kept.labelled(number), None
            for threshold, row in sorted(rows.items()):  # Each mask lies within the one before.
                mask = mask_runs(*mask_codes(codes, scale, threshold), labels, mask)
                components = measure_components(mask, labels, frame.width, smallest)
                metrics.add_frame(row, components)
                if threshold == chosen:
                    self._faults[number] = FrameFaults.of(components)
                    metrics.add_sizes(row, components)
                if streaks:
                    metrics.add_window(row, streaks[threshold].advance(mask, labels))
