"""Options that several commands share."""

from typing import Annotated

from typer import Option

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
