"""`roadboard score`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import roadboard
from roadboard_cli.local.options import Jobs, Resize


def score(
    truth: Annotated[
        Path, Argument(metavar="DIR", help="The ground truth, as prepared by `roadboard import`.")
    ],
    submission: Annotated[
        Path,
        Argument(
            metavar="SUBMISSION", help="The predictions: a file, a folder, or a tar, tar.gz or zip archive."
        ),
    ],
    resize: Resize = False,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON. Its scores are not scaled for display, so 85% is 0.85.")
    ] = False,
    statistics: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also save each sequence's statistics, as a NumPy .npz file."),
    ] = None,
    report: Annotated[
        Path | None,
        Option(
            metavar="FILE.html",
            help="Also write a report with tables, curves and pictures, as one page that works offline.",
        ),
    ] = None,
    pictures: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Also save pictures of the failures in this folder. They replace those of an earlier run.",
        ),
    ] = None,
    all_frames: Annotated[
        bool, Option("--all", help="With --pictures: draw every frame, and not only the worst.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Score a submission on this machine, exactly as a site would."""
    from roadboard.api.arguments import require_writable
    from roadboard_cli.display import print_result, progress_bar

    for out in filter(None, (statistics, report)):
        require_writable(out, [submission])
    if all_frames and not pictures:
        raise roadboard.RoadboardError("--all draws every frame, so it needs a folder: add --pictures DIR.")
    if pictures:
        from roadboard.api.reporting import picture_folder

        if pictures.resolve() in (out.resolve() for out in (statistics, report) if out):
            raise roadboard.RoadboardError(f"{pictures} cannot be both a file and the pictures' folder.")
        picture_folder(roadboard.open_truth(truth), submission, pictures, all_frames)
    with progress_bar("Scoring") as progress:
        result = roadboard.score(truth, submission, resize=resize, jobs=jobs, progress=progress)
    if as_json:
        print(json.dumps(result.to_json(), indent=2, allow_nan=False))
    else:
        print_result(result)
    for warning in result.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if statistics:
        result.save_statistics(statistics)
    if report:
        with progress_bar("Drawing") as progress:
            roadboard.write_report(truth, submission, result, report, jobs=jobs, progress=progress)
    if pictures:
        with progress_bar("Saving pictures") as progress:
            saved = roadboard.save_pictures(
                truth, submission, result, pictures, all_frames=all_frames, jobs=jobs, progress=progress
            )
        none = "No frame has a fault of the kinds that are drawn. --all draws every frame."
        print(f"Saved {len(saved):,} pictures in {pictures}." if saved else none, file=sys.stderr)
