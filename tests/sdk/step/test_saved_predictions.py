import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

import roadboard
from roadboard import InvalidSubmission, limits
from roadboard.dataset.frame_list import FrameList
from roadboard.formats.png import Png
from roadboard.tracks.step.colour_runs import colour_runs
from roadboard.tracks.stq.png_to_rle import RunDecoder
from tests.support.panoptic import write, zip_bytes
from tests.support.pngs import ADAM7, chunk, wrap
from tests.support.step import CAR, PERSON, ROAD, png, png_files, prepare, rgb, save, street

PREDICTED = street(shift=2, car_ids=(4, 4, 600))


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("step") / "truth", street())


def refusal(truth, submission):
    """Which `check` and `score` must agree on."""
    messages = set()
    for read in (roadboard.check, roadboard.score):
        with pytest.raises(InvalidSubmission) as invalid:
            read(truth, submission)
        messages.add(str(invalid.value))
    [message] = messages
    return message


def opencv(image):
    return cv2.imencode(".png", image)[1].tobytes()


def with_palette(image, **options):
    colours, indices = np.unique(image.reshape(-1, 3), axis=0, return_inverse=True)
    indexed = Image.fromarray(indices.reshape(image.shape[:2]).astype(np.uint8))
    indexed.putpalette(colours.tobytes())
    return png(indexed, **options)


def with_alpha(image):
    return np.dstack([image, np.random.default_rng(0).integers(0, 2, image.shape[:2], np.uint8) * 255])


def interlaced(image):
    rows = b"".join(
        b"\0" + row.tobytes() for x, y, across, down in ADAM7 for row in image[y::down, x::across]
    )
    extra = chunk(b"gAMA", (100_000).to_bytes(4))
    return wrap(rows, *image.shape[1::-1], 8, {3: 2, 4: 6}[image.shape[2]], interlaced=True, extra=extra)


SAME = {
    "OpenCV, rightly": lambda image: opencv(image[..., ::-1]),
    "not compressed": lambda image: png(image, compress_level=0),
    "RGBA": lambda image: png(with_alpha(image)),
    "transparent colour": lambda image: png(image, transparency=(0, 0, 0)),
    "palette": with_palette,
    "palette of 8 bits, with transparency": lambda image: with_palette(image, bits=8, transparency=0),
    "interlaced": interlaced,
    "interlaced RGBA": lambda image: interlaced(with_alpha(image)),
}


@pytest.mark.parametrize("way", SAME)
def test_the_same_pixels_give_the_same_scores_and_ground_truth(truth, tmp_path, way):
    clean = roadboard.score(truth, save(tmp_path / "clean", PREDICTED))
    result = roadboard.score(truth, write(tmp_path / "mine.zip", zip_bytes(png_files(PREDICTED, SAME[way]))))
    assert (result.metrics, result.details, result.warnings) == (clean.metrics, clean.details, ())
    labels = save(tmp_path / "labels", street(), SAME[way])
    assert roadboard.import_labels("step", labels, tmp_path / "truth").hash == truth.hash


CAUSES = {
    "OpenCV": (opencv, "red and blue swapped"),
    "OpenCV, small ids": (lambda image: opencv(image % np.uint8(16)), "red and blue swapped"),
    "classes alone": (lambda image: png(image[..., 0]), "Grey PNGs .*8-bit; save 8-bit RGB"),
    "a divisor": (lambda image: png(image[..., 0] * np.uint16(1000)), "Grey PNGs .*16-bit; save 8-bit RGB"),
    "16 bits": (lambda image: opencv(image[..., ::-1].astype(np.uint16)), "16 bits a channel"),
    "a preview": (lambda image: png(image * np.uint8(20) + np.uint8(70)), "colours for display"),
    "a palette for display": (lambda image: with_palette(image + np.uint8(70)), "not its indices"),
    "classes from 1": (lambda image: png(image + np.uint8([6, 0, 0])), "0 to 18 and void, 255.*red is 19"),
    "half size": (lambda image: png(image[::2, ::2]), "20x12 instead of 40x24"),
    "cut off": (lambda image: png(image)[:-20], "incomplete"),
    "JPEG": (lambda image: cv2.imencode(".jpg", image)[1].tobytes(), "not a PNG|JPEG"),
}


@pytest.mark.parametrize("way", CAUSES)
def test_other_pixels_are_refused_with_the_cause(truth, tmp_path, way):
    encode, cause = CAUSES[way]
    submission = save(tmp_path / "mine", PREDICTED, encode)
    with pytest.raises(InvalidSubmission, match=cause):
        roadboard.score(truth, submission)
    refusal(truth, submission)
    if way != "half size":
        with pytest.raises(roadboard.InvalidLabels, match=cause):
            roadboard.import_labels("step", submission, tmp_path / "truth")


def test_one_swapped_image_among_right_ones_gets_a_warning(truth, tmp_path):
    video = street(car_ids=(2, 2, 2))
    video["drive0/000001"] = video["drive0/000001"][..., ::-1]
    [warning] = [line for line in roadboard.check(truth, save(tmp_path, video)).warnings if "OpenCV" in line]
    assert warning.endswith("(1): drive0,000001")


@pytest.mark.parametrize("channels", [3, 4])
def test_arbitrary_residuals_decode_as_in_libpng(channels):
    rng, decoder = np.random.default_rng(channels), RunDecoder()
    for _ in range(300):
        height, width = rng.integers(1, (12, 90))
        choices = np.vstack([np.zeros((4, channels)), rng.choice([0, 1, 128, 255, 77], (5, channels))])
        pixels = rng.choice(choices, height * width).repeat(rng.integers(1, 60, height * width), axis=0)
        rows = np.column_stack([rng.integers(0, 5, height), pixels[: height * width].reshape(height, -1)])
        data = wrap(rows.astype(np.uint8).tobytes(), width, height, 8, {3: 2, 4: 6}[channels])
        ends, colours = colour_runs(Png.parse(data), decoder)
        expected = imagecodecs.png_decode(data)[..., :3] @ [1 << 16, 1 << 8, 1]
        assert np.array_equal(colours.repeat(np.diff(ends, prepend=0)), expected.ravel())


def test_limits_on_segments_and_tracks(tmp_path, monkeypatch):
    truth = prepare(tmp_path / "truth", {"a/0": rgb(np.full((256, 256), CAR), 1)})
    ids = np.arange(1 << 16).reshape(256, 256)
    assert "65,535 segments" in refusal(truth, save(tmp_path / "all", {"a/0": rgb(PERSON, ids)}))
    most = save(tmp_path / "most", {"a/0": rgb(CAR, np.maximum(ids, 1))})
    assert roadboard.score(truth, most).metrics["aq"] == pytest.approx((65534 + 4) / 65536**2)
    assert roadboard.check(truth, save(tmp_path / "stuff", {"a/0": rgb(ROAD, ids)})).frames == 1
    monkeypatch.setattr(limits, "TRACKS_PER_CONTEXT", 1000)
    assert "1,000 tracks in the sequence a" in refusal(truth, most)


def test_a_file_stuffed_with_chunks_runs_out_of_budget(tmp_path):
    video = {f"a/{time}": rgb(CAR, 1) for time in range(40)}
    stuffed = wrap(bytes([0, CAR, 0, 1]), 1, 1, 8, 2, extra=chunk(b"tEXt", b"") * 19_000)
    submission = write(tmp_path / "mine.zip", zip_bytes(png_files(video, lambda image: stuffed)))
    assert "mostly for its PNG chunks" in refusal(prepare(tmp_path / "truth", video), submission)


def test_a_frame_list_without_classes_refuses_no_class(truth, tmp_path):
    frames = FrameList("step", truth.frames)
    [warning] = roadboard.check(frames, save(tmp_path, PREDICTED, lambda image: png(image + 99))).warnings
    assert "not checked" in warning
    with pytest.raises(InvalidSubmission, match="Grey"):
        roadboard.check(frames, save(tmp_path, PREDICTED, lambda image: png(image[..., 0])))
