"""The PNG kernel, against the pixels that were encoded and against libpng."""

import io

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

from roadboard.errors import Problem
from roadboard.formats.png import Png
from roadboard.formats.rle import runs_of
from roadboard.tracks.stq.png_to_rle import RunDecoder
from tests.support.panoptic import random_pixels
from tests.support.pngs import chunk, encode_png, wrap


def assert_decodes_to(decoder, data, pixels):
    found, expected = decoder.decode(Png.parse(data)), runs_of(pixels)
    assert np.array_equal(np.repeat(found.values, np.diff(found.ends, prepend=0)), pixels.ravel())
    assert np.array_equal(found.ends, expected.ends)


def pictures(seed, count=40):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        shape = tuple(rng.integers(1, (20, 150)))
        yield random_pixels(rng, shape, int(rng.choice([7, 257, 2259])), 7).astype(np.uint16)


@pytest.mark.parametrize("filters", [[0], [1], [2], [3], [4], [4, 0, 3, 2, 1, 4, 4, 3]])
def test_every_filter(filters):
    decoder = RunDecoder()
    for pixels in pictures(sum(filters)):
        assert_decodes_to(decoder, encode_png(pixels, filters, piece=50), pixels)


@pytest.mark.parametrize("seed", range(5))
def test_arbitrary_residuals_decode_as_in_libpng(seed):
    """Also repeats that no encoder makes of a label image, such as ramps."""
    rng = np.random.default_rng(seed)
    decoder = RunDecoder()
    for _ in range(100):
        height, width = rng.integers(1, (12, 90))
        values = rng.choice([0, 0, 0, 0, 1, 255, 256, 0x8080, 0xFFFF, rng.integers(1 << 16)], height * width)
        residuals = np.repeat(values, rng.integers(1, 40, len(values)))[: height * width].astype(">u2")
        rows = np.column_stack([rng.integers(0, 5, height), residuals.view(np.uint8).reshape(height, -1)])
        data = wrap(rows.astype(np.uint8).tobytes(), width, height)
        assert_decodes_to(decoder, data, imagecodecs.png_decode(data))


def with_pillow(pixels):
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "PNG")
    return out.getvalue()


@pytest.mark.parametrize(
    "encode",
    [with_pillow, lambda pixels: cv2.imencode(".png", pixels)[1].tobytes(), imagecodecs.png_encode],
    ids=["Pillow", "OpenCV", "libpng as in TensorFlow"],
)
def test_the_usual_encoders_take_the_fast_path(encode, monkeypatch):
    monkeypatch.delattr(Png, "pixels")
    for pixels in pictures(1, 10):
        assert_decodes_to(RunDecoder(), bytes(encode(pixels)), pixels)


@pytest.mark.parametrize("interlaced", [False, True])
def test_interlacing_gamma_and_transparency_change_nothing(interlaced, capfd, caplog):
    extra = chunk(b"gAMA", (45455).to_bytes(4)) + chunk(b"tRNS", b"\0\0") + chunk(b"sBIT", b"\x0c")
    for pixels in pictures(2, 15):
        assert_decodes_to(RunDecoder(), encode_png(pixels, interlaced=interlaced, extra=extra), pixels)
    assert not capfd.readouterr().err
    assert not caplog.records


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("rows", [b"\5\0\0", b"\0\0", b"\0\0\0\0", b"", bytes(10_000_000)], ids=len)
def test_a_bad_filter_or_the_wrong_amount_of_data_is_corrupt(rows, interlaced):
    with pytest.raises(Problem, match="Corrupt"):
        RunDecoder().decode(Png.parse(wrap(rows, 1, 1, interlaced=interlaced)))
