"""From a PNG in KITTI-STEP's encoding to its segments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.png import PALETTE, Png
from roadboard.tracks.step.classes import Classes
from roadboard.tracks.step.colour_runs import colour_runs
from roadboard.tracks.stq.png_to_rle import RunDecoder
from roadboard.tracks.stq.segments import NO_TRACK, Segments
from roadboard.util.jit import i64, kernel, u64

MOST_SEGMENTS = (1 << 16) - 1
SWAPPED = "Images with red and blue swapped; with OpenCV, use cv2.imwrite(path, image[..., ::-1])"

_UNKNOWN = -1
_ID_COUNT = 1 << 16


@dataclass(slots=True)
class StepSegments(Segments):
    has_ids_on_stuff: bool
    fits_swapped: bool
    """With red and blue swapped, it has only known classes, and ids only on things."""
    seems_swapped: bool
    """It fits that way with several classes of stuff, which as it stands are ids on stuff."""


class SegmentDecoder:
    """For one thread. A result lasts until the next call."""

    def __init__(self, classes: Classes) -> None:
        self._classes, self._runs = classes, RunDecoder()
        # By red value: the kernels' class, whether it is a thing, and where its ids start in the lookup.
        self._numbers, self._is_thing = np.full(256, _UNKNOWN), np.zeros(256, bool)
        for number, each in enumerate(classes.in_kernel_order):
            self._numbers[each.value], self._is_thing[each.value] = number, each.is_thing
        sizes = np.where(self._is_thing, _ID_COUNT, 1)
        self._starts = np.cumsum(sizes) - sizes
        self._lookup = np.zeros(sizes.sum(), np.uint16)

    def decode(self, png: Png) -> StepSegments:
        ends, colours = colour_runs(png, self._runs)
        run_segments, distinct, has_ids_on_stuff = _number_segments(
            colours, self._is_thing, self._starts, self._lookup
        )
        reds = distinct >> 16
        classes = self._numbers[reds]
        fits_swapped, swapped_stuff = _try_swapped(colours, self._numbers, self._is_thing)
        if classes.min() == _UNKNOWN:
            raise self._unknown_class(int(reds[classes == _UNKNOWN].min()), colours, png, fits_swapped)
        if len(distinct) > MOST_SEGMENTS:
            raise Problem(f"Images over the limit of {MOST_SEGMENTS:,} segments")
        tracks = np.where(self._is_thing[reds], classes << 32 | distinct & 0xFFFF, NO_TRACK)
        seems_swapped = fits_swapped and swapped_stuff > 1 and has_ids_on_stuff
        return StepSegments(
            ends, run_segments, classes, tracks, has_ids_on_stuff, fits_swapped, seems_swapped
        )

    def _unknown_class(self, red: int, colours: NDArray[np.uint32], png: Png, fits_swapped: bool) -> Problem:
        blues = colours & 0xFF
        if fits_swapped and blues.any():
            return Problem(SWAPPED)
        kind = f"Images with a class other than {self._classes.values_text()} and void, {self._classes.void}"
        if png.colour == PALETTE:
            hint = "; a palette's colours are read, not its indices"
        elif (self._numbers[blues] == _UNKNOWN).any() and (colours & 0xFF00).any():
            hint = "; if these are colours for display, save the classes and ids instead"
        elif (self._numbers[blues] != _UNKNOWN).all() and blues.astype(bool).mean() > 0.5:
            hint = "; if OpenCV wrote it, red and blue may be swapped"
        else:
            hint = ""
        return Problem(kind, f"red is {red}{hint}")


@kernel
def _number_segments(
    colours: NDArray[np.uint32],
    is_thing: NDArray[np.bool_],
    starts: NDArray[np.int64],
    lookup: NDArray[np.uint16],
) -> tuple[NDArray[np.uint16], NDArray[np.int64], bool]:
    """Each run's segment, each segment's first colour, and whether any stuff has an id.

    It stops at one more than MOST_SEGMENTS. `lookup` is scratch that comes and goes filled with 0.
    """
    segments = np.empty(len(colours), np.uint16)
    distinct = np.empty(min(len(colours), MOST_SEGMENTS + 1), np.int64)
    slots = np.empty_like(distinct)
    count, has_ids_on_stuff = 0, False
    for run in range(len(colours)):
        colour = i64(colours[run])
        red, instance = u64(colour >> 16), colour & 0xFFFF
        slot = u64(starts[red] + instance * is_thing[red])
        if not lookup[slot]:
            distinct[count], slots[count] = colour, slot
            count += 1
            if count > MOST_SEGMENTS:
                break
            lookup[slot] = count
        segments[run] = lookup[slot] - 1
        has_ids_on_stuff |= (instance != 0) & ~is_thing[red]
    for slot in slots[:count]:
        lookup[slot] = 0
    return segments, distinct[:count].copy(), has_ids_on_stuff


@kernel
def _try_swapped(
    colours: NDArray[np.uint32], numbers: NDArray[np.int64], is_thing: NDArray[np.bool_]
) -> tuple[bool, int]:
    """Whether they fit with red and blue swapped, and how many classes of stuff they then have."""
    is_stuff, stuff_count = np.zeros(256, np.bool_), 0
    for colour in colours:
        blue = colour & 0xFF
        if numbers[blue] == _UNKNOWN or (colour >> 8 and not is_thing[blue]):
            return False, 0
        if not is_thing[blue] and not is_stuff[blue]:
            is_stuff[blue] = True
            stuff_count += 1
    return True, stuff_count
