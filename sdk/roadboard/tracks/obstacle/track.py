"""The obstacle track. Its methods import what they need, so that a web server never loads Numba."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.dataset.images import FoundImage
from roadboard.dataset.truth import Truth, are_stills
from roadboard.errors import InvalidLabels
from roadboard.metrics.jackknife import Groups
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.base import ImportRequest, Setting, Track
from roadboard.tracks.diagnostics import Curve, Gallery, Table, TakePicture
from roadboard.tracks.obstacle.label_values import parse_values
from roadboard.tracks.obstacle.layouts import LAYOUTS
from roadboard.tracks.obstacle.metric_definitions import COUNT_LABELS, METRICS, PIXEL_METRICS, VIDEO_METRICS
from roadboard.tracks.obstacle.min_sizes import min_sizes_of
from roadboard.tracks.obstacle.threshold_choice import at_own_thresholds, slopes_name
from roadboard.tracks.result import Result, Scores, Statistics


def _number(text: str) -> float:
    """A whole number stays one, since a float would round it past 2**53."""
    return int(text) if text.lstrip("+-").isdecimal() and len(text) <= 21 else float(text)


class ObstacleTrack(Track):
    name = "obstacle"
    title = "Road-obstacle video segmentation"
    metric_revision = 2
    metrics = METRICS
    count_labels = COUNT_LABELS
    import_formats = tuple(LAYOUTS)
    settings = (
        Setting(
            "threshold",
            "Pixels that score above T count as obstacles. By default, the threshold with the best F1.",
            _number,
            "T",
        ),
        Setting("window", "The number of frames in a window of video consistency. By default 7.", int, "N"),
        Setting(
            "stills",
            "The images are unrelated, and are scored without video metrics.",
            bool,
            opposite=("video", "Each folder is a video. This is the default if there are several folders."),
        ),
        Setting(
            "min_sizes",
            "The component metrics drop predicted and true components of fewer pixels. By default 500 and "
            "100 for `smiyc-anomaly`, `fishyscapes` and `road-anomaly`, and otherwise 50 and 10.",
            int,
            "PREDICTED TRUE",
            count=2,
        ),
        Setting(
            "values",
            "With `masks`: what the labels' values mean, as in `road=0,obstacle=2,void=255` or any part of "
            "that. By default road is 0, obstacle 1 and void 255.",
            parse_values,
            "MEANING=N,...",
        ),
        Setting(
            "skip_damaged",
            "Leave out, and list, the frames whose label is broken. With `--images`, also those whose image "
            "is missing, broken or of another size.",
            bool,
        ),
    )
    shared_statistics = ("thresholds",)
    frame_list_field = 10
    can_resize = True
    file_types = ("NumPy", "NumPy .npz", "HDF5", "PNG", "TIFF")
    submission_help = (
        "A tar, tar.gz or zip of SEQUENCE/FRAME.npy, .npz, .hdf5, .png or .tif, or a file from "
        "roadboard pack. A path may have other words too. Frames whose names all differ need no folder."
    )
    task = (
        "Give every pixel of a driving video a score for being an obstacle on the road, whatever the object. "
        "An obstacle should be found in every frame, and the road around it stay clear."
    )

    def protocol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        from roadboard.tracks.obstacle.thresholds import number_text

        fixed = settings["threshold"]
        own = "each submission's own, at its best pixel F1"
        sizes = min_sizes_of(settings)
        shared = {
            "Threshold": own if fixed is None else f"scores above {number_text(fixed)}",
            "Smallest components": f"{sizes.predicted:,} pixels if predicted, {sizes.true:,} if true",
        }
        if are_stills(settings):
            return shared | {"Stills": "each image stands alone, and there are no video metrics"}
        return shared | {"Window": f"{settings['window']} labelled frames"}

    def undefined_metrics(self, settings: Mapping[str, Any]) -> Collection[str]:
        return VIDEO_METRICS if are_stills(settings) else ()

    def import_labels(self, request: ImportRequest) -> Truth:
        from roadboard.tracks.obstacle.importer import import_obstacles

        return import_obstacles(request, self.name)

    def find_images(self, request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
        from roadboard.tracks.obstacle.dataset_files import find_images

        return find_images(request, wanted)

    def subset_index(self, truth: Truth, numbers: Sequence[int]) -> dict[str, Any]:
        from roadboard.tracks.obstacle.records import Labels

        lacking = {"road", "obstacle"}
        with truth.reader() as reader:
            for number in numbers:
                counts = Labels.from_bytes(reader.read(number)).pixel_counts()
                lacking -= {kind for kind, count in zip(("road", "obstacle"), counts, strict=True) if count}
                if not lacking:
                    return {}
        raise InvalidLabels(f"These frames have no {min(lacking)} pixel, so they cannot be scored.")

    def label_content(self, record: bytes) -> bytes | None:
        from roadboard.tracks.obstacle.records import Labels

        return Labels.from_bytes(record).content()

    def check(
        self, frames: Sequence[Frame], submission: Path, options: ReadOptions, settings: Mapping[str, Any]
    ) -> Receipt:
        from roadboard.tracks.obstacle.validation import check_predictions

        threshold = settings.get("threshold")
        return check_predictions(frames, submission, options, threshold, lambda number, score_map: None)[1]

    def sample_files(
        self, frames: Sequence[Frame], settings: Mapping[str, Any]
    ) -> Iterator[tuple[str, bytes]]:
        from roadboard.submission.samples import two_bands

        for frame in frames:
            yield f"{frame.sequence}/{frame.name}.png", two_bands(frame.height, frame.width, 255, 0)

    def score(self, truth: Truth, submission: Path, options: ReadOptions) -> Result:
        from roadboard.tracks.obstacle.scoring import score_submission

        return score_submission(self, truth, submission, options)

    def compute(self, totals: Statistics) -> Scores:
        from roadboard.tracks.obstacle import metrics

        return metrics.scores(metrics.coarse_pixel_scores(totals), totals)

    def leave_out(self, settings: Mapping[str, Any], statistics: Statistics, groups: Groups) -> list[Scores]:
        sums = self._sums(statistics, groups)
        if slopes_name("components") in statistics:
            return self._scores_of_each(at_own_thresholds(sums))
        scores = self._scores_of_each(sums)
        if settings["threshold"] is not None:
            return scores
        # Statistics from an older release cannot tell what another threshold would have changed.
        return [{name: each[name] if name in PIXEL_METRICS else None for name in each} for each in scores]

    def summary_lines(self, details: Mapping[str, Any]) -> dict[str, str]:
        from roadboard.tracks.obstacle.thresholds import threshold_text

        return {"Threshold": threshold_text(details)}

    def findings(self, details: Mapping[str, Any]) -> list[Table | Curve]:
        from roadboard.tracks.obstacle.report_tables import findings

        return findings(details)

    def illustrate(
        self, truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions
    ) -> Gallery:
        from roadboard.tracks.obstacle.gallery import illustrate

        return illustrate(truth, submission, details, options)

    def draw_frames(
        self,
        truth: Truth,
        submission: Path,
        details: Mapping[str, Any],
        options: ReadOptions,
        take: TakePicture,
    ) -> None:
        from roadboard.tracks.obstacle.gallery import draw_frames

        draw_frames(truth, submission, details, options, take)
