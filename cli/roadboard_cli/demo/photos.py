"""Paints the demo's camera images, to match its labels."""

import functools

import imagecodecs
import numpy as np
from numpy.typing import NDArray

Canvas = NDArray[np.float32]

ASPHALT, PAINT, LEAVES = (88, 90, 96), (232, 232, 222), (58, 104, 52)
BODYWORK = ((178, 44, 40), (222, 224, 228), (42, 84, 150), (226, 170, 48), (52, 56, 62), (60, 130, 110))


def sky(height: int, width: int, horizon: int) -> Canvas:
    """Hazier towards the horizon, and with clouds."""
    haze = np.minimum(np.arange(height) / horizon, 1)[:, None, None]
    clear = (1 - haze) * np.array((96, 150, 222)) + haze * np.array((208, 224, 240))
    clouds = (0.8 * mottle(height, width, 9, 40) - 0.25).clip(0, 1)
    return np.asarray(clear + clouds * (250 - clear), np.float32)


@functools.cache
def mottle(height: int, width: int, down: int, across: int) -> Canvas:
    """Smooth noise of about ±1, in patches of that many pixels. It has one channel."""
    noise = np.random.default_rng(down).normal(size=(height // down + 2, width // across + 2))
    for axis, (length, step) in enumerate(((height, down), (width, across))):
        before, share = np.divmod(np.arange(length), step)
        weight = np.expand_dims(share / step, 1 - axis)
        noise = (1 - weight) * noise.take(before, axis) + weight * noise.take(before + 1, axis)
    return noise[..., None].astype(np.float32)


def jpeg(canvas: Canvas) -> bytes:
    grain = mottle(*canvas.shape[:2], 1, 1)
    return bytes(imagecodecs.jpeg8_encode((canvas + 2.5 * grain).clip(0, 255).astype(np.uint8), level=88))


def cover(canvas: Canvas, labels: Canvas) -> bytes:
    """A PNG whose right half shows the labels' colours over the scene."""
    rows, columns = np.indices(canvas.shape[:2])
    edge = (columns + rows // 4 - columns.max() // 2 - rows.max() // 8)[..., None]
    mixed = np.select([edge > 0, edge == 0], [0.35 * canvas + 0.65 * labels, 255], canvas)
    return bytes(imagecodecs.png_encode(mixed.clip(0, 255).astype(np.uint8).repeat(4, 0).repeat(4, 1)))
