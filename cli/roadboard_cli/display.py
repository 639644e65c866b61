"""Progress bars on standard error, and tables on standard output."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from roadboard.metrics.metric import Metric, units_note
from roadboard.metrics.weighting import weakest_first
from roadboard.tables.columns import Column
from roadboard.tables.text import text_table
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result
from roadboard.util.parallel import Progress, no_progress
from roadboard.util.problems import printable

_MOST_IMAGES = 20


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Only for a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task(label, total=1)
        yield lambda fraction: bars.update(task, completed=fraction)


def print_result(result: Result) -> None:
    """The totals come last, where they are still on the screen."""
    track = track_named(result.track)
    if result.classes:
        _print_scores("Class", result.classes, track.class_metrics)
    rows: Mapping[str, Mapping[str, float | None]] = result.sequences
    if result.unit == "image" and len(rows) > _MOST_IMAGES:
        print(f"The {_MOST_IMAGES} weakest of {len(rows):,} images; --json has them all.")
        rows = dict(weakest_first(rows, track.metrics[0])[:_MOST_IMAGES])
    columns = [metric for metric in result.shown_metrics if not metric.is_part]
    _print_scores(result.unit.capitalize(), rows, columns)
    totals = [(metric.heading, metric.format(result.metrics[metric.name])) for metric in result.shown_metrics]
    totals += [(track.count_labels[name], f"{count:,}") for name, count in result.counts.items()]
    totals += track.summary_lines(result.details).items()
    labels, values = zip(*totals, strict=True)
    figures = [Column(printable(result.info.method), values)]
    if any((intervals := result.intervals).values()):
        spans = [
            metric.format_interval(interval) if (interval := intervals[metric.name]) else ""
            for metric in result.shown_metrics
        ]
        figures.append(Column("95% interval", spans + [""] * (len(labels) - len(spans)), is_attached=True))
    _print_table(Column("Total", labels, is_text=True), figures)
    print(f"{units_note(result.shown_metrics)} The split has {result.frames:,} images.".strip())
    if result.interval_note:
        print(textwrap.fill(result.interval_note, shutil.get_terminal_size().columns))
    if result.ignored_frames:
        print(f"Images left out, since this split does not ask for them: {result.ignored_frames:,}")


def _print_scores(
    heading: str, rows: Mapping[str, Mapping[str, float | None]], metrics: Sequence[Metric]
) -> None:
    def cells(metric: Metric) -> list[str]:
        return [metric.format(row[metric.name]) if metric.name in row else "" for row in rows.values()]

    names = Column(heading, list(map(printable, rows)), is_text=True)
    _print_table(names, [Column(metric.heading, cells(metric)) for metric in metrics])


def _print_table(names: Column, figures: Sequence[Column]) -> None:
    """A file gets each row on one line."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    print(text_table([names], figures, width))
