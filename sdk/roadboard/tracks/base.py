"""What every track provides. The service knows tracks through this interface alone."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from roadboard.dataset.frames import Frame, FrameKey, FrameSelection
from roadboard.metrics.metric import Metric
from roadboard.util.parallel import Progress

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from roadboard.dataset.images import FoundImage
    from roadboard.dataset.truth import Truth
    from roadboard.submission.reader import ReadOptions, Receipt
    from roadboard.tracks.diagnostics import Curve, Gallery, Table
    from roadboard.tracks.result import Result, Scores, Statistics


@dataclass(frozen=True)
class ImportRequest:
    format: str
    sources: Sequence[Path]
    out: Path
    selection: FrameSelection
    jobs: int
    progress: Progress
    settings: Mapping[str, float]
    """Only those that the organizer gave, and only names from the track's `setting_names`."""
    images: Sequence[Path]


class Track(Protocol):
    name: str
    title: str
    metric_revision: int
    """Raised whenever the same file and labels would get another score."""
    metrics: Sequence[Metric]
    class_metrics: Sequence[Metric]
    count_labels: Mapping[str, str]
    """For the keys of `Result.counts`."""
    ranking_metric: str
    import_formats: Sequence[str]
    setting_names: Sequence[str]
    frame_list_field: int
    file_types: Sequence[str]
    """With the protobuf field above, these tell when a file was sent to another track than its own."""
    submission_help: str
    """A sentence or two on what a team uploads."""
    task: str
    """A paragraph on what a method must do."""
    capture_hz: float | None
    """The frame rate to which a file's `frame_dt` refers, where all of the track's data has one."""
    metrics_message: str | None
    """The name of the protobuf message that `encode_metrics` writes, where the track has one."""

    def protocol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """A truth's settings in words. They are public."""

    def undefined_metrics(self, settings: Mapping[str, Any]) -> Collection[str]:
        """The names of those that a truth with these settings never gives."""

    def import_labels(self, request: ImportRequest) -> Truth: ...

    def find_images(self, request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
        """It may give others too."""

    def label_content(self, record: bytes) -> bytes | None:
        """One frame's labels without names or ids, by which a site knows them again.

        None for a blank frame, such as unrelated data sets have in common.
        """

    def check(
        self,
        frames: Sequence[Frame],
        submission: Path,
        options: ReadOptions,
        settings: Mapping[str, Any] | None = None,
    ) -> Receipt:
        """Raises InvalidSubmission exactly when `score` would, without the labels.

        A truth's `settings` are public, and only add warnings.
        """

    def score(self, truth: Truth, submission: Path, options: ReadOptions) -> Result: ...

    def combine(self, statistics: Statistics, multiplicities: Sequence[int]) -> Scores:
        """The metrics of a split in which each sequence occurs the given number of times."""

    def combine_many(self, statistics: Statistics, multiplicities: NDArray[Any]) -> list[Scores]:
        """`combine` for each row, quickly, and equal to it but for rounding."""

    def findings(self, details: Mapping[str, Any]) -> list[Table | Curve]: ...

    def illustrate(
        self, truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions
    ) -> Gallery:
        """Reads a scored submission again, and draws the frames that its details point at."""

    def encode_metrics(self, scores: Scores, frame_dt: int | None, runtime_ms: float | None) -> bytes: ...
