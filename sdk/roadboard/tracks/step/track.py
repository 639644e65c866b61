"""The step track. Its methods import what they need, so that a web server never loads Numba."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.dataset.images import FoundImage
from roadboard.dataset.truth import Truth
from roadboard.metrics.metric import Metric
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.base import ImportRequest, Setting, Track
from roadboard.tracks.diagnostics import Curve, Gallery, Table, TakePicture
from roadboard.tracks.result import Result, Scores, Statistics, pooled
from roadboard.tracks.step.classes import Classes
from roadboard.tracks.step.dataset_files import find_images
from roadboard.tracks.stq import quality
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.report_tables import findings
from roadboard.tracks.stq.subsets import subset_index


class StepTrack(Track):
    name = "step"
    title = "Segmenting and tracking every pixel"
    metrics = (
        Metric.fraction(
            "stq", "STQ", "Segmentation and tracking quality: the geometric mean of AQ and mIoU."
        ),
        Metric.fraction("aq", "AQ", "Association quality: how well objects keep one id over time."),
        quality.MIOU,
    )
    class_metrics = quality.CLASS_METRICS
    import_formats = ("step",)
    settings = (
        Setting(
            "classes",
            "A TOML file with the classes' names, things, void and colours. By default KITTI-STEP's.",
            str,
            "FILE.toml",
        ),
    )
    file_types = ("PNG",)
    submission_help = (
        "A tar, tar.gz or zip of SEQUENCE/FRAME.png in 8-bit RGB. "
        "Red is the class, and green * 256 + blue is the object's id."
    )
    task = "Give every pixel of a video a class, and every object of a tracked class one id over time."

    def protocol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        classes = Classes.from_settings(settings)
        things = ", ".join(f"{each.name} ({each.value})" for each in classes.labelled if each.is_thing)
        return {"Classes": f"{classes.values_text()}, and {classes.void} for void", "Tracked classes": things}

    def import_labels(self, request: ImportRequest) -> Truth:
        from roadboard.tracks.step.importer import import_step

        return import_step(request, self.name)

    def find_images(self, request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
        return find_images(request, wanted)

    def subset_index(self, truth: Truth, numbers: Sequence[int]) -> dict[str, Any]:
        return subset_index(truth.index, numbers)

    def label_content(self, record: bytes) -> bytes | None:
        # The same labels have other class numbers under another classes file.
        return Regions.from_bytes(record).class_runs(renumber=True)

    def check(
        self, frames: Sequence[Frame], submission: Path, options: ReadOptions, settings: Mapping[str, Any]
    ) -> Receipt:
        from roadboard.tracks.step.reader import check_without_classes, read_predictions

        if not settings:
            return check_without_classes(frames, submission, options)
        classes = Classes.from_settings(settings)
        return read_predictions(frames, classes, submission, options, lambda number, segments: None)

    def sample_files(
        self, frames: Sequence[Frame], settings: Mapping[str, Any]
    ) -> Iterator[tuple[str, bytes]]:
        from roadboard.submission.samples import two_bands

        stuff_first = sorted(Classes.from_settings(settings).labelled, key=lambda each: each.is_thing)
        colours = [(each.value, 0, int(each.is_thing)) for each in stuff_first[:2]]
        for frame in frames:
            png = two_bands(frame.height, frame.width, colours[-1], colours[0])
            yield f"{frame.sequence}/{frame.name}.png", png

    def score(self, truth: Truth, submission: Path, options: ReadOptions) -> Result:
        from roadboard.tracks.step.reader import read_predictions
        from roadboard.tracks.stq.scoring import gather_statistics

        classes = Classes.from_settings(truth.settings)
        read, class_set = partial(read_predictions, truth.frames, classes, submission), classes.class_set()
        statistics, details, receipt = gather_statistics(truth, read, options, class_set)
        by_class = quality.class_scores(pooled(statistics, [1] * len(truth.sequences)), class_set)
        return self.result(truth, receipt, statistics, details=details, classes=by_class)

    def compute(self, totals: Statistics) -> Scores:
        return dict(zip(("stq", "aq", "miou"), quality.stq_aq_miou(totals), strict=True))

    def findings(self, details: Mapping[str, Any]) -> list[Table | Curve]:
        return findings(details)

    def illustrate(
        self, truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions
    ) -> Gallery:
        from roadboard.tracks.step.reader import read_predictions
        from roadboard.tracks.stq.gallery import illustrate

        classes = Classes.from_settings(truth.settings)
        read = partial(read_predictions, truth.frames, classes, submission)
        return illustrate(truth, read, details, options, classes.class_set())

    def draw_frames(
        self,
        truth: Truth,
        submission: Path,
        details: Mapping[str, Any],
        options: ReadOptions,
        take: TakePicture,
    ) -> None:
        from roadboard.tracks.step.reader import read_predictions
        from roadboard.tracks.stq.gallery import draw_frames

        classes = Classes.from_settings(truth.settings)
        read = partial(read_predictions, truth.frames, classes, submission)
        draw_frames(truth, read, options, take, classes.class_set())
