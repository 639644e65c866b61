"""Undoes the filters of a PNG straight into runs, without making the image.

Under every filter a pixel is a function of its residual and of three neighbours: left, above and
above-left. When a step leaves the neighbours as it found them, the following pixels are equal until
the residual or the row above changes. So the work is per run, plus a scan of the residuals, 64 at a time.

A pixel is an integer of `size` bytes, in the order of the file. `size` is a constant in each kernel.
"""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from roadboard.util.jit import i64, inlined, kernel, u64

BAD_FILTER = -1
_LANES = 64
SCAN_PADDING = 4 * _LANES
"""Bytes that the scan may read past the image."""

_Runs = tuple[NDArray[np.int32], NDArray[Any]]
_Scratch = tuple[NDArray[np.uint64], NDArray[np.int64], NDArray[np.int64]]
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)
_LOW_BITS, _HIGH_BITS = 0x7F7F7F7F, 0x80808080


@inlined
def _paeth(left: int, above: int, corner: int) -> int:
    from_left, from_above = abs(above - corner), abs(left - corner)
    from_corner = abs(left + above - 2 * corner)
    nearer = above if from_above <= from_corner else corner
    return left if from_left <= min(from_above, from_corner) else nearer


@inlined
def _predict(filter_type: int, left: int, above: int, corner: int, size: int) -> int:
    """Filters work on each byte apart."""
    if filter_type == _PAETH:
        if above == corner:
            return left
        if left == corner:
            return above
        pixel = 0
        for byte in range(size):
            shift = 8 * byte
            pixel |= _paeth(left >> shift & 255, above >> shift & 255, corner >> shift & 255) << shift
        return pixel
    if filter_type == _UP:
        return above
    if filter_type == _SUB:
        return left
    if filter_type == _AVERAGE:
        return (left & above) + ((left ^ above) >> 1 & _LOW_BITS)
    return 0


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _changed(_context: Any, data: Any, offset: Any, size: Any) -> Any:
    """A bit for each of the 64 pixels from a byte's `offset` on that differs from the one before.

    LLVM makes this of the widest vectors that the processor has. None has lanes of three bytes, so with
    that size it is a bit for each of 64 bytes.
    """
    lane = 1 if size.literal_value == 3 else size.literal_value

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(data)(context, builder, arguments[0]).data
        pointer = ir.VectorType(ir.IntType(8 * lane), _LANES).as_pointer()
        places = (builder.gep(start, [at]) for at in (arguments[1], builder.sub(*arguments[1:])))
        blocks = (builder.load(builder.bitcast(place, pointer), align=1) for place in places)
        return builder.bitcast(builder.icmp_unsigned("!=", *blocks), ir.IntType(_LANES))

    return types.uint64(data, types.intp, types.intp), build


@inlined
def _find_changes(filtered: NDArray[np.uint8], row: int, width: int, scratch: _Scratch, size: int) -> None:
    """Lists the pixels whose residual differs from the one before, up to one at or past the row's end.

    Neither loop branches on the data, which could not be predicted.
    """
    masks, firsts, changes = scratch
    lanes_per_pixel = 3 if size == 3 else 1
    blocks = 0
    for first in range(lanes_per_pixel, lanes_per_pixel * width, _LANES):
        mask = _changed(filtered, row + first * (size // lanes_per_pixel), size)
        masks[u64(blocks)], firsts[u64(blocks)] = mask, first
        blocks += mask != 0
    block = count = last = 0
    mask = masks[0]
    while block < blocks:
        x = i64((u64(firsts[u64(block)]) + u64(trailing_zeros(mask))) // u64(lanes_per_pixel))
        changes[u64(count)] = x
        count += size != 3 or x != last
        last = x
        mask &= mask - u64(1)
        is_done = mask == 0
        mask |= masks[u64(block + 1)] * u64(is_done)
        block += is_done
    changes[u64(count)] = width


@inlined
def _unfilter_row(
    filter_type: int,
    filtered: NDArray[np.uint8],
    changes: NDArray[np.int64],
    y: int,
    width: int,
    ends: NDArray[np.int32],
    values: NDArray[Any],
    above_run: int,
    count: int,
    size: int,
) -> int:
    """Appends the row's runs to the `count` so far, of which the row above begins at `above_run`."""
    row = y * (size * width + 1) + 1
    left = corner = x = change = 0
    while x < width:
        above, above_end = 0, width
        if filter_type >= _UP and y:
            above, above_end = i64(values[u64(above_run)]), ends[u64(above_run)] - (y - 1) * width
        at, residual = row + size * x, 0
        for byte in range(size):
            residual = residual << 8 | i64(filtered[u64(at + byte)])
        predicted = _predict(filter_type, left, above, corner, size)
        value = (predicted & _LOW_BITS) + (residual & _LOW_BITS) ^ (predicted ^ residual) & _HIGH_BITS

        # Written always and kept only at a change, since a branch here could not be predicted.
        ends[u64(count)], values[u64(count)] = y * width + x, left
        count += (value != left) & (x != 0)

        if filter_type == _AVERAGE:
            is_steady = value == left and above == corner
        elif filter_type in (_SUB, _PAETH):  # Below one run, both predict the left pixel.
            is_steady = not residual
        else:
            is_steady = True
        next_change = changes[u64(change)]
        x = min(next_change, above_end) if is_steady else x + 1
        change += x == next_change
        above_run += x == above_end
        left, corner = value, above
    ends[u64(count)], values[u64(count)] = (y + 1) * width, left
    return count + 1


@inlined
def _unfilter(filtered: NDArray[np.uint8], height: int, width: int, runs: _Runs, size: int) -> int:
    """Writes each run's value and the flat pixel offset of its end; every row ends a run.

    Returns the number of runs, or BAD_FILTER.
    """
    ends, values = runs
    changes = np.empty(width + _LANES + 1, np.int64)
    scratch = np.empty(width, np.uint64), np.empty(width, np.int64), changes
    count = row_start = 0
    for y in range(height):
        row = y * (size * width + 1) + 1
        filter_type = filtered[u64(row - 1)]
        _find_changes(filtered, row, width, scratch, size)
        above_run, row_start = row_start, count
        # The common filters get loops of their own.
        if filter_type == _UP:
            count = _unfilter_row(_UP, filtered, changes, y, width, ends, values, above_run, count, size)
        elif filter_type == _PAETH:
            count = _unfilter_row(_PAETH, filtered, changes, y, width, ends, values, above_run, count, size)
        elif filter_type < _PAETH:
            count = _unfilter_row(
                filter_type, filtered, changes, y, width, ends, values, above_run, count, size
            )
        else:
            return BAD_FILTER
    return count


@kernel
def unfilter_grey16(filtered: NDArray[np.uint8], height: int, width: int, runs: _Runs) -> int:
    return _unfilter(filtered, height, width, runs, 2)


@kernel
def unfilter_rgb(filtered: NDArray[np.uint8], height: int, width: int, runs: _Runs) -> int:
    return _unfilter(filtered, height, width, runs, 3)


@kernel
def unfilter_rgba(filtered: NDArray[np.uint8], height: int, width: int, runs: _Runs) -> int:
    return _unfilter(filtered, height, width, runs, 4)
