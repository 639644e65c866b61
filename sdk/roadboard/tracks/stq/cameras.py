"""For a data set that films each sequence with several cameras."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from roadboard.dataset.frames import Frame


class Cameras(NamedTuple):
    names: Sequence[str]
    """In the order of the report."""
    of_frame: Callable[[Frame], str]
