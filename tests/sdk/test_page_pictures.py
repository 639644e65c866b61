"""Pictures as pages and the offline report have them."""

import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageSequence

import roadboard
from roadboard.report.page_pictures import for_pages
from roadboard.tracks.diagnostics import Figure, Gallery, GallerySection, Picture
from tests.support import obstacle, photographed


def pictures_in(gallery):
    figures = [figure for section in gallery.exhibits for figure in section.figures]
    return [picture for figure in figures for row in (*figure.rows, figure.close_ups) for picture in row]


def steps_of(data):
    return np.array(
        [np.asarray(step.convert("RGB")) for step in ImageSequence.Iterator(Image.open(io.BytesIO(data)))],
        int,
    )


def test_photographs_shrink_and_look_the_same(tmp_path):
    grain = np.random.default_rng(0).integers(80, 160, (*photographed.LABEL.shape, 3), np.uint8)
    truth = photographed.prepare(tmp_path / "truth", grain)
    maps = obstacle.write_folder(tmp_path / "maps", obstacle.as_files(photographed.maps()))
    exact = roadboard.illustrate(truth, maps, roadboard.score(truth, maps).details)
    small = for_pages(exact)
    assert sum(map(len, small.images.values())) < sum(map(len, exact.images.values())) / 8
    for before, after in zip(pictures_in(exact), pictures_in(small), strict=True):
        assert exact.images[before.name].startswith(b"\x89PNG")
        error = abs(steps_of(small.images[after.name]) - steps_of(exact.images[before.name]))
        assert error.mean(axis=(1, 2, 3)).max() < 6
    [clip] = (each for each in pictures_in(small) if each.still)
    played = Image.open(io.BytesIO(small.images[clip.name]))
    played.load()
    assert (played.format, played.n_frames, played.info["loop"], played.info["duration"]) == (
        "WEBP",
        5,
        0,
        500,
    )
    assert clip.still in small.images


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((200, 200), np.uint8), ((99, 99, 3), np.uint16), ((1, 17_000, 3), np.uint8), ((9, 9, 3), np.uint8)],
)
def test_a_small_picture_or_one_that_webp_cannot_hold_stays_exact(shape, dtype):
    png = imagecodecs.png_encode(np.random.default_rng(0).integers(0, 256, shape, dtype))
    figure = Figure("", [[Picture("depth.png", "Depth", "Depth", shape[1], shape[0])]])
    gallery = Gallery([GallerySection("Depth", "", {}, [figure])], {"depth.png": png})
    assert for_pages(gallery) == gallery
