"""Writes runs as an ordinary 16-bit grey PNG, without making the image.

Every row has the Up filter, whose residuals are runs too. In Deflate (RFC 1951), a run is its first bytes
and then matches at a distance of 1 or 2, so there is nothing to search for. All go in one dynamic block.
"""

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard.formats.png import GREY, file_of
from roadboard.formats.rle import Runs
from roadboard.util.jit import i64, inlined, kernel

_Int64s = NDArray[np.int64]

_NOISE_RUN_LENGTH = 24
"""Where runs are shorter on average, an encoder that searches makes a much smaller file."""
_UP = 2
_ZLIB_HEADER = b"\x78\x01"
_ADLER_MODULUS = 65521
_END_OF_BLOCK, _SYMBOL_COUNT, _LONGEST_CODE = 256, 286, 15
_SHORTEST_MATCH, _LONGEST_MATCH = 3, 258
# A token is a symbol, then the bits that follow its code, then their number.
_TAIL_SHIFT, _TAIL_SIZE_SHIFT = 9, 16
_SYMBOL_MASK, _TAIL_MASK = (1 << _TAIL_SHIFT) - 1, (1 << _TAIL_SIZE_SHIFT - _TAIL_SHIFT) - 1


def _match_tokens() -> _Int64s:
    """By distance less one, which is also the distance's code of one bit, and by length."""
    tokens = np.zeros((2, _LONGEST_MATCH + 1), np.int64)
    for length in range(_SHORTEST_MATCH, _LONGEST_MATCH + 1):
        excess = length - _SHORTEST_MATCH
        size = 0 if length == _LONGEST_MATCH else max(excess.bit_length() - 3, 0)
        symbol = _SYMBOL_COUNT - 1 if length == _LONGEST_MATCH else 257 + 4 * size + (excess >> size)
        tails = excess % (1 << size) | np.arange(2) << size
        tokens[:, length] = symbol | tails << _TAIL_SHIFT | size + 1 << _TAIL_SIZE_SHIFT
    return tokens


_MATCHES = _match_tokens()


def encode_runs(runs: Runs, height: int, width: int) -> bytes:
    if len(runs.ends) * _NOISE_RUN_LENGTH > height * width:
        pixels = np.repeat(runs.values, np.diff(runs.ends, prepend=0)).reshape(height, width)
        return bytes(imagecodecs.png_encode(pixels, filter=imagecodecs.PNG.FILTER.UP))
    return file_of(width, height, 16, GREY, False, deflate_runs(runs, height, width))


def deflate_runs(runs: Runs, height: int, width: int) -> bytes:
    """The zlib stream of the filtered rows."""
    # A run is met in its own row and in the next, and each meeting takes up to four tokens and its length's.
    tokens = np.empty(8 * len(runs.ends) + height * (2 + 2 * width // _LONGEST_MATCH) + 1, np.int32)
    count, checksum = _tokenize(runs.ends, runs.values, height, width, _MATCHES, tokens)
    tokens = tokens[:count]
    sizes = code_sizes(np.bincount(tokens & _SYMBOL_MASK, minlength=_SYMBOL_COUNT))
    block = np.empty(count + _SYMBOL_COUNT, "<u4")
    size = _write_block(tokens, sizes, block)
    return _ZLIB_HEADER + block.view(np.uint8)[:size].tobytes() + checksum.to_bytes(4)


def code_sizes(counts: _Int64s) -> _Int64s:
    """The bits of each symbol in a Huffman code that Deflate allows. At least two symbols must occur."""
    symbols = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    weights, sizes = counts[symbols].astype(np.int64), np.zeros(len(counts), np.int64)
    while (depths := _huffman_depths(weights)).max() > _LONGEST_CODE:
        weights = weights // 2 + 1
    sizes[symbols] = depths
    return sizes


@kernel
def _huffman_depths(weights: _Int64s) -> _Int64s:
    """Of ascending weights. Joined nodes then come in ascending order too, so no heap is needed."""
    count = len(weights)
    joined, parents = np.zeros(count, np.int64), np.zeros(2 * count - 1, np.int64)
    leaf = node = 0
    for parent in range(count - 1):
        for _ in range(2):
            if leaf < count and (node == parent or weights[leaf] <= joined[node]):
                joined[parent] += weights[leaf]
                parents[leaf] = count + parent
                leaf += 1
            else:
                joined[parent] += joined[node]
                parents[count + node] = count + parent
                node += 1
    depths = np.zeros(2 * count - 1, np.int64)
    for child in range(2 * count - 3, -1, -1):
        depths[child] = depths[parents[child]] + 1
    return depths[:count]


@kernel
def _tokenize(
    ends: NDArray[np.int32],
    values: NDArray[np.uint16],
    height: int,
    width: int,
    matches: _Int64s,
    tokens: NDArray[np.int32],
) -> tuple[int, int]:
    """Returns the number of tokens, and the Adler-32 of the bytes that they stand for."""
    count = run = above_run = sum_of_sums = 0
    total = 1
    for y in range(height):
        tokens[count] = _UP
        count += 1
        total += _UP
        sum_of_sums += total
        x = start = high = low = 0
        while start < width:
            next_high = next_low = -1
            end = x
            if x < width:
                value, end = i64(values[run]), ends[run] - y * width
                above, above_end = (
                    (i64(values[above_run]), ends[above_run] - (y - 1) * width) if y else (0, width)
                )
                next_high, next_low = (value >> 8) - (above >> 8) & 255, value - above & 255
                run += end <= above_end
                above_run += (above_end <= end) & (y > 0)
                end = min(end, above_end)
            if x > start and (next_high != high or next_low != low):
                length = x - start
                count = _add_run(tokens, count, high, low, length, matches)
                sum_of_sums += length * ((2 * total + high * (length + 1) + low * length) % _ADLER_MODULUS)
                total = (total + length * (high + low)) % _ADLER_MODULUS
                start = x
            x, high, low = end, next_high, next_low
        sum_of_sums %= _ADLER_MODULUS
    tokens[count] = _END_OF_BLOCK
    return count + 1, sum_of_sums << 16 | total


@inlined
def _add_run(
    tokens: NDArray[np.int32], count: int, high: int, low: int, length: int, matches: _Int64s
) -> int:
    distance = 1 if high == low else 2
    tokens[count], tokens[count + 1] = high, low
    count += distance
    left = 2 * length - distance
    while left >= _SHORTEST_MATCH:
        size = min(left, _LONGEST_MATCH)
        tokens[count] = matches[distance - 1, size]
        count += 1
        left -= size
    while left:
        tokens[count] = low if left == 1 else high
        count += 1
        left -= 1
    return count


@inlined
def _reversed(code: int, size: int) -> int:
    """Deflate packs everything from the lowest bit on, except Huffman codes."""
    result = 0
    for bit in range(size):
        result = result << 1 | code >> bit & 1
    return result


@inlined
def _put(out: NDArray[np.uint32], position: int, pending: int, bits: int, size: int) -> tuple[int, int]:
    """Appends up to 31 bits at a bit's `position`. `pending` is the unfinished word."""
    pending |= bits << (position & 31)
    out[position >> 5] = pending & 0xFFFFFFFF
    return position + size, pending >> ((position & 31) + size & 32)


@kernel
def _write_block(tokens: NDArray[np.int32], sizes: _Int64s, out: NDArray[np.uint32]) -> int:
    """Returns the number of bytes."""
    codes, code = np.zeros(_SYMBOL_COUNT, np.int64), 0
    for size in range(1, _LONGEST_CODE + 1):
        code <<= 1
        for symbol in range(_SYMBOL_COUNT):
            if sizes[symbol] == size:
                codes[symbol] = _reversed(code, size)
                code += 1

    # The last block, a dynamic one, with all symbols, two distances and all 19 codes for the codes' sizes.
    position, pending = _put(out, 0, 0, 1 | 2 << 1 | _SYMBOL_COUNT - 257 << 3 | 2 - 1 << 8 | 19 - 4 << 13, 17)
    for index in range(19):  # The first three repeat sizes and are left unused. The others take four bits.
        position, pending = _put(out, position, pending, 0 if index < 3 else 4, 3)
    for symbol in range(_SYMBOL_COUNT + 2):
        size = sizes[symbol] if symbol < _SYMBOL_COUNT else 1
        position, pending = _put(out, position, pending, _reversed(size, 4), 4)

    for token in tokens:
        symbol, tail = token & _SYMBOL_MASK, token >> _TAIL_SHIFT & _TAIL_MASK
        size = sizes[symbol]
        bits = codes[symbol] | tail << size
        position, pending = _put(out, position, pending, bits, size + (token >> _TAIL_SIZE_SHIFT))
    out[position >> 5] = pending
    return position + 7 >> 3
