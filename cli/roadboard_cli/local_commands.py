"""The commands that need no server."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import roadboard
from roadboard.plain_text import one_line
from roadboard_cli.track_options import SETTINGS

Jobs = Annotated[
    int | None,
    Option(min=1, max=256, metavar="N", help="The number of threads. By default one per core, up to 4."),
]
Resize = Annotated[
    bool,
    Option(
        "--resize",
        help="The score maps cover the whole frame at another size, such as the network's own, and are to be "
        "resized to it. A file from `roadboard pack --resize` needs no option.",
    ),
]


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
    jobs: Jobs = None,
) -> None:
    """Score a submission on this machine, exactly as a site would."""
    from roadboard_cli.display import print_result, progress_bar

    for out in filter(None, (statistics, report)):
        if out.is_dir() or not out.parent.is_dir() or out.resolve() == submission.resolve():
            raise roadboard.RoadboardError(
                f"{out} cannot be written. Name a new file in a folder that exists."
            )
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


class Encoding(StrEnum):
    LOSSLESS = "lossless"
    EIGHT_BIT = "8-bit"


def pack(
    folder: Annotated[
        Path,
        Argument(
            metavar="FOLDER",
            help="The score maps, named `SEQUENCE/FRAME.npy` or in any other way that `score` takes.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The submission file to write.")],
    resize: Annotated[
        bool,
        Option(
            "--resize",
            help="The score maps cover the whole frame at another size, such as the network's own. They are "
            "stored at that size, and the file tells the scorer to resize them.",
        ),
    ] = False,
    encoding: Annotated[
        Encoding,
        Option(
            help="How scores are stored. `8-bit` rounds them all to 256 even steps on one scale. That can "
            "move the metrics by 0.7 points, so for a small file use `--resize` instead."
        ),
    ] = Encoding.LOSSLESS,
    score_range: Annotated[
        tuple[float, float] | None,
        Option(
            "--range",
            metavar="LOW HIGH",
            help="With `8-bit`: the ends of the scale. By default the lowest and the highest score.",
        ),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="The method's name on the leaderboard.")] = "",
    account: Annotated[
        str, Option(metavar="EMAIL", help="The e-mail address of a member of your team.")
    ] = "",
    author: Annotated[
        list[str] | None, Option(metavar="NAME", help="An author of the method. May be repeated.")
    ] = None,
    affiliation: Annotated[str, Option(metavar="TEXT", help="The authors' affiliation.")] = "",
    description: Annotated[str, Option(metavar="TEXT", help="A short description of the method.")] = "",
    link: Annotated[str, Option(metavar="URL", help="A link to the method's paper or code.")] = "",
    jobs: Jobs = None,
) -> None:
    """Pack a folder of road-obstacle score maps into one submission file."""
    from roadboard.limits import readable_size
    from roadboard_cli.display import progress_bar

    eight_bit = encoding is Encoding.EIGHT_BIT
    if score_range and not eight_bit:
        raise roadboard.RoadboardError("--range goes with --encoding 8-bit.")
    info = roadboard.SubmissionInfo(account, method, tuple(author or ()), affiliation, description, link)
    with progress_bar("Packing") as progress:
        count = roadboard.pack(
            folder,
            out,
            info,
            resize=resize,
            eight_bit=eight_bit,
            eight_bit_range=score_range,
            jobs=jobs,
            progress=progress,
        )
    print(f"Packed {count:,} frames into {out}: {readable_size(out.stat().st_size)}, {encoding}.")
