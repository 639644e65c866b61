"""Takes apart what `update` was given: images or batches of them, and their names."""

from numbers import Integral
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard import limits
from roadboard.errors import InvalidArrays
from roadboard.tracks.panoptic.array_runs import split_runs
from roadboard.util.arrays import as_array

_MOST_CHANNELS = 4
_FEW_ROWS = 16
"""No batch has more frames and rows than this, and frames as narrow as a colour has channels."""


def images_of(value: Any, name: str, hint: str = "") -> list[NDArray[Any]]:
    """One image, a batch, or a list of images of any sizes. `hint` is for a batch with several channels."""
    if (
        isinstance(value, list | tuple)
        and value
        and all(len(getattr(each, "shape", ())) > 1 for each in value)
    ):
        return [image for each in value for image in images_of(each, name, hint)]
    array = as_array(value, name)
    if array.dtype.kind not in "fiub":
        found = array.dtype if array.ndim else type(value).__name__
        raise InvalidArrays(f"`{name}` must be an array or a tensor of real numbers, not {found}.")
    shape = array.shape
    if array.ndim == 4 and shape[1] == 1:
        array = array[:, 0]
    elif array.ndim in (3, 4) and shape[-1] == 1:
        array = array[..., 0]
    has_channels_last = array.ndim == 3 and array.shape[2] <= _MOST_CHANNELS < _FEW_ROWS < min(
        array.shape[:2]
    )
    if array.ndim not in (2, 3) or 0 in array.shape[-2:] or has_channels_last:
        raise InvalidArrays(
            f"`{name}` has the shape {shape}. It must be (height, width), or (batch, height, width)."
            + hint * (array.ndim > 2)
        )
    if array.shape[-2] * array.shape[-1] > limits.IMAGE_PIXELS:
        raise InvalidArrays(
            f"`{name}` has the shape {shape}, over the limit of {limits.IMAGE_PIXELS:,} pixels."
        )
    return [array] if array.ndim == 2 else list(array)


def require_equal_counts(images: dict[str, list[NDArray[Any]]], hint: str = "") -> int:
    if len(counts := set(map(len, images.values()))) > 1:
        found = ", ".join(
            f"`{name}` holds {len(each)}" + (f" of shape {each[0].shape}" if each else "")
            for name, each in images.items()
        )
        raise InvalidArrays(f"The arguments hold different numbers of images: {found}.{hint}")
    return counts.pop()


def names_of(given: Any, count: int, name: str) -> list[str]:
    """One name for the whole batch, or one for each image, as a data loader collates them."""
    listed = given.tolist() if hasattr(given, "tolist") else given
    names = list(listed) if isinstance(listed, list | tuple | range) else [listed] * count
    names = [each.tolist() if hasattr(each, "tolist") else each for each in names]
    if len(names) != count:
        raise InvalidArrays(f"`{name}` has {len(names)} names for a batch of {count}.")
    for each in names:
        if not isinstance(each, str | Integral | PurePath) or each == "":
            raise InvalidArrays(
                f"`{name}` must be a name or a whole number, or one for each image, not {each!r}."
            )
    return list(map(str, names))


def last_of_runs(*images: NDArray[Any]) -> NDArray[np.intp]:
    """The flat offsets of the pixels that end a row, or after which any of the images changes."""
    height, width = images[0].shape
    ends = np.arange(1, height + 1, dtype=np.int32) * width
    for image in images:
        comparable = image if image.itemsize <= 8 else image.astype(np.float64)
        ends = split_runs(comparable, ends, np.ones(len(ends), bool))[0]
    return np.asarray(ends - 1, np.intp)


def values_at(image: NDArray[Any], offsets: NDArray[np.intp]) -> NDArray[Any]:
    return np.asarray(image[np.divmod(offsets, image.shape[1])])
