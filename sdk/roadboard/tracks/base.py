"""The base class of every track. The service knows tracks through it alone; docs/tracks.md has the recipe."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np

from roadboard.dataset.frames import Frame, FrameKey, FrameSelection
from roadboard.dataset.images import FoundImage
from roadboard.dataset.truth import Truth, unit_of
from roadboard.errors import InvalidLabels, RoadboardError
from roadboard.metrics import jackknife
from roadboard.metrics.metric import Metric
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.diagnostics import Curve, Gallery, Table, TakePicture
from roadboard.tracks.result import Result, Scores, Statistics, pooled
from roadboard.util.parallel import Progress


@dataclass(frozen=True)
class Setting:
    """A choice that an organizer makes when importing ground truth.

    It becomes an option of `roadboard import`, and a key of `settings` in `roadboard.import_labels`.

    Example:
        >>> setting = Setting("max_depth", "Ignore what is further away.", metavar="METRES")  # --max-depth
    """

    name: str
    """A Python identifier. The option has a dash for each underscore."""
    help: str
    parse: Callable[[str], Any] = float
    """Turns the option's text into a value, or raises ValueError. `bool` makes it a flag without a value."""
    metavar: str = "VALUE"
    """What `--help` calls the value."""
    opposite: tuple[str, str] | None = None
    """For a flag: the name and the help of a second one, which sets it to False."""
    count: int = 1
    """How many values the option takes. Several are parsed one by one, and make a tuple."""


@dataclass(frozen=True)
class ImportRequest:
    """What an organizer asked `roadboard import` for."""

    format: str
    """One of the track's `import_formats`."""
    sources: Sequence[Path]
    """Files or folders of ground truth. They exist."""
    out: Path
    """The folder for `writing_truth`."""
    selection: FrameSelection
    """The lines of `--frames`. Import only the frames that it `wants`."""
    jobs: int
    """How many threads may be used."""
    progress: Progress
    """To be called with the fraction done."""
    settings: Mapping[str, Any]
    """Only those of the track's `settings` that the organizer gave."""
    images: Sequence[Path]
    """The sources of `--images`, for `find_images`."""


class Scored(Protocol):
    """What a result needs to know of its ground truth. A `Truth` has all of it."""

    @property
    def hash(self) -> str: ...
    @property
    def sequences(self) -> Sequence[str]: ...
    @property
    def frames(self) -> Sequence[Frame]: ...
    @property
    def settings(self) -> Mapping[str, Any]: ...


class Track(ABC):
    """A task: how its ground truth is imported, and how a submission is validated and scored.

    A subclass sets `name`, `title`, `metrics` and `import_formats`, and implements the four abstract methods.
    All else is optional. Its package names it in the entry-point group `roadboard.tracks`:

        [project.entry-points."roadboard.tracks"]
        depth = "roadboard_depth:DepthTrack"

    Every process loads every track, so import heavy libraries inside the methods that use them.
    """

    name: str
    """The entry point's name. Prepared ground truth and sites store it, so it must never change."""
    title: str
    """The task's name on pages."""
    metrics: Sequence[Metric]
    """A leaderboard ranks by the first, unless its organizers choose otherwise."""
    import_formats: Sequence[str]
    """The values of FORMAT in `roadboard import FORMAT` that lead to this track."""

    metric_revision: int = 1
    """Raise it whenever the same submission and ground truth would score differently. Sites then rescore."""
    settings: Sequence[Setting] = ()
    """What an organizer can choose at import."""
    task: str = ""
    """A paragraph on what a method must do, for a challenge's page."""
    submission_help: str = ""
    """A sentence or two on what a team uploads."""
    class_metrics: Sequence[Metric] = ()
    """The columns of `Result.classes`."""
    count_labels: Mapping[str, str] = MappingProxyType({})
    """A label for each key of `Result.counts`."""
    shared_statistics: Collection[str] = ()
    """The names of the statistics that have no row for each sequence, and so are never summed."""
    cluster_unit: str = "cluster"
    """What pages call one of the `clusters`."""
    file_types: Sequence[str] = ()
    """Such as "NumPy" or "PNG": lets another track say that a file was probably meant for this one."""
    frame_list_field: int | None = None
    """The same for a protobuf submission: the number of the field that holds its frames."""
    capture_hz: float | None = None
    """The frame rate to which a submission's `frame_dt` refers, where all of the track's data has one."""
    metrics_message: str | None = None
    """The name of the protobuf message that `encode_metrics` writes, where the track has one."""
    can_resize: bool = False
    """Whether it follows `ReadOptions.resize`. If not, `--resize` is refused, and pages do not offer it."""

    @abstractmethod
    def import_labels(self, request: ImportRequest) -> Truth:
        """Reads a data set's ground truth, and stores a record for each frame with `writing_truth`.

        The same labels must give the same record however their file was encoded. That is how a site
        notices that hidden labels are about to become public.

        Raises:
            InvalidLabels: The sources cannot be imported. The message says why.
        """

    @abstractmethod
    def check(
        self, frames: Sequence[Frame], submission: Path, options: ReadOptions, settings: Mapping[str, Any]
    ) -> Receipt:
        """Validates a submission without the ground truth, usually with `read_frame_files`.

        Args:
            frames: The names and sizes of the split's frames.
            submission: A stranger's file, folder or archive.
            options: To be passed on to `read_frame_files`.
            settings: Those of the ground truth, which are public. They are empty while a frozen leaderboard
                hides new ground truth. Then refuse only what no settings would allow.

        Raises:
            InvalidSubmission: Exactly when `score` would. Teams see the message free of charge, so an
                error that depended on the ground truth would leak it.
        """

    @abstractmethod
    def score(self, truth: Truth, submission: Path, options: ReadOptions) -> Result:
        """Compares a submission with the ground truth, and returns `self.result(...)` of its statistics.

        Raises:
            InvalidSubmission: Exactly when `check` would.
        """

    @abstractmethod
    def compute(self, totals: Statistics) -> Scores:
        """Returns each metric by name, from statistics that are summed over some sequences.

        It gives the scores of the split, of each sequence, and of the parts behind the intervals.
        A metric that these totals cannot define is None or NaN. Infinity counts as the end of the
        metric's range, or as None if it has no end there.
        """

    def result(self, truth: Scored, receipt: Receipt, statistics: Statistics, **figures: Any) -> Result:
        """Returns the `Result` for `score`.

        Args:
            truth: As given to `score`.
            receipt: From reading the submission.
            statistics: Arrays by name, each with one row for each of `truth.sequences`. Rows must add up:
                keep sums and counts, not means.
            **figures: The result's `classes`, `counts` or `details`. Also its `metrics` or `sequences`,
                where the track has more exact ones than `compute` gives.
        """
        rows = self._rows(statistics)
        for name, array in rows.items():
            if np.shape(array)[:1] != (len(truth.sequences),) and "sequences" not in figures:
                raise RoadboardError(
                    f'The {self.name} track\'s statistic "{name}" has the shape {np.shape(array)}. '
                    f"It needs a row for each of the {len(truth.sequences)} sequences: see "
                    "`Truth.sum_by_sequence`."
                )
        if figures.get("classes") and not self.class_metrics:
            raise RoadboardError(f"The {self.name} track gives `classes`, so it needs `class_metrics`.")
        figures |= {
            name: _as_json(figures[name]) for name in figures.keys() & {"classes", "counts", "details"}
        }
        if "sequences" not in figures:
            figures["sequences"] = {
                sequence: self._finite_scores({name: array[number] for name, array in rows.items()})
                for number, sequence in enumerate(truth.sequences)
            }
        if "metrics" not in figures:
            figures["metrics"] = self.combine(statistics, [1] * len(figures["sequences"]))
        return Result(
            track=self.name,
            truth_hash=truth.hash,
            metric_revision=self.metric_revision,
            statistics=statistics,
            info=receipt.info,
            frames=receipt.frames,
            ignored_frames=receipt.ignored_frames,
            warnings=receipt.warnings,
            resize=receipt.resize,
            unit=unit_of(truth.settings),
            undefined_metrics=tuple(self.undefined_metrics(truth.settings)),
            definitions=self.metrics,
            leave_out=partial(self.leave_out, dict(truth.settings)),
            clusters=self.clusters(truth, list(figures["sequences"])),
            cluster_unit=self.cluster_unit,
            **figures,
        )

    def combine(self, statistics: Statistics, multiplicities: Sequence[int]) -> Scores:
        """Returns the metrics of a split in which each sequence occurs the given number of times."""
        return self._finite_scores(pooled(self._rows(statistics), multiplicities))

    def clusters(self, truth: Scored, sequences: Sequence[str]) -> Sequence[str]:
        """Returns a name for each of a result's sequences, which those that are not independent share.

        Intervals then count these names, and not the sequences. Return none if all are independent.
        """
        return ()

    def leave_out(
        self, settings: Mapping[str, Any], statistics: Statistics, groups: jackknife.Groups
    ) -> list[Scores]:
        """Returns the metrics of all sequences, and then those without each group, for the intervals."""
        return self._scores_of_each(self._sums(statistics, groups))

    def _sums(self, statistics: Statistics, groups: jackknife.Groups) -> Statistics:
        return {name: jackknife.leave_out(rows, groups) for name, rows in self._rows(statistics).items()}

    def _scores_of_each(self, sums: Statistics) -> list[Scores]:
        return [
            self._finite_scores(dict(zip(sums, each, strict=True)))
            for each in zip(*sums.values(), strict=True)
        ]

    def _rows(self, statistics: Statistics) -> Statistics:
        return {name: array for name, array in statistics.items() if name not in self.shared_statistics}

    def _finite_scores(self, totals: Statistics) -> Scores:
        """JSON has no NaN or infinity, and no NumPy types."""
        computed, scores = self.compute(totals), {}
        for metric in self.metrics:
            if metric.name not in computed:
                raise RoadboardError(f'The {self.name} track\'s `compute` gives no "{metric.name}".')
            value = math.nan if (given := computed[metric.name]) is None else float(given)
            value = metric.clip(value) if math.isinf(value) else value
            scores[metric.name] = value if math.isfinite(value) else None
        return scores

    def require_can_resize(self) -> None:
        """Raises RoadboardError unless the track takes predictions at another size than the frame's."""
        if not self.can_resize:
            raise RoadboardError(
                f"The {self.name} track cannot resize predictions. "
                "Save them at their frames' own size, and leave out the resize option."
            )

    def protocol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """Returns the ground truth's settings in words, by label. They are public."""
        return {name.replace("_", " ").capitalize(): str(value) for name, value in settings.items()}

    def undefined_metrics(self, settings: Mapping[str, Any]) -> Collection[str]:
        """Returns the names of the metrics that ground truth with these settings never gives."""
        return ()

    def moment_of(self, frame: Frame) -> str:
        """Returns a name that the frames of a sequence share if they were taken at one time, by any camera.

        A site refuses a public and a hidden split whose moments alternate.
        """
        return frame.name

    def subset_index(self, truth: Truth, numbers: Sequence[int]) -> dict[str, Any]:
        """Returns the `index` that an import of only these frames would have. They are whole sequences.

        A split with a private part needs it. A track without an index can leave it as it is.

        Raises:
            InvalidLabels: These frames cannot be scored alone.
        """
        if truth.index:
            raise InvalidLabels(f"The {self.name} track has an index, and no `subset_index` to divide it.")
        return {}

    def label_content(self, record: bytes) -> bytes | None:
        """Returns a frame's labels without names or ids, by which a site knows them again.

        Return None for a blank frame, such as unrelated data sets have in common.
        """
        return record

    def findings(self, details: Mapping[str, Any]) -> list[Table | Curve]:
        """Returns a result's `details` as tables and curves for its page."""
        return []

    def summary_lines(self, details: Mapping[str, Any]) -> dict[str, str]:
        """Returns what `roadboard score` prints under the totals, by label."""
        return {}

    def illustrate(
        self, truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions
    ) -> Gallery:
        """Reads a scored submission again, and draws the frames that its `details` point at."""
        return Gallery([], {})

    def draw_frames(
        self,
        truth: Truth,
        submission: Path,
        details: Mapping[str, Any],
        options: ReadOptions,
        take: TakePicture,
    ) -> None:
        """Reads a scored submission again, and gives `take` each frame's number and an RGB picture of it."""
        raise NotImplementedError(f"The {self.name} track cannot draw every frame.")

    def find_images(self, request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
        """Yields the camera images of the `wanted` frames from `request.images`. It may yield others too."""
        return iter(())

    def sample_files(
        self, frames: Sequence[Frame], settings: Mapping[str, Any]
    ) -> Iterator[tuple[str, bytes]]:
        """Yields the path and the bytes of each file of a submission that passes `check`.

        A site offers them to everyone as one tar.gz, which it keeps in memory. So make them compress well.
        It adds a `method.binproto` with a method's name, which `read_frame_files` reads.

        Args:
            frames: The names and sizes of the split's frames.
            settings: Those of the ground truth.
        """
        raise NotImplementedError(f"The {self.name} track has no sample submission.")

    def encode_metrics(self, scores: Scores, frame_dt: int | None, runtime_ms: float | None) -> bytes:
        """Returns the scores as the protobuf message that `metrics_message` names."""
        raise NotImplementedError(f"The {self.name} track has no metrics message.")

    @property
    def has_pictures(self) -> bool:
        """Whether it implements `illustrate`."""
        return type(self).illustrate is not Track.illustrate

    @property
    def can_draw_frames(self) -> bool:
        """Whether it implements `draw_frames`."""
        return type(self).draw_frames is not Track.draw_frames

    @property
    def offers_sample(self) -> bool:
        """Whether it implements `sample_files`."""
        return type(self).sample_files is not Track.sample_files

    @property
    def has_images(self) -> bool:
        """Whether it implements `find_images`."""
        return type(self).find_images is not Track.find_images


def _as_json(value: Any) -> Any:
    """As a site stores it: without NumPy's types, and with None for NaN and infinity."""
    return json.loads(json.dumps(value, default=lambda array: array.tolist()), parse_constant=lambda _: None)
