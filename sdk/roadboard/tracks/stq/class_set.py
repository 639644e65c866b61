"""A data set's classes, as the kernels number them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

VOID = 0
"""The class of pixels without a label."""


class ClassSet(NamedTuple):
    """At most 256 classes, of which the first is void."""

    names: Sequence[str]
    things: Sequence[int]
    """The numbers of the classes whose objects are tracked."""
    colours: Sequence[str]
    """As #rrggbb."""


def seem_swapped(classes: NDArray[Any], ids: NDArray[Any], is_thing: NDArray[np.bool_]) -> bool:
    """Small ids pass for classes. But they are 0 on all that the "ids" call stuff, of several kinds."""
    is_stuff = ~is_thing[ids]
    return bool(
        classes.any() and not classes[is_stuff].any() and np.count_nonzero(np.unique(ids[is_stuff])) > 1
    )
