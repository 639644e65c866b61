"""A colour PNG as runs of 0xRRGGBB, however it was saved."""

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.png import PALETTE, Png
from roadboard.tracks.stq.png_to_rle import RunDecoder

_REMEDY = "save 8-bit RGB, where red is the class and green * 256 + blue the id"
_RGB, _RGBA = 2, 6


def colour_runs(png: Png, decoder: RunDecoder) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
    """The runs' ends and colours. Alpha is ignored."""
    if png.colour not in (_RGB, _RGBA, PALETTE):
        raise Problem("Grey PNGs", f"{png.depth}-bit; {_REMEDY}")
    if png.depth == 16:
        raise Problem("PNGs with 16 bits a channel", _REMEDY)
    if png.colour != PALETTE and png.depth == 8 and not png.interlaced:
        ends, colours = decoder.unfilter(png, 3 if png.colour == _RGB else 4)
        return ends, colours if png.colour == _RGB else colours >> 8
    red, green, blue, *_ = np.moveaxis(png.colours(), -1, 0)
    packed = (red.astype(np.uint32) << 16 | green.astype(np.uint32) << 8 | blue).ravel()
    last = np.flatnonzero(np.append(packed[:-1] != packed[1:], True))
    return last.astype(np.int32) + 1, packed[last]
