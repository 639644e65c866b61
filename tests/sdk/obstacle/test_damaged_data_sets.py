"""ApolloScape as it really is: with broken files, labels without images, and two halves."""

import numpy as np
import pytest

import roadboard
from roadboard import InvalidLabels
from roadboard.dataset.images import Images
from tests.support.benchmark_layouts import saved
from tests.support.command import run
from tests.support.obstacle import npy, write_folder
from tests.support.panoptic import write

LABEL = np.full((16, 16), 49, np.uint8)
LABEL[4:12, 4:12] = 65
SEQUENCE, SKIP = "road02_Record001_Camera_5", {"skip_damaged": True}


def label_path(frame, half="seg"):
    return f"road02_{half}/Label/Record001/Camera 5/{frame}{'_bin' * (half == 'seg')}.png"


def image_path(frame, half="seg"):
    return f"road02_{half}/ColorImage/Record001/Camera 5/{frame}.jpg"


def record(frames, half="seg", grey=0):
    labels = {label_path(frame, half): saved(LABEL) for frame in frames}
    return labels | {image_path(frame, half): saved(np.full_like(LABEL, grey), "JPEG") for frame in frames}


@pytest.fixture
def data(tmp_path):
    files = record(range(9))
    files[label_path(1)], files[label_path(2)] = saved(LABEL)[:-30], b""
    files[image_path(4)], files[image_path(5)] = files[image_path(4)][:-9], saved(LABEL[1:], "JPEG")
    del files[image_path(3)]
    return write_folder(tmp_path / "data", files)


def test_damaged_frames_are_left_out_and_listed(data, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(InvalidLabels, match=r"(?s)Corrupt PNGs \(2\).*1_bin.png.*--skip-damaged"):
        roadboard.import_labels("apolloscape", data, out)
    done = run("import", "apolloscape", data, "--images", data, "--skip-damaged", "--window", 2, "--out", out)
    assert "Damaged frames skipped: 5\n" in done.stdout
    assert done.stdout.splitlines()[-5:] == [
        f"Skipped {SEQUENCE},1: Corrupt PNGs: it is incomplete",
        f"Skipped {SEQUENCE},2: Corrupt PNGs: it is empty",
        f"Skipped {SEQUENCE},3: Frames without an image",
        f"Skipped {SEQUENCE},4: Images that are no whole PNG, JPEG or WebP file",
        f"Skipped {SEQUENCE},5: Images of another size than their label: 16x15 instead of 16x16",
    ]
    whole = write_folder(tmp_path / "whole", record([0, 6, 7, 8]))
    expected = roadboard.import_labels("apolloscape", whole, tmp_path / "other", settings={"window": 2})
    assert (roadboard.open_truth(out).hash, Images(out).frames) == (expected.hash, expected.frames)
    maps = write_folder(tmp_path / "maps", {f"{SEQUENCE}/{n}.npy": npy(LABEL / 99) for n in range(9)})
    assert roadboard.score(out, maps).counts["vc_obstacle_windows"] == 3


def test_images_count_only_if_they_are_asked_for(data, tmp_path):
    truth = roadboard.import_labels("apolloscape", data, tmp_path / "out", settings=SKIP)
    assert list(truth.skipped) == [f"{SEQUENCE},1", f"{SEQUENCE},2"]
    write_folder(data, record([1, 2]))
    with pytest.raises(InvalidLabels, match=r"(?s)--skip-damaged.*without an image \(1\)"):
        roadboard.import_labels("apolloscape", data, tmp_path / "out", images=data)


def test_skipping_hides_no_other_mistake(data, tmp_path):
    def refusal(source=data, **options):
        with pytest.raises(InvalidLabels) as refused:
            roadboard.import_labels("apolloscape", source, tmp_path / "out", settings=SKIP, **options)
        assert not (tmp_path / "out").exists()
        return str(refused.value)

    assert "leaves none" in refusal(data / label_path(1))
    assert "leaves none" in refusal(images=data / image_path(5))
    assert "no image of their frames" in refusal(images=data / "road02_seg/Label")
    write(data / label_path(0), saved(LABEL + 151))
    assert "200 (no meaning)" in refusal()


def test_the_halves_may_share_record_numbers(tmp_path):
    data = write_folder(tmp_path / "data", record([1, 2], "ins", grey=100) | record([2, 3], "seg", grey=200))

    def frames(source=data, **options):
        truth = roadboard.import_labels("apolloscape", source, tmp_path / "out", images=data, **options)
        return {str(frame): Images(truth.path).pixels(frame)[0, 0, 0] for frame in truth.frames}

    assert frames() == {
        "road02_ins_Record001_Camera_5,1": 100,
        "road02_ins_Record001_Camera_5,2": 100,
        "road02_seg_Record001_Camera_5,2": 200,
        "road02_seg_Record001_Camera_5,3": 200,
    }
    picked = write(tmp_path / "frames.txt", b"road02_seg_Record001_Camera_5")
    assert (
        frames(data / "road02_seg") == frames(frames=picked) == {f"{SEQUENCE},2": 200, f"{SEQUENCE},3": 200}
    )
