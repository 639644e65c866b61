"""Compares two submissions."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from roadboard.api.arguments import StrPath, existing, open_truth
from roadboard.api.scoring import score
from roadboard.dataset.truth import Truth
from roadboard.errors import InvalidSubmission, OverLimit, RoadboardError
from roadboard.metrics.differences import Difference, PairedScores, Side, pair_scores
from roadboard.tables.comparison import comparison_text
from roadboard.tables.saved_results import is_json
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result
from roadboard.util.parallel import Progress, no_progress


@dataclass(frozen=True)
class Comparison(PairedScores):
    """Two submissions side by side, as `compare` returns them. `print` shows it as the command does.

    Attributes:
        names: Those of A and B.
        differences: For each metric, its `name`, A's score as `first`, B's as `second`, their `difference`,
            its 95% `interval`, and `ahead`. That is 0 for A, 1 for B, and None if they are equal or the
            interval includes zero. Without an interval, a lead could be due to chance.
        breakdowns: The same without intervals, by class and by sequence, in each one's `rows`.
        warnings: Sentences on what is probably a mistake.

    Example:
        >>> overall = roadboard.compare("prepared", "new", "old").metrics["overall"]
        >>> print(overall.difference, overall.interval, overall.verdict)
    """

    names: tuple[str, str]
    warnings: tuple[str, ...]
    track: str
    truth_hash: str
    metric_revision: int

    @property
    def metrics(self) -> dict[str, Difference]:
        """The `differences` by metric name."""
        return {row.name: row for row in self.differences}

    def __str__(self) -> str:
        return comparison_text(self, self.names, shutil.get_terminal_size((100, 24)).columns).rstrip()

    def to_json(self) -> dict[str, Any]:
        """Returns what `roadboard compare --json` prints, ready for `json.dumps`."""
        return asdict(self)

    def write_report(self, out: StrPath) -> None:
        """Writes the comparison as one offline HTML file.

        Args:
            out: The file to write.
        """
        from markupsafe import Markup

        from roadboard.report.rendering import STYLES, environment

        page = environment().get_template("offline_comparison.html")
        styles = Markup((STYLES / "look.css").read_text("utf-8"))
        text = page.render(
            comparison=self, track=track_named(self.track), scorer_version=version("roadboard"), styles=styles
        )
        Path(out).write_text(text, "utf-8")


def compare(
    truth: Truth | StrPath | Result,
    a: StrPath | Result,
    b: StrPath | Result | None = None,
    *,
    names: tuple[str, str] | None = None,
    resize: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Returns each metric's paired difference with its interval, and where each submission is ahead.

    Call it as `compare(truth, a, b)`, or as `compare(a, b)` with two `Result`s.

    Args:
        truth: Prepared ground truth, or its folder.
        a: A submission as for `score`, or its `Result`.
        b: The other one. A difference is A's score minus B's.
        names: What to call them. By default their methods' names and their paths.
        resize: As for `score`.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.

    Raises:
        InvalidSubmission: A submission is not valid. The message says which.
        RoadboardError: As `score`, or the results are not of one ground truth and metric revision.

    Example:
        >>> print(roadboard.compare("prepared", "new.zip", "old.zip"))
        >>> print(roadboard.compare(new_metric.compute(), old_metric.compute(), names=("New", "Old")))
    """
    if isinstance(truth, Result) and isinstance(a, Result) and b is None:
        return _compare_results(truth, a, names)
    if isinstance(truth, Truth | str | PathLike) and b is not None:
        first, second = _scored(open_truth(truth), (a, b), resize, jobs, progress)
        return _compare_results(first, second, names)
    raise RoadboardError(
        "Give the ground truth and two submissions, or only two Results from `score` or `compute`."
    )


def _scored(
    truth: Truth, sides: Sequence[StrPath | Result], resize: bool, jobs: int | None, progress: Progress
) -> list[Result]:
    paths = {
        side: existing(each) for side, each in zip("AB", sides, strict=True) if not isinstance(each, Result)
    }
    for side, path in paths.items():
        if is_json(path):
            raise RoadboardError(
                f"{side} ({path}) is JSON, not a submission. A saved result is not enough for paired "
                "intervals, so give the predictions that were scored. `roadboard table` takes saved results."
            )
    scored: dict[Path, Result] = {}
    for side, path in paths.items():
        if path in scored:
            continue
        try:
            scored[path] = score(
                truth,
                path,
                resize=resize,
                jobs=jobs,
                progress=lambda fraction: progress((len(scored) + fraction) / len(set(paths.values()))),
            )
        except (InvalidSubmission, OverLimit) as error:
            error.args = (f"{side} ({path}): {error}",)
            raise
    return [each if isinstance(each, Result) else scored[Path(each)] for each in sides]


def _compare_results(a: Result, b: Result, names: tuple[str, str] | None) -> Comparison:
    if a.track != b.track:
        raise RoadboardError(f"A is of the {a.track} track and B of the {b.track} track.")
    if a.truth_hash != b.truth_hash or list(a.sequences) != list(b.sequences):
        raise RoadboardError(
            f"A ({a.frames:,} images) and B ({b.frames:,}) were scored against different ground truth. "
            "A comparison needs the same labels, sequences and settings."
        )
    if a.metric_revision != b.metric_revision:
        raise RoadboardError("A and B were scored with different revisions of the metrics. Score both again.")
    class_metrics, shown = track_named(a.track).class_metrics, a.shown_metrics
    paired = pair_scores(_side(a), _side(b), shown, class_metrics, shown[0], len(a.sequences), a.unit)
    warnings = [f"{side}: {warning}" for side, each in (("A", a), ("B", b)) for warning in each.warnings]
    if (a.metrics, a.sequences) == (b.metrics, b.sequences):
        warnings.append(f"A and B have the same scores in every {a.unit}. Are they the same predictions?")
    return Comparison(
        **vars(paired),
        names=names or (_name(a) or "A", _name(b) or "B"),
        warnings=tuple(warnings),
        track=a.track,
        truth_hash=a.truth_hash,
        metric_revision=a.metric_revision,
    )


def _side(result: Result) -> Side:
    deviations = {name: result.deviations[name] for name, ends in result.intervals.items() if ends}
    return Side(result.metrics, deviations, result.interval_note, result.classes, result.sequences)


def _name(result: Result) -> str:
    method, path = result.info.method, result.submission_path
    return f"{method} ({path})" if method and path else method or path
