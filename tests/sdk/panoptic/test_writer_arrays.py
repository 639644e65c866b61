"""The arrays and tensors that people give to the writer, and their mistakes."""

import imagecodecs
import numpy as np
import pytest

import roadboard
from roadboard.tracks.panoptic.classes import THINGS
from roadboard.tracks.panoptic.writer import encode_label
from tests.support.panoptic import CAR, ROAD, SKY, random_pixels

CLASSES = np.array([[SKY] * 4, [19, CAR, 9, 19], [ROAD] * 4])
IDS = np.array([[0] * 4, [0, 1, 2, 0], [0] * 4])
LAYOUTS = [
    lambda image: image,
    np.asfortranarray,
    lambda image: np.pad(image, 2)[2:-2, 2:-2],
    lambda image: np.stack([image, image + 1], axis=-1)[..., :1],
    lambda image: image[::-1, ::-1].copy()[None, ::-1, ::-1],
]


@pytest.fixture
def written(tmp_path):
    def write(classes, instances, context="ctx", timestamp=1_558_035_217_562_493, camera=2):
        with roadboard.PanopticWriter(tmp_path / "out") as writer:
            writer.add(context, timestamp, camera, classes, instances)
        return (tmp_path / "out").read_bytes()

    return write


@pytest.mark.parametrize("dtype", ["i8", "i4", "u1", "u2", ">i4", "f2", ">f8"])
def test_arbitrary_images_of_any_type_and_layout_decode_to_themselves(dtype):
    rng = np.random.default_rng(0)
    for number in range(50):
        pixels = random_pixels(rng, tuple(rng.integers(2, 20, 2)), 200, 200).repeat(rng.choice([1, 37]), 1)
        classes, ids = divmod(pixels, 200)
        label, found = encode_label(
            LAYOUTS[number % 5](classes.astype(dtype)), LAYOUTS[number // 5 % 5](ids.astype(dtype))
        )
        found_classes, local_ids = divmod(imagecodecs.png_decode(label.panoptic_label), 2259)
        assert np.array_equal(found_classes, classes)
        assert np.array_equal(np.array([-1, *found])[local_ids], np.where(np.isin(classes, THINGS), ids, -1))


def test_the_callers_arrays_are_left_as_they_were(written):
    classes, ids = CLASSES.astype(np.uint16), IDS.astype(np.uint16)
    written(classes, ids)
    assert (classes.flags.writeable, (classes == CLASSES).all(), (ids == IDS).all()) == (True, True, True)


def test_ids_on_stuff_may_be_anything(written):
    assert written(CLASSES, np.where(IDS, IDS, np.nan)) == written(CLASSES, IDS)


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32", "bfloat16"])
def test_tensors_give_the_file_of_their_arrays(written, dtype):
    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(image.T.copy(), dtype=getattr(torch, dtype)).T for image in (CLASSES, IDS)]
    tensors = [tensor.requires_grad_("float" in dtype) for tensor in tensors]
    names = {"timestamp": torch.tensor(1_558_035_217_562_493), "camera": torch.tensor([2])}
    assert written(*tensors, **names) == written(CLASSES, IDS)


def test_mistakes_with_tensors(written):
    torch = pytest.importorskip("torch")
    coarse = torch.tensor(IDS + 255).bfloat16()
    for classes, ids, complaint in [
        (CLASSES, coarse, "256 as bfloat16"),
        (CLASSES, list(coarse), "256 as bfloat16"),
        (torch.rand(1, 29, 3, 4, requires_grad=True), IDS, "argmax"),
        (torch.empty(3, 4, device="meta"), IDS, "`classes` cannot be read"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            written(classes, ids)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"classes": np.zeros((3, 4, 29))}, "argmax"),
        ({"classes": CLASSES / 2}, "integers, not 12.5"),
        ({"classes": np.stack([CLASSES] * 2)}, "one by one"),
        ({"classes": CLASSES > 0}, "not bool"),
        ({"classes": [[1], [1, 2]]}, "cannot be read|not object"),
        ({"classes": np.zeros((0, 4), int)}, "height-by-width"),
        ({"classes": np.broadcast_to(1, (50_000, 50_000))}, "limit"),
        ({"classes": CLASSES - 3}, r"not -1 to 22\.$"),
        ({"instances": None}, "`instances` must hold integers"),
        ({"instances": IDS + np.inf}, "not inf"),
        ({"instances": (IDS + 2**24).astype(np.float32)}, "float32, which rounds"),
        ({"instances": (IDS + 2047).astype(np.float16)}, "float16, which rounds"),
        ({"classes": IDS, "instances": CLASSES}, "swapped"),
        ({"classes": IDS * 100, "instances": CLASSES}, "swapped"),
        ({"context": 1, "timestamp": "ctx"}, "`context`"),
        ({"timestamp": "FRONT"}, "`timestamp` must hold integers"),
        ({"timestamp": 2, "camera": 1_558_035}, "not 1558035"),
        ({"timestamp": np.float32(1.5e15)}, "rounds"),
        ({"timestamp": [1, 2]}, "one number"),
    ],
)
def test_a_mistake_is_named(written, change, complaint):
    with pytest.raises(ValueError, match=complaint) as caught:
        written(**{"classes": CLASSES, "instances": IDS} | change)
    assert isinstance(caught.value, roadboard.RoadboardError)


@pytest.mark.parametrize("ids", [IDS, np.arange(12).reshape(3, 4), IDS + 2])
def test_a_prediction_of_things_alone_is_not_taken_for_swapped(ids):
    assert encode_label(np.where(IDS, CLASSES, 0), ids)[1] == ids[1, 1:3].tolist()
