"""`roadboard import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import roadboard
from roadboard.plain_text import one_line
from roadboard_cli.local.options import Jobs
from roadboard_cli.track_options import SETTINGS


def import_labels(
    context: Context,
    format: Annotated[str, Argument(metavar="FORMAT", help="The data set's format.")],
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="The label files, or folders that hold them.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the prepared ground truth to.")],
    frames: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Import only the frames that this file lists, in lines of `sequence,frame` or `sequence`.",
        ),
    ] = None,
    images: Annotated[
        list[Path] | None,
        Option(
            metavar="SOURCE",
            help="Also copy the frames' images from here, for `roadboard models`. May be repeated.",
        ),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Prepare a data set's labels as ground truth for scoring.

    Each installed track adds its own formats and settings to this command.
    """
    from roadboard_cli.display import progress_bar

    for source in sources:
        if "values" in context.meta[SETTINGS] and "=" in source.name and not source.exists():
            raise roadboard.RoadboardError(
                f"{source} does not exist. If it belongs to --values, join it with a comma and no space."
            )
    with progress_bar("Importing") as progress:
        truth = roadboard.import_labels(
            format,
            sources,
            out,
            frames=frames,
            images=images or (),
            settings=context.meta[SETTINGS],
            jobs=jobs,
            progress=progress,
        )
    print(f"Prepared the {truth.track} ground truth in {out}{', with its images' if images else ''}")
    for name, value in {**truth.summary, "Hash": truth.hash}.items():
        print(f"  {name}: {value}")
    for frame, reason in truth.skipped.items():
        print(one_line(f"Skipped {frame}: {reason}"))
