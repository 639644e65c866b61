"""Progress bars on standard error, and tables on standard output."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress as Bars
from rich.table import Column, Table

from roadboard.metrics.metric import Metric, units_note
from roadboard.metrics.weighting import weakest_first
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result
from roadboard.util.parallel import Progress
from roadboard.util.problems import printable

_MOST_IMAGES = 20
_PLAIN: dict[str, Any] = {"box": box.SIMPLE_HEAD, "pad_edge": False, "collapse_padding": True}


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:
        task = bars.add_task(label, total=1)
        yield lambda fraction: bars.update(task, completed=fraction)


def print_result(result: Result) -> None:
    """The totals come last, where they are still on the screen."""
    track = track_named(result.track)
    console = Console(markup=False, highlight=False, emoji=False)
    if result.classes:
        console.print(_table("Class", result.classes, track.class_metrics))
    rows: Mapping[str, Mapping[str, float | None]] = result.sequences
    if result.unit == "image" and len(rows) > _MOST_IMAGES:
        console.print(f"The {_MOST_IMAGES} weakest of {len(rows):,} images; --json has them all.")
        rows = dict(weakest_first(rows, track.metrics[0])[:_MOST_IMAGES])
    columns = [metric for metric in result.shown_metrics if not metric.is_part]
    console.print(_table(result.unit.capitalize(), rows, columns))
    totals = Table("Total", Column(printable(result.info.method), justify="right", overflow="fold"), **_PLAIN)
    intervals = result.intervals
    if any(intervals.values()):
        totals.add_column("95% interval", justify="right")
    for metric in result.shown_metrics:
        span = metric.format_interval(interval) if (interval := intervals[metric.name]) else None
        totals.add_row(metric.heading, metric.format(result.metrics[metric.name]), *filter(None, [span]))
    for name, count in result.counts.items():
        totals.add_row(track.count_labels[name], f"{count:,}")
    for label, text in track.summary_lines(result.details).items():
        totals.add_row(label, text)
    console.print(totals)
    console.print(f"{units_note(result.shown_metrics)} The split has {result.frames:,} images.".strip())
    if result.interval_note:
        console.print(result.interval_note)
    if result.ignored_frames:
        console.print(f"Images left out, since this split does not ask for them: {result.ignored_frames:,}")


def _table(heading: str, rows: Mapping[str, Mapping[str, float | None]], metrics: Sequence[Metric]) -> Table:
    columns = [Column(metric.heading, justify="right", no_wrap=True) for metric in metrics]
    table = Table(Column(heading, overflow="fold"), *columns, **_PLAIN)
    for name, scores in rows.items():
        cells = [metric.format(scores[metric.name]) if metric.name in scores else "" for metric in metrics]
        table.add_row(printable(name), *cells)
    return table
