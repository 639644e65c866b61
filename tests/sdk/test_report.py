import base64
import re

import imagecodecs
import numpy as np
import pytest

import roadboard
from roadboard.report.page_pictures import for_pages
from tests.support import obstacle
from tests.support.panoptic import Image, prepare, shard, tar_bytes, write


def meanings(gallery, exhibit, picture, size):
    """The legend's entry for each pixel of a frame of that size."""
    by_colour = {colour: meaning for meaning, colour in exhibit.legend.items()}
    pixels = imagecodecs.png_decode(gallery.images[picture.name])
    rows, columns = (np.linspace(0, 1, 2 * count + 1)[1::2] for count in size)
    scale = 960 / max(size)
    middles = pixels[(rows * size[0] * scale).astype(int)][:, (columns * size[1] * scale).astype(int)]
    return np.array([[by_colour.get(f"#{bytes(pixel).hex()}") for pixel in row] for row in middles])


def test_a_panoptic_gallery_points_at_the_planted_faults(tmp_path):
    truths = [
        Image([2001] * 4 + [20000] * 4, {1: (1, True)}, timestamp=time, camera=camera)
        for time in range(6)
        for camera in (1, 2)
    ]
    predictions = [
        Image(
            [2001] * 4 + [23000 if (image.timestamp, image.camera) == (1, 2) else 20000] * 4,
            {1: (7 if image.timestamp > 3 and image.camera == 1 else 1, True)},
            timestamp=image.timestamp,
            camera=image.camera,
        )
        for image in truths
    ]
    prepare(truths, tmp_path / "truth")
    file = write(tmp_path / "file", tar_bytes({"a": shard(predictions[::-1], method="<b>")}))
    result = roadboard.score(tmp_path / "truth", file)
    details = result.details
    assert details["cameras"] == {
        "FRONT": {"miou": 1, "accuracy": 1},
        "FRONT_LEFT": pytest.approx({"miou": 11 / 18, "accuracy": 11 / 12}),
    }
    assert details["confusions"] == [{"true": "road", "predicted": "sidewalk", "share": 1 / 12, "pixels": 4}]
    assert details["switches"]["count"] == 1

    gallery = roadboard.illustrate(tmp_path / "truth", file, details)
    worst, switches, _ = gallery.exhibits
    [figure] = worst.figures
    assert figure.caption.endswith(
        "1,FRONT_LEFT: 50.00% of the labelled pixels have a wrong class. "
        "Most often: road as sidewalk (50.00%)."
    )
    assert meanings(gallery, worst, figure.rows[0][2], (1, 8)).tolist() == [
        ["Right class"] * 4 + ["Wrong class"] * 4
    ]
    [clip], strip = switches.figures[0].rows
    steps = [imagecodecs.png_decode(gallery.images[picture.name]) for picture in strip]
    colours = [switches.legend[f"Predicted id {letter}"] for letter in "AABB"]
    assert [f"#{bytes(step[-5, 150]).hex()}" for step in steps] == colours
    played = imagecodecs.apng_decode(gallery.images[clip.name])
    assert [f"#{bytes(step[32 + len(steps[0]) - 5, 150, :3]).hex()}" for step in played] == colours
    assert (imagecodecs.png_decode(gallery.images[clip.still]) == played[0, ..., :3]).all()

    roadboard.write_report(tmp_path / "truth", file, result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert {base64.b64decode(source.partition(";base64,")[2]) for source in sources} == {
        *for_pages(gallery).images.values()
    }
    assert ("<b>" in page, "road → sidewalk" in page) == (False, True)


@pytest.mark.parametrize("threshold", [None, 0.25])
def test_an_obstacle_gallery_points_at_the_planted_faults(tmp_path, threshold):
    label = np.zeros((30, 30), np.uint8)
    label[:10, :10], label[-1] = 1, 255
    maps = [np.where(label == 1, 0.75, 0.25).astype(np.float16) for _ in range(8)]
    maps[4][:] = 0.25
    maps[4][15:25, 15:25] = 0.75
    keys = [("s", str(number)) for number in range(8)]
    truth = obstacle.prepare(
        dict.fromkeys(keys, label), tmp_path / "truth", **({"threshold": threshold} if threshold else {})
    )
    folder = obstacle.write_folder(tmp_path / "maps", obstacle.as_files(dict(zip(keys, maps, strict=True))))
    gallery = roadboard.illustrate(truth, folder, roadboard.score(truth, folder).details)
    worst, flicker = gallery.exhibits
    [figure] = worst.figures
    kinds, counts = np.unique(
        [*filter(None, meanings(gallery, worst, figure.rows[0][2], label.shape).flat)], return_counts=True
    )
    assert dict(zip(kinds, counts, strict=True)) == {
        "False alarm": 100,
        "Missed": pytest.approx(100, abs=1),  # The faults' numbers lie over a pixel each.
        "Not labelled": 30,
        "Road": pytest.approx(670, abs=2),
    }
    assert figure.caption == "s, 4: 1 of 1 obstacle missed, 1 false alarm, 0% of the obstacle pixels found."
    assert [picture.label for picture in figure.close_ups] == [
        "1. Missed: 100 pixels, sIoU 0%",
        "2. False alarm: 100 pixels, PPV 0%",
    ]
    assert len(imagecodecs.apng_decode(gallery.images[flicker.figures[0].rows[0][0].name])) == 7
    assert [picture.label.split()[1] for picture in flicker.figures[0].rows[1]] == [
        "100%",
        "0%",
        "100%",
        "100%",
    ]


def test_ids_that_differ_between_cameras_are_shown(tmp_path):
    truths = [Image([2001, 20000], {1: (1, True)}, camera=camera) for camera in (1, 2)]
    prepare(truths, tmp_path / "truth")
    file = write(tmp_path / "file", shard([Image([2001, 20000], {1: (n, True)}, camera=n) for n in (1, 2)]))
    [exhibit] = roadboard.illustrate(
        tmp_path / "truth", file, roadboard.score(tmp_path / "truth", file).details
    ).exhibits
    assert (exhibit.title, [picture.label for picture in exhibit.figures[0].rows[1]]) == (
        "Ids that differ between cameras",
        ["Prediction 1: id A (front)", "Prediction 2: id B (front left)"],
    )


def test_a_flawless_entry_has_a_report_without_pictures(tmp_path):
    prepare(truths := [Image([2001, 20000], {1: (1, True)})], tmp_path / "truth")
    file = write(tmp_path / "file", shard(truths))
    roadboard.write_report(
        tmp_path / "truth", file, roadboard.score(tmp_path / "truth", file), tmp_path / "report.html"
    )
    assert "No frame has a fault" in (tmp_path / "report.html").read_text("utf-8")
