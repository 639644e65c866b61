"""Scores as numbers that rise as the score falls, so that all types share one set of loops.

A float32 becomes a 32-bit unsigned *key*, and a wider score's key is its negative. A narrower type keeps a
*code* of its own width, and its `KeyScale` gives each code's key. Keys of one type compare exactly as their
scores do.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.tracks.obstacle.score_maps import FLOAT32, ScoreMap
from roadboard.tracks.obstacle.thresholds import Threshold
from roadboard.util.jit import kernel, u64

Keys = NDArray[Any]

_STRIDE = 64


class KeyScale(NamedTuple):
    dtype: np.dtype[Any]
    low: float
    high: float

    @classmethod
    def of(cls, score_map: ScoreMap) -> "KeyScale":
        return cls(score_map.values.dtype, score_map.low, score_map.high)

    @property
    def is_narrow(self) -> bool:
        return self.dtype.itemsize < 4


def key_type(score_type: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.uint32) if score_type == FLOAT32 else score_type


def keys_of(scores: NDArray[Any]) -> Keys:
    if scores.dtype != FLOAT32:
        return np.asarray(0 - scores)
    keys = np.empty(len(scores), np.uint32)
    _gather(scores.view(np.uint32)[None], *_whole(len(scores)), 1 << 31, keys)
    return keys


def scores_of(keys: Keys) -> NDArray[Any]:
    if keys.dtype != np.uint32:
        return 0 - keys
    return np.where(keys >> 31, keys, keys ^ np.uint32(0x7FFFFFFF)).astype(np.uint32).view(np.float32)


def next_keys(keys: Keys, direction: int) -> Keys:
    """The nearest that their type has, above them for 1 and below them for -1."""
    if keys.dtype == np.uint32:
        return (keys.astype(np.int64) + direction).astype(np.uint32)
    return np.asarray(np.nextafter(keys, keys.dtype.type(direction * np.inf)))


def widened(keys: Keys, wanted: np.dtype[Any]) -> Keys:
    """The same scores' keys, in a type that is at least as wide."""
    return keys if keys.dtype == wanted else keys_of(scores_of(keys).astype(wanted))


@functools.lru_cache(16)
def code_keys(scale: KeyScale) -> Keys:
    """For a narrow scale. It never falls, and float16's codes for NaN stand at its two ends."""
    codes = np.arange(1 << 8 * scale.dtype.itemsize).astype(f"u{scale.dtype.itemsize}")
    if scale.dtype.kind == "u":
        return keys_of(ScoreMap(codes[None], scale.low, scale.high).scores(~codes))
    halves = np.where(codes >> 15, codes, codes ^ np.uint16(0x7FFF)).astype(np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        return keys_of(halves.astype(np.float32))


def labelled_codes(score_map: ScoreMap, labels: Labels) -> NDArray[Any]:
    """The codes or keys of the pixels that are not void, in reading order."""
    values = score_map.values
    if score_map.score_type != FLOAT32:
        edges = np.stack([labels.starts, labels.ends], axis=1).ravel()
        lengths = np.diff(edges, prepend=0, append=values.size)
        is_labelled = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(values.shape)
        return keys_of(score_map.scores(values[is_labelled]))
    return codes_in_runs(values, labels.starts, labels.ends)


def codes_in_runs(values: NDArray[Any], starts: NDArray[np.int32], ends: NDArray[np.int32]) -> NDArray[Any]:
    """Of a map of up to 32 bits."""
    bits = values.view(f"u{values.itemsize}")
    codes = np.empty(int((ends - starts).sum()), bits.dtype)
    sign_bit = 1 << 8 * values.itemsize - 1 if values.dtype.kind == "f" else 0
    _gather(bits, starts, ends, sign_bit, codes)
    return codes


def road_keys(keys: Keys, labels: Labels, after: Keys, last: Keys) -> Keys:
    """The road's 32-bit keys, if they come after one key, if any, and up to another.

    Some of the others stay, as the key after `last`.
    """
    first = int(after[0]) + 1 if len(after) else 0
    kept = np.empty_like(keys)
    return kept[: _keep_road(keys, *labels, np.uint32(first), last[0], kept)]


def mask_codes(codes: NDArray[Any], scale: KeyScale, threshold: Threshold) -> tuple[NDArray[Any], int]:
    """Unsigned integers, and the number below which they are flagged."""
    if codes.dtype.kind == "f":
        return (codes > -threshold.lowest_flagged(codes.dtype)).view(np.uint8), 1
    return codes, _cutoff(scale, threshold)


@functools.lru_cache(16)
def _cutoff(scale: KeyScale, threshold: Threshold) -> int:
    last = int(keys_of(np.array([threshold.lowest_flagged(FLOAT32)]))[0])
    return int(np.count_nonzero(code_keys(scale) <= last)) if scale.is_narrow else last + 1


def _whole(size: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return np.zeros(1, np.int32), np.full(1, size, np.int32)


@kernel
def _gather(
    bits: NDArray[Any], starts: NDArray[np.int32], ends: NDArray[np.int32], sign_bit: int, codes: NDArray[Any]
) -> None:
    """Without a sign bit, the values are plain integers. A column-major image is read as it lies."""
    sign, magnitude = bits.dtype.type(sign_bit), bits.dtype.type(sign_bit - 1)
    count = 0
    for run in range(len(starts)):
        row, column = divmod(starts[run], bits.shape[1])
        source = bits[row, column : column + ends[run] - starts[run]]
        target = codes[count : count + len(source)]
        count += len(source)
        if sign_bit:
            for pixel in range(len(source)):
                # Minus zero joins zero.
                value = source[pixel]
                target[pixel] = value if value > sign else value & magnitude ^ magnitude
        else:
            for pixel in range(len(source)):
                target[pixel] = ~source[pixel]


@kernel
def _keep_road(
    keys: NDArray[np.uint32],
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    components: NDArray[np.int32],
    first: np.uint32,
    last: np.uint32,
    kept: NDArray[np.uint32],
) -> int:
    """Takes or leaves a stretch at a time. Unwanted keys become equal, which makes them quick to sort."""
    beyond = np.uint32(last + 1)
    count = position = 0
    for run in range(len(starts)):
        end = position + ends[run] - starts[run]
        for start in range(position, end if components[run] == ROAD else position, _STRIDE):
            length, is_wanted = min(_STRIDE, end - start), False
            for pixel in range(length):
                key = keys[u64(start + pixel)]
                is_within = (first <= key) & (key <= last)
                kept[u64(count + pixel)] = key if is_within else beyond
                is_wanted |= is_within
            count += length * is_wanted
        position = end
    return count
