import numpy as np
import pytest

import roadboard
from roadboard import InvalidLabels
from roadboard.dataset.images import Images
from roadboard.tracks.registry import track_named
from roadboard.tracks.step.class_file import read_classes
from tests.support.panoptic import write
from tests.support.requirements import ROOT
from tests.support.step import CAR, png, prepare, rgb, save, street

FILE = 'names = ["road", "Fußgänger"]\nthings = ["Fußgänger"]\ncolours = ["#804080", "#dc143c"]\n'
TABLES = """
things = [1]
void = 255
[names]
1 = "Fußgänger"
0 = "road"
255 = "none"
[colours]
"Fußgänger" = [220, 20, 60]
"""
VIDEO = {"a/0": rgb([0, 1, 255], [0, 1, 0])}


@pytest.fixture
def download(tmp_path):
    save(tmp_path / "kitti-step/panoptic_maps/train", street(2, prefix="000"))
    save(tmp_path / "kitti-step/panoptic_maps/val", street(1, prefix="002"))
    return tmp_path / "kitti-step"


def photos(folder, prefix, shade, sequences=1):
    return save(folder, street(sequences, prefix=prefix), lambda image: png(np.full_like(image, shade)))


def test_any_folder_of_the_download(download, tmp_path):
    photos(download / "images/val", "002", 90)
    whole = roadboard.import_labels("step", download, tmp_path / "whole")
    assert whole.summary["Sequences"] == "3 (2 in train, 1 in val)"
    assert roadboard.import_labels("step", download / "panoptic_maps", tmp_path / "maps").hash == whole.hash
    one = roadboard.import_labels("step", download / "panoptic_maps/val", tmp_path / "val", images=download)
    assert (Images(one.path).pixels(one.frames[0]) == 90).all()
    picked = roadboard.import_labels(
        "step", download, tmp_path / "picked", frames=write(tmp_path / "list", b"0020")
    )
    assert picked.hash == one.hash


def test_images_as_kitti_and_motchallenge_ship_them(download, tmp_path):
    photos(tmp_path / "kitti/testing/image_02", "000", 10, sequences=2)
    photos(tmp_path / "kitti/training/image_02", "000", 20, sequences=2)
    for time in range(3):
        write(tmp_path / f"MOTS/train/MOTS20-20/img1/{time:06}.jpg", png(rgb(np.full((24, 40), 30))))
    truth = roadboard.import_labels(
        "step", download, tmp_path / "truth", images=[tmp_path / "kitti", tmp_path / "MOTS"]
    )
    assert [Images(truth.path).pixels(frame)[0, 0, 0] for frame in truth.frames] == [20] * 6 + [30] * 3


def test_labels_are_never_taken_for_images(download, tmp_path):
    with pytest.raises(InvalidLabels, match="no image of their frames"):
        roadboard.import_labels("step", download, tmp_path / "truth", images=download)


def test_two_sequences_of_one_name_are_not_joined(download, tmp_path):
    save(download / "panoptic_maps/val", {"0000/000099": rgb(CAR, 1)})
    with pytest.raises(InvalidLabels, match="another folder has too"):
        roadboard.import_labels("step", download, tmp_path / "truth")


def test_class_labels_that_are_grey_saved_as_rgb_are_refused(tmp_path):
    with pytest.raises(InvalidLabels, match="grey"):
        prepare(tmp_path / "truth", {"a/0": np.dstack([np.eye(4, dtype=np.uint8) * CAR] * 3)})


def test_unknown_classes_point_to_the_option(tmp_path):
    with pytest.raises(InvalidLabels, match=r"(?s)red is 40.*--classes"):
        prepare(tmp_path / "truth", {"a/0": rgb(40)})


def test_one_set_of_classes_has_one_hash_however_it_is_written(tmp_path):
    files = [FILE.encode(), FILE.replace("\n", "\r\n").encode("utf-8-sig"), TABLES.encode()]
    given = [write(tmp_path / f"{number}.toml", data) for number, data in enumerate(files)]
    given += [str(given[0]), {"names": ("road", "Fußgänger"), "things": [1], "colours": {1: "#DC143C"}}]
    [same] = {prepare(tmp_path / "truth", VIDEO, classes).hash for classes in given}
    for old, new in (("road", "street"), ("#804080", "#804081"), ('things = ["', 'things = [0, "')):
        other = write(tmp_path / "other.toml", FILE.replace(old, new).encode())
        assert prepare(tmp_path / "truth", VIDEO, other).hash != same


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("colours", "colors", 'unknown key "colors"'),
        ("names =", "# names =", "needs a list of names"),
        ("things =", "# things =", "classes that are tracked"),
        ('things = ["Fußgänger"]', 'things = ["car"]', 'things has "car", which is neither'),
        ('things = ["Fußgänger"]', "things = [true]", "things has True"),
        ('"road"', '"Fußgänger"', "two classes have the name"),
        ('"road"', '" "', "name of class 0"),
        ('"road"', "7", "name of class 0"),
        ('"road"', '"Void"', "but void is 255"),
        ('"road"', "road", "not valid TOML.*line 1"),
        ("things = ", "things =\N{NO-BREAK SPACE}", r"line 2.*things =\?\["),
        ("things", "void = 1\nthings", "class 1 is void"),
        ("things", "void = -1\nthings", "void must be a whole number from 0 to 255, not -1"),
        ('"#804080", ', "", "2 names, but 1 colours"),
        ("#804080", "purple", 'colour "purple" is neither'),
        ('names = ["road", "Fußgänger"]', '[names]\n0 = "road"', "Move it above"),
        ('["road", "Fußgänger"]', '{ 256 = "road" }', "from 0 to 255, not 256"),
        ('["road", "Fußgänger"]', '{ 1 = "road", 01 = "sky" }', "two classes have the value 1"),
    ],
)
def test_each_mistake_in_a_classes_file_is_named(tmp_path, old, new, cause):
    with pytest.raises(InvalidLabels, match=cause):
        read_classes(write(tmp_path / "classes.toml", FILE.replace(old, new).encode()))


def test_a_classes_file_that_cannot_be_read(tmp_path):
    for given, cause in (
        (tmp_path / "absent", "cannot be read"),
        (write(tmp_path / "wide", FILE.encode("utf-16")), "Save it as UTF-8"),
        (write(tmp_path / "huge", b"#" * 2_000_000), "limit of 1 MiB"),
        (19, "path of a TOML file"),
    ):
        with pytest.raises(InvalidLabels, match=cause):
            read_classes(given)


def test_the_example_has_motchallenge_steps_classes():
    classes = read_classes(ROOT / "examples/classes/motchallenge-step.toml")
    assert (classes.values_text(), [each.value for each in classes.labelled if each.is_thing]) == (
        "0 to 6",
        [4],
    )


def test_labels_are_known_again_under_other_ids_and_classes(tmp_path):
    def content(video, classes=None):
        with prepare(tmp_path / str(len(list(tmp_path.iterdir()))), video, classes).reader() as reader:
            return track_named("step").label_content(reader.read(0))

    fewer = {"names": {0: "a", 10: "b", 11: "c", 13: "d"}, "things": ["b"], "void": 0}
    assert content(street()) == content(street(car_ids=(5,)), fewer) != content(street(shift=1))
    assert content({"a/0": rgb([CAR, CAR], [1, 2])}) is None
