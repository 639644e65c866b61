"""`roadboard table`."""

import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import roadboard


class Format(StrEnum):
    TEXT = auto()
    MARKDOWN = auto()
    CSV = auto()
    LATEX = auto()


def table(
    results: Annotated[
        list[Path],
        Argument(metavar="RESULT.json...", help="What `roadboard score --json` printed, a file each."),
    ],
    format: Annotated[
        Format | None,
        Option(case_sensitive=False, help="By default as the suffix of `--out` says, or else text."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write to this .txt, .md, .csv or .tex file instead of printing."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...", help="The metrics to show, such as `auprc,fpr95`. By default the main ones."
        ),
    ] = None,
    intervals: Annotated[bool, Option("--intervals", help="Add each score's 95% interval.")] = False,
    method: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Rename a row. OLD is its name, or a result's file.")
    ] = None,
    dataset: Annotated[
        list[str] | None,
        Option(
            metavar="OLD=NEW",
            help="Rename a group of columns. OLD is its name, or one of its results' files.",
        ),
    ] = None,
    caption: Annotated[str, Option(metavar="TEXT", help="The table's caption.", show_default=False)] = "",
) -> None:
    """Make the table of a paper: methods as rows, data sets as groups of columns, and the best in bold."""
    is_terminal = out is None and sys.stdout.isatty()
    text = roadboard.table(
        results,
        format=format,
        out=out,
        metrics=metrics or (),
        intervals=intervals,
        methods=method or (),
        datasets=dataset or (),
        caption=caption,
        terminal=is_terminal,
    )
    if out is None:
        # A redirected table is UTF-8 whatever the locale, so that no name loses a letter.
        echo(text if is_terminal else text.encode(), nl=False)
