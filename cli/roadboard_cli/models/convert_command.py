"""`roadboard models convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from roadboard.model_catalog import checkpoint_kind
from roadboard_worker.extras import require_models_extra


def convert(
    model: Annotated[
        str,
        Argument(metavar="MODEL", help="Whose checkpoint it is: mask2former, eam, aem, rba or mask2anomaly."),
    ],
    file: Annotated[
        Path,
        Argument(metavar="FILE", exists=True, dir_okay=False, help="A detectron2 checkpoint: .pth or .pkl."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the weights.")],
    exposure: Annotated[
        bool | None,
        Option(
            "--exposure/--no-exposure",
            help="Whether the checkpoint has had its method's outlier exposure. By default this is told from "
            "the file's last training and its name, and assumed where they do not show it.",
        ),
    ] = None,
) -> None:
    """Turn a checkpoint that a method's authors publish into weights that Roadboard can run and train.

    It runs no code from the file.
    """
    checkpoint_kind(model)  # Before the slow import.
    require_models_extra("This command")
    from roadboard_models.conversion import convert as conversion

    facts = conversion.convert(model, file, out, exposure)
    print(f"The weights are in {out}")
    for name, value in facts.items():
        print(f"  {name}: {value}")
