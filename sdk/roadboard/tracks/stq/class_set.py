"""A data set's classes, as the kernels number them."""

from collections.abc import Sequence
from typing import NamedTuple

VOID = 0
"""The class of pixels without a label."""


class ClassSet(NamedTuple):
    """At most 256 classes, of which the first is void."""

    names: Sequence[str]
    things: Sequence[int]
    """The numbers of the classes whose objects are tracked."""
    colours: Sequence[str]
    """As #rrggbb."""
