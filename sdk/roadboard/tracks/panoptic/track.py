"""The panoptic track. Its methods import what they need, so that a web server never loads Numba."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.dataset.images import FoundImage
from roadboard.dataset.truth import Truth
from roadboard.metrics.metric import Metric
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.base import ImportRequest, Scored, Track
from roadboard.tracks.diagnostics import Curve, Gallery, Table, TakePicture
from roadboard.tracks.panoptic.classes import CAMERA_RIG, CLASSES
from roadboard.tracks.result import Result, Scores, Statistics, pooled
from roadboard.tracks.stq import quality
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.report_tables import findings
from roadboard.tracks.stq.subsets import subset_index


class PanopticTrack(Track):
    name = "panoptic"
    title = "Video panoptic segmentation"
    metric_revision = 1
    metrics = (
        Metric.fraction(
            "wstq", "wSTQ", "Weighted segmentation and tracking quality: the geometric mean of wAQ and mIoU."
        ),
        Metric.fraction(
            "waq", "wAQ", "Weighted association quality: how well objects keep one id over time and cameras."
        ),
        quality.MIOU,
    )
    class_metrics = quality.CLASS_METRICS
    import_formats = ("waymo",)
    frame_list_field = 9
    submission_help = "A CameraSegmentationSubmission protobuf file, or a tar, tar.gz or zip of several."
    task = (
        "Give every pixel of five cameras one of 28 classes, and every vehicle and person one id that lasts "
        "over time and from camera to camera."
    )
    capture_hz = 10
    cluster_unit = "context"
    metrics_message = "CameraSegmentationMetrics"

    def protocol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        return {"Overlap": "a pixel that several cameras see counts once"}

    def clusters(self, truth: Scored, sequences: Sequence[str]) -> Sequence[str]:
        contexts = set(truth.sequences)  # One of several clips is named `context/sequence_id`.
        return [name if name in contexts else name.rpartition("/")[0] for name in sequences]

    def moment_of(self, frame: Frame) -> str:
        return frame.name.partition(",")[0]  # A frame is named `timestamp,CAMERA`.

    def import_labels(self, request: ImportRequest) -> Truth:
        from roadboard.tracks.panoptic.importer import import_waymo

        return import_waymo(request, self.name)

    def find_images(self, request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
        from roadboard.tracks.panoptic.waymo_images import find_images

        return find_images(request.images, wanted)

    def subset_index(self, truth: Truth, numbers: Sequence[int]) -> dict[str, Any]:
        return subset_index(truth.index, numbers)

    def label_content(self, record: bytes) -> bytes | None:
        return Regions.from_bytes(record).class_runs()

    def check(
        self, frames: Sequence[Frame], submission: Path, options: ReadOptions, settings: Mapping[str, Any]
    ) -> Receipt:
        from roadboard.tracks.panoptic.validation import check_predictions

        return check_predictions(frames, submission, options)

    def sample_files(
        self, frames: Sequence[Frame], settings: Mapping[str, Any]
    ) -> Iterator[tuple[str, bytes]]:
        from roadboard.tracks.panoptic.sample import sample_files

        return sample_files(frames)

    def score(self, truth: Truth, submission: Path, options: ReadOptions) -> Result:
        from roadboard.tracks.panoptic.reader import read_predictions
        from roadboard.tracks.stq.scoring import gather_statistics

        read = partial(read_predictions, truth.frames, submission)
        statistics, details, receipt = gather_statistics(truth, read, options, CLASSES, CAMERA_RIG)
        names = truth.index["sequences"]
        totals = pooled(statistics, [1] * len(names))
        return self.result(
            truth,
            receipt,
            statistics,
            details=details,
            classes=quality.class_scores(totals, CLASSES),
            sequences={
                name: self.compute({part: rows[number] for part, rows in statistics.items()})
                for number, name in enumerate(names)
            },
        )

    def compute(self, totals: Statistics) -> Scores:
        return dict(zip(("wstq", "waq", "miou"), quality.stq_aq_miou(totals), strict=True))

    def findings(self, details: Mapping[str, Any]) -> list[Table | Curve]:
        return findings(details)

    def illustrate(
        self, truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions
    ) -> Gallery:
        from roadboard.tracks.panoptic.reader import read_predictions
        from roadboard.tracks.stq.gallery import illustrate

        read = partial(read_predictions, truth.frames, submission)
        return illustrate(truth, read, details, options, CLASSES, CAMERA_RIG)

    def draw_frames(
        self,
        truth: Truth,
        submission: Path,
        details: Mapping[str, Any],
        options: ReadOptions,
        take: TakePicture,
    ) -> None:
        from roadboard.tracks.panoptic.reader import read_predictions
        from roadboard.tracks.stq.gallery import draw_frames

        draw_frames(truth, partial(read_predictions, truth.frames, submission), options, take, CLASSES)

    def encode_metrics(self, scores: Scores, frame_dt: int | None, runtime_ms: float | None) -> bytes:
        from roadboard.v1.panoptic_pb2 import CameraSegmentationMetrics

        return CameraSegmentationMetrics(
            wstq=scores["wstq"],
            waq=scores["waq"],
            miou=scores["miou"],
            frame_dt=frame_dt,
            runtime_ms=runtime_ms,
        ).SerializeToString()
