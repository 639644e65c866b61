"""The obstacle track. Its methods import what they need, so that a web server never loads Numba."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.dataset.truth import are_stills
from roadboard.metrics.metric import Metric
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.obstacle.layouts import LAYOUTS
from roadboard.tracks.obstacle.metric_definitions import COUNT_LABELS, METRICS, VIDEO_METRICS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from roadboard.dataset.images import FoundImage
    from roadboard.dataset.truth import Truth
    from roadboard.submission.reader import ReadOptions, Receipt
    from roadboard.tracks.diagnostics import Curve, Gallery, Table
    from roadboard.tracks.result import Result, Scores, Statistics


class ObstacleTrack:
    name = "obstacle"
    title = "Road-obstacle video segmentation"
    metric_revision = 2
    metrics: Sequence[Metric] = METRICS
    class_metrics: Sequence[Metric] = ()
    count_labels: Mapping[str, str] = COUNT_LABELS
    ranking_metric = "overall"
    import_formats: Sequence[str] = tuple(LAYOUTS)
    setting_names: Sequence[str] = ("threshold", "window", "stills")
    frame_list_field = 10
    file_types: Sequence[str] = ("NumPy", "HDF5", "PNG")
    submission_help = (
        "A tar, tar.gz or zip of SEQUENCE/FRAME.npy, .hdf5 or .png, or a file from roadboard pack. "
        "Frames whose names all differ need no folder."
    )
    task = (
        "Give every pixel of a driving video a score for being an obstacle on the road, whatever the object. "
        "An obstacle should be found in every frame, and the road around it stay clear."
    )
    capture_hz: float | None = None
    metrics_message: str | None = None

    def protocol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        from roadboard.tracks.obstacle.thresholds import number_text

        fixed = settings["threshold"]
        own = "each entry's own, at its best pixel F1"
        threshold = {"Threshold": own if fixed is None else f"scores above {number_text(fixed)}"}
        if are_stills(settings):
            return threshold | {"Stills": "each image stands alone, and there are no video metrics"}
        return threshold | {"Window": f"{settings['window']} labelled frames"}

    def undefined_metrics(self, settings: Mapping[str, Any]) -> Collection[str]:
        return VIDEO_METRICS if are_stills(settings) else ()

    def import_labels(self, request: ImportRequest) -> Truth:
        from roadboard.tracks.obstacle.importer import import_obstacles

        return import_obstacles(request, self.name)

    def find_images(self, request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
        from roadboard.tracks.obstacle.dataset_files import find_images

        return find_images(request, wanted)

    def label_content(self, record: bytes) -> bytes | None:
        from roadboard.tracks.obstacle.records import Labels

        return Labels.from_bytes(record).content()

    def check(
        self,
        frames: Sequence[Frame],
        submission: Path,
        options: ReadOptions,
        settings: Mapping[str, Any] | None = None,
    ) -> Receipt:
        from roadboard.tracks.obstacle.validation import check_predictions

        threshold = (settings or {}).get("threshold")
        return check_predictions(frames, submission, options, threshold, lambda number, score_map: None)[1]

    def score(self, truth: Truth, submission: Path, options: ReadOptions) -> Result:
        from roadboard.tracks.obstacle import metrics
        from roadboard.tracks.obstacle.scoring import measure
        from roadboard.tracks.result import Result, pooled

        measured = measure(truth, submission, options)
        rows = metrics.by_sequence(measured.statistics)
        totals = pooled(rows, [1] * len(measured.sequence_pixel_scores))
        windows = dict(zip(COUNT_LABELS, map(int, totals["windows"]), strict=True))
        return Result.of(
            self,
            truth,
            measured.receipt,
            measured.statistics,
            metrics=metrics.scores(measured.pixel_scores, totals),
            sequences={
                name: metrics.scores(pixel_scores, {part: array[number] for part, array in rows.items()})
                for number, (name, pixel_scores) in enumerate(measured.sequence_pixel_scores.items())
            },
            counts={} if are_stills(truth.settings) else windows,
            details={
                **measured.details,
                "curves": metrics.curves(totals, measured.statistics["thresholds"]),
                "recall_by_size": metrics.recall_by_size(totals),
            },
        )

    def combine(self, statistics: Statistics, multiplicities: Sequence[int]) -> Scores:
        from roadboard.tracks.obstacle import metrics
        from roadboard.tracks.result import pooled

        totals = pooled(metrics.by_sequence(statistics), multiplicities)
        return metrics.scores(metrics.coarse_pixel_scores(totals), totals)

    def combine_many(self, statistics: Statistics, multiplicities: NDArray[Any]) -> list[Scores]:
        from roadboard.metrics.bootstrap import pooled_many
        from roadboard.tracks.obstacle import metrics

        all_totals = pooled_many(metrics.by_sequence(statistics), multiplicities)
        return [metrics.scores(metrics.coarse_pixel_scores(totals), totals) for totals in all_totals]

    def findings(self, details: Mapping[str, Any]) -> list[Table | Curve]:
        from roadboard.tracks.obstacle.report_tables import findings

        return findings(details)

    def illustrate(
        self, truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions
    ) -> Gallery:
        from roadboard.tracks.obstacle.gallery import illustrate

        return illustrate(truth, submission, details, options)

    def encode_metrics(self, scores: Scores, frame_dt: int | None, runtime_ms: float | None) -> bytes:
        raise ValueError("This track has no metrics message.")
