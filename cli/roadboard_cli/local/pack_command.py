"""`roadboard pack`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import roadboard
from roadboard_cli.local.options import Jobs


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
