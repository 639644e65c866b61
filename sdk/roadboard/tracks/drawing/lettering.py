"""Writes the words in a picture. The plain install has no fonts, so the letters are strokes of a pen."""

import functools
import math
import unicodedata

import numpy as np
from numpy.typing import NDArray

# Strokes are parted by ";". A stroke joins points "x,y" and arcs "x,y,width,height,from,to" (the centre, the
# radii and degrees). The baseline is at 0, small letters reach 7, capitals 10 and descenders -3.
_BOWL = "3,3.5,3,3.6,0,360"
_RING = "4.4,5,4.4,5.1,0,360"
_P = "0,0 0,10 3.4,7.2,2.8,2.8,90,-90 0,4.4"
_STROKES = {
    "a": f"{_BOWL};6,7 6,0",
    "b": f"{_BOWL};0,10 0,0",
    "c": "3.1,3.5,3.1,3.6,45,315",
    "d": f"{_BOWL};6,10 6,0",
    "e": "0,3.7 3,3.5,3,3.6,3,320",
    "f": "3.4,8.2,2,1.9,75,180 1.4,0;0,7 3.6,7",
    "g": f"{_BOWL};6,7 3,-0.3,3,2.7,0,-150",
    "h": "0,10 0,0;2.7,4.4,2.7,2.7,180,0 5.4,0",
    "i": "0,7 0,0;0,9.7 0,9.9",
    "j": "1.4,7 0,-1.5,1.4,1.5,0,-90;1.4,9.7 1.4,9.9",
    "k": "0,10 0,0;4.6,7 0,2.6;1.8,4.2 5,0",
    "l": "0,10 0,0",
    "m": "0,7 0,0;2.2,4.8,2.2,2.3,180,0 4.4,0;6.6,4.8,2.2,2.3,180,0 8.8,0",
    "n": "0,7 0,0;2.7,4.4,2.7,2.7,180,0 5.4,0",
    "o": _BOWL,
    "p": f"{_BOWL};0,7 0,-3",
    "q": f"{_BOWL};6,7 6,-3",
    "r": "0,7 0,0;2.8,4.2,2.8,2.9,180,80",
    "s": "2.4,5.3,2.3,1.8,25,270 2.4,1.7,2.4,1.8,90,-155",
    "t": "1.3,9.2 2.9,1.6,1.6,1.7,180,295;0,7 3.6,7",
    "u": "0,7 2.7,2.6,2.7,2.7,180,360;5.4,7 5.4,0",
    "v": "0,7 2.8,0 5.6,7",
    "w": "0,7 2.1,0 4.3,7 6.5,0 8.6,7",
    "x": "0,7 5.2,0;0,0 5.2,7",
    "y": "0,7 2.8,0;5.6,7 1.8,-2.5 1.2,-3 0.4,-3",
    "z": "0.2,7 5,7 0,0 5.2,0",
    "A": "0,0 3.8,10 7.6,0;1.3,3.2 6.3,3.2",
    "B": "0,5.3 3.3,7.65,2.4,2.35,-90,90 0,10 0,0 3.6,2.65,2.7,2.65,-90,90",
    "C": "4.4,5,4.4,5.1,42,318",
    "D": "0,0 0,10 2.8,5,4.4,5,90,-90 0,0",
    "E": "5.8,10 0,10 0,0 5.8,0;0,5.2 5.2,5.2",
    "F": "5.6,10 0,10 0,0;0,5.2 5,5.2",
    "G": "4.4,5,4.4,5.1,42,355 4.8,4.6",
    "H": "0,0 0,10;6.8,0 6.8,10;0,5.2 6.8,5.2",
    "I": "1.2,0 1.2,10;0,0 2.4,0;0,10 2.4,10",
    "J": "4.6,10 2.3,2.4,2.3,2.5,0,-170",
    "K": "0,0 0,10;6.2,10 0,3.6;2.3,5.9 6.6,0",
    "L": "0,10 0,0 5.4,0",
    "M": "0,0 0,10 4.3,0.6 8.6,10 8.6,0",
    "N": "0,0 0,10 6.8,0 6.8,10",
    "O": _RING,
    "P": _P,
    "Q": f"{_RING};5.2,2.6 8.6,-0.8",
    "R": f"{_P};3.2,4.4 6.4,0",
    "S": "3.1,7.6,2.9,2.5,25,270 3.1,2.5,3.1,2.6,90,-160",
    "T": "0,10 7,10;3.5,10 3.5,0",
    "U": "0,10 3.4,3.3,3.4,3.4,180,360 6.8,10",
    "V": "0,10 3.7,0 7.4,10",
    "W": "0,10 2.7,0 5.5,10 8.3,0 11,10",
    "X": "0,10 7,0;0,0 7,10",
    "Y": "0,10 3.5,4.4 7,10;3.5,4.4 3.5,0",
    "Z": "0.2,10 6.4,10 0,0 6.6,0",
    "0": "2.9,5,2.9,5.1,0,360",
    "1": "0.4,8 3,10 3,0;0.4,0 5.4,0",
    "2": "2.8,7.3,2.7,2.8,165,-35 0,0 5.8,0",
    "3": "2.7,7.7,2.5,2.4,155,-90 2.8,2.6,2.9,2.7,90,-160",
    "4": "4.6,0 4.6,10 0,2.8 6.2,2.8",
    "5": "5.2,10 0.9,10 2.7,3.1,3,3.2,140,-150",
    "6": "4.2,10 2.9,3,2.9,3.1,150,510",
    "7": "0,10 5.8,10 1.8,0",
    "8": "2.9,7.7,2.5,2.4,0,360;2.9,2.6,2.9,2.7,0,360",
    "9": "1.6,0 2.9,7,2.9,3.1,-30,330",
    ".": "0,0 0,0.2",
    ",": "0.7,0.4 0,-1.8",
    ":": "0,0 0,0.2;0,6.4 0,6.6",
    "-": "0,4.2 3.6,4.2",
    "+": "0,4.6 5.6,4.6;2.8,1.8 2.8,7.4",
    "_": "0,-1.5 5.4,-1.5",
    "/": "0,-1 4,10",
    "'": "0,10 0,7.5",
    "(": "4,3.8,4,7.6,120,240",
    ")": "-2,3.8,4,7.6,60,-60",
    "%": "1.8,7.8,1.8,2.2,0,360;7.4,2.2,1.8,2.2,0,360;1.8,0 7.4,10",
    "?": "2.4,7.7,2.4,2.4,165,-60 2.4,4.4 2.4,3.2;2.4,0 2.4,0.2",
}
_TOP, _LINE_HEIGHT = 12, 16
_PEN, _SIDE, _SPACE = 0.6, 1.3, 4


def ink(text: str, height: int) -> NDArray[np.uint8]:
    """One line, as the ink on each pixel. Accents are left off, and other scripts become question marks."""
    letters = (letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return np.hstack([np.zeros((height, 0), np.uint8), *(_letter(letter, height) for letter in letters)])


@functools.lru_cache(1024)
def _letter(letter: str, height: int) -> NDArray[np.uint8]:
    scale = height / _LINE_HEIGHT
    if letter == " ":
        return np.zeros((height, round(_SPACE * scale)), np.uint8)
    strokes = [_points(stroke) for stroke in _STROKES.get(letter, _STROKES["?"]).split(";")]
    starts = np.concatenate([stroke[:-1] for stroke in strokes])
    steps = np.concatenate([np.diff(stroke) for stroke in strokes])
    width = round((max(stroke.real.max() for stroke in strokes) + 2 * _SIDE) * scale)
    rows, columns = (np.mgrid[:height, :width] + 0.5) / scale
    offsets = (columns - _SIDE + 1j * (_TOP - rows))[..., None] - starts
    along = ((offsets * steps.conj()).real / np.maximum(abs(steps) ** 2, 1e-9)).clip(0, 1)
    distances = abs(offsets - along * steps).min(axis=2)
    return np.asarray(255 * ((_PEN - distances) * scale + 0.5).clip(0, 1), np.uint8)


def _points(stroke: str) -> NDArray[np.complex128]:
    points: list[complex] = []
    for part in stroke.split():
        x, y, *arc = map(float, part.split(","))
        width, height, first, last = arc or (0, 0, 0, 0)
        angles = np.radians(np.linspace(first, last, 1 + math.ceil(abs(last - first) / 15)))
        points.extend(x + width * np.cos(angles) + 1j * (y + height * np.sin(angles)))
    return np.array(points)
