"""What each kind of job asks of its child, and the answers that it can get."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadboard.api.subsetting import subset
from roadboard.dataset.frames import Frame
from roadboard.dataset.truth import Truth
from roadboard.model_catalog import RunSettings
from roadboard.submission.info import SubmissionInfo
from roadboard_worker.process.messages import Request

STATISTICS_FILE = "statistics.npz"
PICTURES_FILE = "pictures.zip"


@dataclass(frozen=True, kw_only=True)
class FileRequest(Request):
    truth: Path
    submission: Path
    resize: bool
    threads: int | None
    part: list[str] | None = None
    """The sequences to read, if not all."""

    def open_truth(self, folder: Path) -> Truth:
        return Truth(folder) if self.part is None else subset(folder, self.part)


@dataclass(frozen=True, kw_only=True)
class ScoreRequest(FileRequest):
    module = "roadboard_worker.jobs.score_child"
    other_splits: dict[str, Path]
    """The ground truth of each split whose frames the file may not hold."""
    only_checks: bool = False
    progress: tuple[float, float] = (0, 1)
    """The part of the job's progress that this request covers."""


@dataclass(frozen=True)
class Invalid:
    problems: list[str]
    info: SubmissionInfo | None


@dataclass(frozen=True)
class Checked:
    info: SubmissionInfo
    warnings: list[str]


@dataclass(frozen=True)
class Scored:
    result: dict[str, Any]
    """`Result.to_json()`. The statistics are in STATISTICS_FILE."""


@dataclass(frozen=True, kw_only=True)
class DrawRequest(FileRequest):
    module = "roadboard_worker.jobs.draw_child"
    details: dict[str, Any]
    images: Path | None
    """The folder of the split's camera images."""


@dataclass(frozen=True)
class Drawn:
    sections: dict[str, list[dict[str, Any]]]
    """By their pictures' folder in PICTURES_FILE: the hash of the images that they show, or "" for none."""


@dataclass(frozen=True, kw_only=True)
class IntervalsRequest(Request):
    module = "roadboard_worker.jobs.intervals_child"
    truth: Path
    statistics: Path
    metrics: dict[str, Any]
    sequences: dict[str, Any]
    submission: Path | None = None
    """Given once the statistics have proved not to be enough."""
    resize: bool
    threads: int | None


@dataclass(frozen=True)
class NewIntervals:
    intervals: dict[str, Any]
    note: str
    deviations: dict[str, list[float]]
    needs_file: bool


@dataclass(frozen=True, kw_only=True)
class DeviceRequest(Request):
    module = "roadboard_worker.jobs.predict_child"
    device: str | None


@dataclass(frozen=True)
class DeviceFound:
    words: str


@dataclass(frozen=True, kw_only=True)
class PredictRequest(DeviceRequest):
    settings: RunSettings
    method: str | None
    images: Path
    frames: list[Frame]
    stills: bool
    weights_folder: Path
    out: Path
    room: int
    """The most bytes that the file may take."""


@dataclass(frozen=True)
class Refused:
    """Why a model would not run, such as for want of weights."""

    reason: str
