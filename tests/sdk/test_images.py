import io
from contextlib import suppress
from unittest.mock import Mock

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import roadboard
from roadboard import InvalidLabels
from roadboard.dataset.images import Images, decode_image
from roadboard.errors import Problem
from tests.support.panoptic import write
from tests.support.pngs import encode_png
from tests.support.toy_roads import prepare_roads, toy_frame
from tests.support.toy_waymo import INTRINSIC, extrinsic, write_v1, write_v2

PIXELS = toy_frame(0, 0)[0]


def saved(mode="RGB", kind="PNG", pixels=PIXELS, **options):
    Image.fromarray(pixels).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "PNG"), ("LA", "PNG"), ("RGBA", "WEBP"), ("L", "JPEG"), ("RGB", "JPEG")]
)
def test_images_decode_as_pillow_has_them(mode, kind):
    data = saved(mode, kind)
    np.testing.assert_allclose(
        decode_image(data), np.asarray(Image.open(io.BytesIO(data)).convert("RGB")), atol=2
    )


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_an_animation_gives_its_first_frame(kind):
    data = saved(kind=kind, lossless=True, save_all=True, append_images=[Image.fromarray(255 - PIXELS)])
    np.testing.assert_array_equal(decode_image(data), PIXELS)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_a_damaged_image_is_refused_or_gives_pixels(kind):
    whole, generator = saved(kind=kind, pixels=PIXELS[:16, :16]), np.random.default_rng(0)
    for size in range(0, len(whole) - 20, 3):
        with pytest.raises(Problem, match="no whole PNG, JPEG or WebP"):
            decode_image(whole[:size])
    for place in range(len(whole)):
        data = bytearray(whole)
        data[place] ^= 1 << generator.integers(8)
        with suppress(Problem):
            assert decode_image(bytes(data)).shape[2:] == (3,)


@pytest.mark.parametrize("fault", [TypeError, ValueError, RuntimeError, ImportError, MemoryError])
@pytest.mark.parametrize(("kind", "codec"), [("PNG", "png"), ("JPEG", "jpeg8"), ("WEBP", "webp")])
def test_a_fault_of_the_library_is_not_blamed_on_the_image(kind, codec, fault, monkeypatch):
    monkeypatch.setattr(imagecodecs, f"{codec}_decode", Mock(side_effect=fault("the library's own")))
    with pytest.raises(fault, match="the library's own"):
        decode_image(saved(kind=kind))


@pytest.mark.parametrize(
    ("format", "label", "image", "values"),
    [
        ("masks", "labels/s/1.png", "images/s/1.JPG", (0, 1)),
        (
            "sos",
            "semantic_ood/sequence_001/000008_semantic_ood.png",
            "raw_data/sequence_001/000008_raw_data.jpg",
            (0, 254),
        ),
        (
            "lost-and-found",
            "gtCoarse/test/02_A_44/02_A_44_000000_000010_gtCoarse_labelIds.png",
            "leftImg8bit/test/02_A_44/02_A_44_000000_000010_leftImg8bit.png",
            (1, 2),
        ),
        ("lidar-sod", "test/stadium_3/labels/0002.png", "test/stadium_3/image/0002.png", (1, 2)),
        (
            "apolloscape",
            "road02_ins/Label/Record022/Camera 5/1_Camera_5_bin.png",
            "road02_ins/ColorImage/Record022/Camera 5/1_Camera_5.jpg",
            (49, 65),
        ),
    ],
)
def test_each_layouts_images_are_found_and_change_no_truth_hash(format, label, image, values, tmp_path):
    classes = np.full((64, 64), values[0], np.uint8)
    classes[20:40, 20:40] = values[1]
    labels = write(tmp_path / "data" / label, encode_png(classes)).parent
    write(tmp_path / "data" / image, saved())
    truth = roadboard.import_labels(format, labels, tmp_path / "out", images=tmp_path / "data", stills=False)
    np.testing.assert_array_equal(Images(truth.path).pixels(truth.frames[0]), PIXELS)
    assert roadboard.import_labels(format, labels, tmp_path / "out", stills=False).hash == truth.hash
    assert Images.beside(truth.path) is None


def test_waymos_v1_and_v2_files_give_the_same_images_and_calibration(tmp_path):
    v1, v2 = write_v1(tmp_path / "v1"), write_v2(tmp_path / "v2")
    roadboard.import_labels("waymo", v1, tmp_path / "a", images=v1)
    parts = [v2 / "camera_image", v2 / "camera_calibration"]
    truth = roadboard.import_labels("waymo", v2 / "camera_segmentation", tmp_path / "b", images=parts, jobs=3)
    first, second = Images(tmp_path / "a"), Images(tmp_path / "b")
    assert (first.hash, first.frames) == (second.hash, truth.frames)
    assert first.calibration(truth.frames[1]) == {"intrinsic": INTRINSIC, "extrinsic": extrinsic(2)}


def test_faults_in_the_images_are_named(tmp_path):
    prepare_roads(tmp_path / "roads", clips=2)
    labels, images = tmp_path / "roads-labels", tmp_path / "roads-images"
    with pytest.raises(InvalidLabels, match="no image of their frames was found"):
        roadboard.import_labels("masks", labels, tmp_path / "out", images=labels)
    (images / "road100/000.png").unlink()
    write(images / "road100/001.png", saved(pixels=PIXELS[:32]))
    write(images / "road100/002.png", saved(kind="JPEG")[:-50])
    write(images / "road101/000.jpg", saved())
    with pytest.raises(InvalidLabels) as refusal:
        roadboard.import_labels("masks", labels, tmp_path / "out", images=images)
    assert str(refusal.value).splitlines()[1:] == [
        "- Frames with two images (1): road101,000",
        "- Frames without an image (1): road100,000",
        "- Images of another size than their label (1): road100,001 (64x32 instead of 64x64)",
        "- Images that are no whole PNG, JPEG or WebP file (1): road100,002",
    ]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["labels.bin", "truth.json"]


def test_damaged_images_are_noticed(tmp_path):
    folder = prepare_roads(tmp_path / "roads", clips=1).path
    (folder / "images.bin").write_bytes((folder / "images.bin").read_bytes()[:-1])
    with pytest.raises(InvalidLabels, match="damaged"):
        Images(folder).verify()
    (folder / "images.json").write_text((folder / "images.json").read_text().replace("road100", "road101"))
    with pytest.raises(InvalidLabels, match="damaged"):
        Images(folder)
