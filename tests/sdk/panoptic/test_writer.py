import itertools

import imagecodecs
import numpy as np
import pytest

import roadboard
from roadboard.tracks.panoptic.writer import encode_label, split_id
from roadboard.v1.panoptic_pb2 import CameraSegmentationSubmission
from tests.support.panoptic import CAR, Image, message, prepare

INFO = roadboard.SubmissionInfo(
    "a@example.org", "M", ("A", "B"), "Lab", "Text", "https://example.org", 0, 12.3
)


def test_its_bytes_are_waymos_field_numbers(tmp_path):
    with roadboard.PanopticWriter(tmp_path / "out", roadboard.SubmissionInfo("a@example.org", "M")) as writer:
        writer.add("ctx", 77, "SIDE_LEFT", np.full((1, 1, 1), 11), np.full((1, 1, 1), 70_000))
    png = encode_label([[11]], [[1]])[0].panoptic_label
    assert imagecodecs.png_decode(png).tolist() == [[11 * 2259 + 1]]
    label = message((1, 2259), (2, png), (3, message((1, 1), (2, 70_000))))
    frame = message((1, label), (2, "ctx"), (3, 77), (4, 4))
    assert (tmp_path / "out").read_bytes() == message(
        (1, "a@example.org"), (2, "M"), (9, message((1, frame)))
    )


def test_any_ids_and_the_header_survive(score, tmp_path):
    ids = {1: (1, True), 2: (2, True)}
    truths = [Image([[2001, 2002, 28000]], ids, camera=1), Image([[2002, 28000, 28000]], ids, camera=4)]
    with roadboard.PanopticWriter(tmp_path / "out", INFO) as writer:
        writer.add("ctx", 1, "FRONT", [[2, 2, 28]], [[2**40, -(2**40), 5]])
        writer.add("ctx", np.int64(1), np.int8(4), np.array([[2, 28, 28]], np.uint8), [[-(2**40), 7, 8]])
    data = (tmp_path / "out").read_bytes()
    result = score(truths, data)
    assert (result.metrics["wstq"], result.info) == (1, INFO)
    whole = CameraSegmentationSubmission.FromString(data)
    assert [frame.camera_name for frame in whole.predicted_segmentation_labels.frames] == [1, 4]


def twin_of(instance, high_bits):
    """Another id, which is written with the same global id."""
    start = high_bits << 31
    return start + (split_id(instance)[0] - split_id(start)[0]) % 2**31


IDS = {
    "small": [0, 1, 2, 65_535],
    "int32": [-1, -(2**31), 2**31 - 1, 65_535],
    "equal low bits": [5, 2**32 + 5, 2**48 + 5, 5 - 2**32],
    "equal as 64 bits": [-1, 2**64 - 1, -(2**63), 2**63],
    "just past int32": [2**31, -(2**31), -(2**31) - 1, 2**31 - 1],
    "equal global ids": [7, twin_of(7, 1), twin_of(7, -9), twin_of(7, 2**32)],
}
SHARINGS = {
    "one writer": lambda image: 0,
    "by camera": lambda image: image.camera,
    "alternate images": lambda image: (image.timestamp + image.camera) % 2,
}


def write_shards(folder, images, writer_of, id_of):
    folder.mkdir()
    for name, own in itertools.groupby(sorted(images, key=writer_of), writer_of):
        with roadboard.PanopticWriter(folder / str(name)) as writer:
            for image in own:
                instances = [[id_of(image)] * 2]
                writer.add(image.context, image.timestamp, image.camera, [[CAR, CAR]], instances)
    return folder


@pytest.mark.parametrize("sharing", SHARINGS)
@pytest.mark.parametrize("kind", IDS)
def test_one_id_is_one_track_in_every_writer_and_two_ids_are_two(tmp_path, kind, sharing):
    moments = itertools.product(range(4), range(1, 4))
    images = [
        Image([2001, 2001], {1: (1 + time * camera % 4, True)}, timestamp=time, camera=camera)
        for time, camera in moments
    ]
    shards = write_shards(
        tmp_path / "shards", images, SHARINGS[sharing], lambda image: IDS[kind][image.ids[1][0] - 1]
    )
    assert roadboard.score(prepare(images, tmp_path / "truth"), shards).metrics["wstq"] == 1


def test_the_twins_do_share_a_global_id():
    assert {split_id(instance)[0] for instance in IDS["equal global ids"]} == {7}


@pytest.mark.parametrize(
    ("kind", "is_merged"),
    [("small", False), ("equal low bits", False), ("int32", True), ("equal global ids", True)],
)
def test_a_warning_tells_where_waymos_16_bits_would_join_two_ids(tmp_path, kind, is_merged):
    images = [Image([2001, 2001], timestamp=time) for time in range(4)]
    shards = write_shards(
        tmp_path / "shards", images, lambda image: image.timestamp, lambda image: IDS[kind][image.timestamp]
    )
    warnings = roadboard.check(prepare(images, tmp_path / "truth"), shards).warnings
    assert any("Waymo's own code" in warning for warning in warnings) == is_merged


@pytest.mark.parametrize(
    ("camera", "classes", "instances", "complaint"),
    [
        (0, [[1]], [[1]], "camera"),
        (1, [[255]], [[1]], "0 to 28"),
        (1, [[1.5]], [[1]], "integer"),
        (1, [[1]], [[1, 2]], "one shape"),
        (1, np.full((1, 2259), 11), np.arange(2259)[None], "at most 2,258"),
    ],
)
def test_bad_arrays_leave_no_file(tmp_path, camera, classes, instances, complaint):
    with pytest.raises(ValueError, match=complaint), roadboard.PanopticWriter(tmp_path / "out") as writer:
        writer.add("ctx", 1, camera, classes, instances)
    assert not list(tmp_path.iterdir())
