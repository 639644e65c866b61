"""PNGs that are written from runs, against three decoders that are not ours."""

import io
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

from roadboard.formats.png import Png
from roadboard.formats.png_encoder import code_sizes, deflate_runs, encode_runs
from roadboard.formats.rle import Runs, runs_of
from tests.support.panoptic import random_pixels


def assert_inflates_to(runs, pixels):
    """zlib checks the codes and the checksum."""
    rows = pixels.astype(">u2").view(np.uint8)
    residuals = np.diff(rows, axis=0, prepend=np.zeros_like(rows[:1]))
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(deflate_runs(runs, *pixels.shape))
    assert inflated == np.insert(residuals, 0, 2, axis=1).tobytes()
    assert (inflater.eof, inflater.unused_data) == (True, b"")


@pytest.mark.parametrize("seed", range(3))
def test_arbitrary_runs_inflate_to_their_filtered_rows(seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        height, width = rng.integers(1, (12, rng.choice([4, 40, 900])))
        is_last = rng.random((height, width)) < rng.choice([0, 0.003, 0.1, 1])
        is_last[:, -1] = True
        ends = np.flatnonzero(is_last).astype(np.int32) + 1
        pool = [0, 1, 256, 257, 0xFFFF, *rng.integers(0, 1 << 16, rng.choice([1, 500]))]
        values = rng.choice(pool, len(ends)).astype(np.uint16)  # Neighbours may be equal.
        pixels = np.repeat(values, np.diff(ends, prepend=0)).reshape(height, width)
        assert_inflates_to(Runs(ends, values), pixels)


@pytest.mark.parametrize("value", [0, 0x0102, 0xFFFF])
def test_arbitrary_lengths_of_one_run(value):
    for width in [*range(1, 265), 16_384]:
        pixels = np.full((2, width), value, np.uint16)
        assert_inflates_to(runs_of(pixels), pixels)


def test_codes_are_complete_and_short_enough_for_any_counts():
    counts = np.array([0, *(int(1.7**n) for n in range(45)), 0])
    sizes = code_sizes(counts)
    assert np.array_equal(sizes > 0, counts > 0)
    assert (sizes.max() <= 15, (0.5 ** sizes[sizes > 0]).sum()) == (True, 1)
    assert code_sizes(np.array([8, 1, 0, 4, 1, 2])).tolist() == [1, 4, 0, 2, 4, 3]


@pytest.mark.parametrize("scale", [1, 30], ids=["noise", "smooth"])
def test_other_decoders_read_it(scale):
    rng = np.random.default_rng(scale)
    for _ in range(10):
        pixels = random_pixels(rng, (15, 20), 2259, 7).astype(np.uint16).repeat(scale, 0).repeat(scale, 1)
        data = encode_runs(runs_of(pixels), *pixels.shape)
        Image.open(io.BytesIO(data)).verify()
        assert np.array_equal(Image.open(io.BytesIO(data)), pixels)
        assert np.array_equal(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED), pixels)
        assert np.array_equal(Png.parse(data).pixels(), pixels)


def test_it_is_about_as_small_as_libpngs():
    y, x = np.ogrid[:400, :1000]
    pixels = (np.hypot(y - 150, x - 400) // 90 * 2259).astype(np.uint16)
    assert len(encode_runs(runs_of(pixels), *pixels.shape)) < 1.3 * len(imagecodecs.png_encode(pixels))
