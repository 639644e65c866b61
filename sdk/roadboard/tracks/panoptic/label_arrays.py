"""Checks the classes and instance ids that a caller gives, as runs: there are far fewer than pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import InvalidArrays, Problem
from roadboard.formats.png import require_within_limits
from roadboard.tracks.panoptic.array_runs import split_runs
from roadboard.tracks.panoptic.classes import CLASS_COUNT, THINGS, UNDEFINED
from roadboard.tracks.panoptic.segments import IS_THING
from roadboard.tracks.stq.class_set import seem_swapped
from roadboard.util.arrays import as_array
from roadboard.util.whole_numbers import whole_numbers

_ARGMAX = "If these are logits or probabilities, take their argmax over the classes."
_NEAREST = "To resize labels, take the nearest pixel."
_SWAPPED = "`classes` and `instances` are swapped"


class LabelRuns(NamedTuple):
    height: int
    width: int
    ends: NDArray[np.int32]
    classes: NDArray[np.uint16]
    thing_ids: NDArray[Any]
    """Of the runs whose class has instances."""


def label_runs(classes: Any, instances: Any) -> LabelRuns:
    class_image, id_image = _image(classes, "classes"), _image(instances, "instances")
    if class_image.shape != id_image.shape:
        raise InvalidArrays(f"Need two images of one shape, not {class_image.shape} and {id_image.shape}.")
    height, width = class_image.shape
    row_ends = np.arange(1, height + 1, dtype=np.int32) * width
    ends, _, found = split_runs(class_image, row_ends, np.ones(height, bool))
    found = whole_numbers(found, classes, "classes", f"{_ARGMAX} {_NEAREST}")
    if not _are_classes(found):
        hint = f" Perhaps {_SWAPPED}." if _are_classes(id_image) and (id_image != 0).mean() > 0.5 else ""
        raise InvalidArrays(
            f"Classes go from 0 to {CLASS_COUNT - 1}, not {found.min()} to {found.max()}.{hint}"
        )
    found = found.astype(np.uint16)
    is_undefined = found == UNDEFINED
    if 2 * np.diff(ends, prepend=0)[is_undefined].sum() > class_image.size:
        _refuse_swapped(id_image, ends, found)
    is_thing = IS_THING[found]
    ends, sources, ids = split_runs(id_image, ends, is_thing)
    thing_ids = whole_numbers(ids[is_thing[sources]], instances, "instances", _NEAREST)
    return LabelRuns(height, width, ends, found[sources], thing_ids)


def one_number(value: Any, name: str) -> int:
    """It may be a tensor, as a data loader makes of numbers."""
    array = _array(value, name)
    if array.size != 1:
        raise InvalidArrays(f"`{name}` must be one number, but has the shape {array.shape}.")
    return int(whole_numbers(array, value, name).item())


def _array(value: Any, name: str) -> NDArray[Any]:
    array = as_array(value, name)
    if array.dtype.kind not in "iuf" or array.itemsize > 8:
        found = "text" if array.dtype.kind in "SU" else array.dtype
        raise InvalidArrays(f"`{name}` must hold integers of up to 64 bits, not {found}.")
    return array


def _image(value: Any, name: str) -> NDArray[Any]:
    image = _array(value, name)
    shape = image.shape
    # Waymo's own decoder gives images a last axis of length 1, and a batch of one has a first.
    if image.ndim > 2 and shape[-1] == 1:
        image = image[..., 0]
    while image.ndim > 2 and len(image) == 1:
        image = image[0]
    if image.ndim != 2 or not image.size:
        if image.ndim < 3:
            hint = ""
        elif name == "classes" and (image.dtype.kind == "f" or CLASS_COUNT in shape):
            hint = f" {_ARGMAX}"
        else:
            hint = " Add the images of a batch one by one."
        raise InvalidArrays(f"`{name}` must be one height-by-width image, not of the shape {shape}.{hint}")
    try:
        require_within_limits(*image.shape)
    except Problem as problem:
        raise InvalidArrays(f"{problem.kind} cannot be written, and `{name}` is {problem.detail}.") from None
    return image


def _are_classes(values: NDArray[Any]) -> bool:
    return bool(values.min() >= 0 and values.max() < CLASS_COUNT)


def _refuse_swapped(id_image: NDArray[Any], ends: NDArray[np.int32], classes: NDArray[np.uint16]) -> None:
    # One pixel of each run clears nearly all images, without reading the rest.
    if not np.isin(id_image[np.divmod(ends[classes != UNDEFINED] - 1, id_image.shape[1])], THINGS).all():
        return
    _, sources, ids = split_runs(id_image, ends, np.ones(len(ends), bool))
    if _are_classes(ids) and seem_swapped(classes[sources], ids.astype(np.intp), IS_THING):
        raise InvalidArrays(
            f"It seems that {_SWAPPED}: most classes are 0, and the ids are those of Waymo's classes."
        )
