"""Reads what `roadboard score --json` printed."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadboard.errors import RoadboardError
from roadboard.metrics.metric import Metric
from roadboard.plain_text import one_line
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result

_HOW = "Save one with `roadboard score TRUTH SUBMISSION --json > FILE.json`."


@dataclass(frozen=True)
class SavedResult:
    """What a table needs of a result."""

    origin: str
    """How messages name it."""
    file: str
    """Empty for a `Result`."""
    method: str
    submission_path: str
    truth_path: str
    """A file has only the last parts of these two, and one from the first release has neither."""
    track: str
    truth_hash: str
    metric_revision: int
    definitions: Sequence[Metric]
    metrics: Mapping[str, float | None]
    intervals: Mapping[str, Sequence[float] | None]

    @property
    def benchmark(self) -> tuple[str, str, int]:
        """Scores are comparable only if it is the same. The hash covers the settings."""
        return self.track, self.truth_hash, self.metric_revision


def from_result(result: Result, origin: str, with_intervals: bool) -> SavedResult:
    return SavedResult(
        *(origin, "", result.info.method, result.submission_path, result.truth_path),
        *(result.track, result.truth_hash, result.metric_revision, result.definitions, result.metrics),
        result.intervals if with_intervals else {},
    )


def is_json(path: Path) -> bool:
    """By its first bytes, in any encoding that a shell's `>` writes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(256)
    return bool(re.match(r'\s*\{\s*"', head.decode(json.detect_encoding(head), "replace")))


def read_result(path: Path) -> SavedResult:
    # A pipe can be read only once.
    if path.is_dir() or (path.is_file() and not is_json(path)):
        is_empty = path.is_file() and path.stat().st_size <= 2
        reason = "is empty, so its scoring probably failed" if is_empty else "is not a saved result"
        raise RoadboardError(f"{path} {reason}. {_HOW}")
    try:
        saved = json.loads(path.read_bytes(), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise RoadboardError(
            f"{path} is not one whole JSON value: it is cut short, or has other output in it. {_HOW}"
        ) from error
    try:
        return _from_json(saved, str(path))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise RoadboardError(f"{path} is not a saved result. {_HOW}") from error


def _from_json(saved: dict[str, Any], file: str) -> SavedResult:
    return SavedResult(
        origin=file,
        file=file,
        method=one_line(saved["info"]["method"]),
        submission_path=one_line(saved.get("submission_name", "")),
        truth_path=one_line(saved.get("truth_name", "")),
        track=saved["track"],
        truth_hash=one_line(saved["truth_hash"]),
        metric_revision=int(saved["metric_revision"]),
        definitions=track_named(saved["track"]).metrics,
        metrics={name: None if score is None else float(score) for name, score in saved["metrics"].items()},
        intervals={name: _interval(*ends) for name, ends in saved["intervals"].items() if ends},
    )


def _interval(low: float, high: float) -> tuple[float, float]:
    return float(low), float(high)
