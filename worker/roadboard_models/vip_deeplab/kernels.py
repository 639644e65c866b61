"""The post-processing's loops over pixels. Most visit only the pixels of things."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.util.jit import inlined, kernel, u64

Image = NDArray[Any]
Runs = NDArray[np.int32]
"""Each run's row, first column, and the column after its last."""


@kernel
def runs_of(classes: Image, is_wanted: NDArray[np.bool_]) -> Runs:
    height, width = classes.shape
    runs, count = np.empty((height * (width // 2 + 1), 3), np.int32), 0
    for row in range(height):
        line, column = classes[row], 0
        while True:
            while column < width and not is_wanted[line[u64(column)]]:
                column += 1
            if column == width:
                break
            runs[count, 0], runs[count, 1] = row, column
            while column < width and is_wanted[line[u64(column)]]:
                column += 1
            runs[count, 2] = column
            count += 1
    return runs[:count].copy()


@kernel
def local_maxima(heatmap: Image, rows: NDArray[np.intp], least: np.float32, radius: int) -> NDArray[np.int32]:
    """The pixels of these rows that are above `least`, with nothing higher in the square around them."""
    width = heatmap.shape[1]
    found, count = np.empty((len(rows) * width, 2), np.int32), 0
    for row in rows:
        for column in range(width):
            if (
                heatmap[u64(row), u64(column)] > least
                and _is_highest(heatmap, row, column, 1)  # Rules out nearly all, and sooner.
                and _is_highest(heatmap, row, column, radius)
            ):
                found[count, 0], found[count, 1] = row, column
                count += 1
    return found[:count].copy()


@inlined
def _is_highest(heatmap: Image, row: int, column: int, radius: int) -> bool:
    for y in range(max(0, row - radius), min(heatmap.shape[0], row + radius + 1)):
        for x in range(max(0, column - radius), min(heatmap.shape[1], column + radius + 1)):
            if heatmap[u64(y), u64(x)] > heatmap[u64(row), u64(column)]:
                return False
    return True


@kernel
def point_at_centres(
    runs: Runs,
    offsets: Image,
    centres: NDArray[np.int32],
    reaches: NDArray[np.float64],
    labels: Image,
    counts: NDArray[np.int64],
    numbers: Image | None,
) -> None:
    """Gives each pixel the number, from 1, of the centre nearest to where it points.

    `counts` grows at the first of the rising `reaches` that the pixel's miss is below, that number, and the
    pixel's label. Offsets that are smaller than the labels are enlarged bilinearly on the way.
    """
    above, below, downwards = _neighbours(offsets.shape[1], labels.shape[0])
    before, after, rightwards = _neighbours(offsets.shape[2], labels.shape[1])
    # Neighbours point at nearly one place. Within `leeway` of the last search, its answer still holds.
    nearest, searched_y, searched_x, leeway = 0, 0.0, 0.0, 0.0
    for run in range(len(runs)):
        row = runs[run, 0]
        top, bottom, down = above[row], below[row], downwards[row]
        for column in range(u64(runs[run, 1]), u64(runs[run, 2])):
            left, right, across = before[column], after[column], rightwards[column]
            y = row + np.float64(_bilinear(offsets, 0, top, bottom, down, left, right, across))
            x = column + np.float64(_bilinear(offsets, 1, top, bottom, down, left, right, across))
            if (y - searched_y) ** 2 + (x - searched_x) ** 2 >= leeway**2:
                nearest, leeway = _search(centres, y, x)
                searched_y, searched_x = y, x
            miss = (y - centres[u64(nearest), 0]) ** 2 + (x - centres[u64(nearest), 1]) ** 2
            for reach in range(len(reaches)):
                if miss < reaches[reach] ** 2:
                    counts[reach, u64(nearest + 1), labels[u64(row), column]] += 1
                    break
            if numbers is not None:
                numbers[u64(row), column] = nearest + 1


@inlined
def _neighbours(old: int, new: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """For each new pixel along an axis, the old ones on its two sides and the second's share."""
    first, second, shares = np.empty(new, np.uint32), np.empty(new, np.uint32), np.empty(new, np.float32)
    for at in range(new):
        place = max(0.0, (at + 0.5) * old / new - 0.5)
        first[at], second[at], shares[at] = int(place), min(int(place) + 1, old - 1), place - int(place)
    return first, second, shares


@inlined
def _bilinear(
    maps: Image, channel: int, top: int, bottom: int, down: Any, left: int, right: int, across: Any
) -> Any:
    up, back = np.float32(1) - down, np.float32(1) - across
    upper = back * maps[channel, top, left] + across * maps[channel, top, right]
    lower = back * maps[channel, bottom, left] + across * maps[channel, bottom, right]
    return up * upper + down * lower


@inlined
def _search(centres: NDArray[np.int32], y: Any, x: Any) -> tuple[int, float]:
    """The first of the nearest centres, and how far the point can move before another is as near."""
    nearest, best, second = 0, np.inf, np.inf
    for number in range(len(centres)):
        square = (y - centres[number, 0]) ** 2 + (x - centres[number, 1]) ** 2
        second = min(second, max(best, square))
        if square < best:
            nearest, best = number, square
    return nearest, (second**0.5 - best**0.5) * 0.499  # Under a half, for rounding.


@kernel
def paint(runs: Runs, numbers: Image, values: NDArray[Any], image: Image) -> None:
    for run in range(len(runs)):
        own, line = numbers[runs[run, 0]], image[runs[run, 0]]
        for column in range(u64(runs[run, 1]), u64(runs[run, 2])):
            line[column] = values[own[column]]


@kernel
def count_pairs(
    first: Image, first_places: Image, second: Image, second_places: Image, counts: Image
) -> None:
    """Counts the pairs of values at the same places. A place is a row and a column, as fractions."""
    for point in range(len(first_places)):
        counts[_seen_at(first, first_places, point), _seen_at(second, second_places, point)] += 1


@inlined
def _seen_at(image: Image, places: Image, point: int) -> Any:
    return image[int(places[point, 0] * image.shape[0]), int(places[point, 1] * image.shape[1])]
