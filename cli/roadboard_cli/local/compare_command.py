"""`roadboard compare`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import roadboard
from roadboard_cli.local.options import Jobs, Resize


def compare(
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="The ground truth, as prepared by `roadboard import`.")
    ],
    a: Annotated[Path, Argument(metavar="A", help="A submission, as for `roadboard score`.")],
    b: Annotated[Path, Argument(metavar="B", help="Another one. A difference is A's score minus B's.")],
    resize: Resize = False,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON, with unscaled scores and every row.")
    ] = False,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write the comparison as a page that works offline."),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Compare two submissions: each metric's paired difference with its interval, and where each wins."""
    from roadboard.api.arguments import require_writable
    from roadboard_cli.display import progress_bar

    if report:
        require_writable(report, (a, b))
    with progress_bar("Scoring") as progress:
        comparison = roadboard.compare(truth, a, b, resize=resize, jobs=jobs, progress=progress)
    print(json.dumps(comparison.to_json(), indent=2, allow_nan=False) if as_json else comparison)
    for warning in comparison.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if report:
        comparison.write_report(report)
