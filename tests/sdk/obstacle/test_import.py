import io

import numpy as np
import pytest
from PIL import Image

import roadboard
from roadboard import InvalidLabels
from roadboard.tracks.obstacle.records import Labels
from tests.support.obstacle import write_folder
from tests.support.panoptic import write
from tests.support.pngs import encode_png


def png(rows):
    return encode_png(np.atleast_2d(np.array(rows, np.uint8)))


def palette_png(rows):
    """Pillow stores so few colours in two bits."""
    image, out = Image.fromarray(np.array(rows, np.uint8)).convert("P"), io.BytesIO()
    image.putpalette([9, 9, 9, 0, 0, 0, 200, 0, 0, 0, 200, 0])
    image.save(out, "PNG")
    return out.getvalue()


def pixel_counts(truth):
    with truth.reader() as reader:
        return {
            str(frame): Labels.from_bytes(reader.read(n)).pixel_counts()
            for n, frame in enumerate(truth.frames)
        }


@pytest.fixture
def run(tmp_path):
    def run_import(layout, files, below="", **options):
        options.setdefault("stills", False)
        return roadboard.import_labels(
            layout, write_folder(tmp_path / "data", files) / below, tmp_path / "out", **options
        )

    return run_import


@pytest.mark.parametrize(
    ("layout", "path", "others", "values", "smallest", "name"),
    [
        (
            "sos",
            "semantic_ood/sequence_001/000008_semantic_ood.png",
            ["instance_ood/sequence_001/000008_instance_ood.png"],
            (0, 254, 255),
            225,
            "sequence_001,000008",
        ),
        (
            "lost-and-found",
            "gtCoarse/test/02_Weg_4/02_Weg_4_000003_000010_gtCoarse_labelIds.png",
            ["gtCoarse/test/02_Weg_4/02_Weg_4_000003_000010_gtCoarse_color.png"],
            (1, 200, 0),
            225,
            "02_Weg_4_000003,02_Weg_4_000003_000010",
        ),
        (
            "lidar-sod",
            "test/stadium_3/labels/0000000002.png",
            ["test/stadium_3/image/0000000002.png", "test/stadium_3/labels/._0000000002.png"],
            (1, 3, 0),
            100,
            "stadium_3,0000000002",
        ),
    ],
)
def test_each_layout_and_its_smallest_obstacle(run, layout, path, others, values, smallest, name):
    road, obstacle, void = values
    row = np.repeat([obstacle, road, obstacle, void], [smallest, 75, smallest - 1, 4])
    label = palette_png([row]) if layout == "lidar-sod" else png(row)
    truth = run(layout, {path: label} | dict.fromkeys(others, b"not a label"))
    assert pixel_counts(truth) == {name: (75, smallest)}
    assert truth.summary["Obstacles removed"] == f"1 (under {smallest} pixels)"
    assert truth.summary["Obstacle share"].startswith(f"{smallest / (smallest + 75):.3%}")


def test_a_path_further_down_or_a_frame_list_picks_part(run, tmp_path):
    label = png([2] * 100 + [1])
    files = {f"{part}/labels/{frame}.png": label for part in ("train/a", "test/b") for frame in (10, 2)}
    assert list(pixel_counts(run("lidar-sod", files))) == ["a,2", "a,10", "b,2", "b,10"]
    for below in ("test", "test/b/labels"):
        assert list(pixel_counts(run("lidar-sod", files, below))) == ["b,2", "b,10"]
    listed = write(tmp_path / "frames.txt", b"a,10\r\nb\r\n")
    assert list(pixel_counts(run("lidar-sod", files, frames=listed))) == ["a,10", "b,2", "b,10"]


def test_asro_keeps_obstacles_whose_hull_is_centred_on_the_road(run):
    scene = np.full((20, 40), 50, np.uint8)
    scene[:, :20] = 49
    beside = scene.copy()
    beside[2:8, 18:30] = 65
    on_road = beside.copy()
    on_road[12:15, 3:6], on_road[15, 6] = 85, 168
    # Most of this one's pixels are off the road, but its long thin arms put its hull's centroid on it.
    arms = scene.copy()
    arms[2:18, 24:30] = arms[2, :24] = arms[17, :24] = 40
    files = {
        "road01_ins/Label/Record001/Camera 5/a_Camera_5.png": png(on_road),
        "road01_ins/Label/Record001/Camera 5/b_Camera_5.png": png(beside),
        "road01_ins/Label/Record001/Camera 5/a_Camera_5_instanceIds.png": b"not a label",
        "road02_ins/Label/Record022/Camera 5/c_Camera_5_bin.png": png(arms),
        "road02_ins/Label/Record022/Camera 6/d_Camera_6_bin.png": png(beside),
    }
    truth = run("apolloscape", files)
    assert {name: obstacle for name, (_, obstacle) in pixel_counts(truth).items()} == {
        "road01_Record001_Camera_5,a_Camera_5": 10,
        "road01_Record001_Camera_5,b_Camera_5": 0,
        "road02_Record022_Camera_5,c_Camera_5": 144,
    }
    assert truth.summary["Obstacles removed"] == "3 (off the road)"
    assert truth.summary["Sequences dropped, without obstacles"] == "1"


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"a/1.png": png([0, 1, 7])}, r"a/1.png \(7\)"),
        ({"a/1.png": png([0, 255])}, "no obstacle"),
        ({"a/1.png": png([1, 255])}, "no road"),
        ({"a/1.png": png([0, 1]), "a/2.png": png([0, 1, 1])}, "differ in size"),
        ({"x/a/1.png": png([0, 1]), "y/a/2.png": png([0, 1])}, "another folder has too"),
        ({"a/1.png": png([0, 1])[:-20]}, "incomplete"),
        ({"a/1.jpg": b""}, "SEQUENCE/FRAME.png"),
    ],
)
def test_bad_labels(run, tmp_path, files, complaint):
    with pytest.raises(InvalidLabels, match=complaint):
        run("masks", files)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_another_data_sets_class_ids_are_refused(run):
    with pytest.raises(InvalidLabels, match="more obstacle than road"):
        run(
            "lost-and-found",
            {"city_000000_000019_gtCoarse_labelIds.png": png(np.tile([1, 7, 11, 23], (400, 100)))},
        )


def test_settings_are_checked_and_hashed(run):
    files = {"a/1.png": png([0, 1])}
    hashes = [
        run("masks", files, settings=given).hash
        for given in ({}, {"window": 7}, {"window": 3}, {"threshold": 0})
    ]
    assert (hashes[0] == hashes[1], len(set(hashes))) == (True, 3)
    for given in ({"window": 0}, {"window": 2.5}, {"threshold": float("nan")}):
        with pytest.raises(InvalidLabels, match="must be"):
            run("masks", files, settings=given)
    with pytest.raises(InvalidLabels, match="no window setting"):
        run("waymo", files, settings={"window": 3})


def test_linked_folders_are_read_and_a_dead_link_is_an_error(run, tmp_path):
    write_folder(tmp_path / "elsewhere", {"1.png": png([0, 1])})
    write_folder(tmp_path / "data", {"a/1.png": png([0, 1])})
    (tmp_path / "data/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/a/loop").symlink_to(tmp_path / "data")
    assert list(pixel_counts(run("masks", {}))) == ["a,1", "b,1"]
    (tmp_path / "data/c").symlink_to(tmp_path / "unmounted")
    with pytest.raises(roadboard.RoadboardError, match="does not exist"):
        run("masks", {})
