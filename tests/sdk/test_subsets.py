"""A subset of ground truth scores like an import of its sequences alone."""

import numpy as np
import pytest

import roadboard
from roadboard.api.subsetting import subset
from roadboard.dataset.frames import FrameSelection
from roadboard.dataset.units import selected_units
from roadboard.tracks.registry import track_named
from tests.support import obstacle, panoptic, plugins, step
from tests.support.panoptic import write, zip_bytes


def assert_alike(part, imported, file):
    ours, theirs = roadboard.score(part, file), roadboard.score(imported, file)
    assert part.hash == imported.hash
    for name in ("metrics", "intervals", "sequences", "classes", "counts", "details"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.ignored_frames == 0 < theirs.ignored_frames


@pytest.mark.parametrize("context", ["ctx0", "ctx1"])
def test_waymo(tmp_path, context):
    truths, predictions = panoptic.random_split(3)
    whole = panoptic.prepare(truths, tmp_path / "whole")
    alone = panoptic.prepare([each for each in truths if each.context == context], tmp_path / "alone")
    assert_alike(subset(whole, [context]), alone, write(tmp_path / "file", panoptic.shard(predictions)))


def test_step(tmp_path):
    video, names = step.street(4), ["drive1", "drive3"]
    whole = step.prepare(tmp_path / "whole", video)
    alone = step.prepare(tmp_path / "alone", {key: video[key] for key in video if key[:6] in names})
    assert_alike(subset(whole, names), alone, step.save(tmp_path / "file", step.street(4, shift=2)))


@pytest.mark.parametrize("stills", [False, True])
def test_obstacles(tmp_path, stills):
    labels, maps = obstacle.random_split(1)
    kept = list(labels)[::2] if stills else [key for key in labels if key[0] == "clip_1"]
    whole = obstacle.prepare(labels, tmp_path / "whole", stills)
    alone = obstacle.prepare({key: labels[key] for key in kept}, tmp_path / "alone", stills)
    part = subset(whole, [",".join(key) for key in kept] if stills else ["clip_1"])
    assert_alike(part, alone, write(tmp_path / "file", obstacle.as_zip(maps)))


def test_a_track_of_another_package(tmp_path):
    with plugins.installed(plugins.write_package(tmp_path / "site", "plugin", "depth")):
        files = plugins.depth_files()
        own = {name: data for name, data in files.items() if name.startswith("drive2/")}
        whole, alone = (
            roadboard.import_labels(
                "depth-maps", plugins.write_files(tmp_path / n, each), tmp_path / f"{n}-t"
            )
            for n, each in (("whole", files), ("alone", own))
        )
        assert_alike(subset(whole, ["drive2"]), alone, write(tmp_path / "file", plugins.depth_entry(1)))
        whole.index = {"scale": 2}
        with pytest.raises(roadboard.InvalidLabels, match="no `subset_index`"):
            track_named("depth").subset_index(whole, [0, 1])


@pytest.fixture
def roads(tmp_path):
    box = np.zeros((20, 20), np.uint8)
    box[5:15, 5:15] = 1
    return obstacle.prepare({("a", "1"): box, ("b", "1"): box.T, ("empty", "1"): 0 * box}, tmp_path / "truth")


def test_the_other_predictions_are_needed_but_not_decoded(roads, tmp_path):
    files = obstacle.as_files({("a", "1"): np.eye(20), ("b", "1"): np.eye(3), ("empty", "1"): np.eye(20)})
    assert roadboard.score(subset(roads, ["a"]), write(tmp_path / "file", zip_bytes(files))).metrics["auprc"]
    del files["b/1.npy"]
    with pytest.raises(roadboard.InvalidSubmission, match=r"Missing frames \(1\): b,1"):
        roadboard.score(subset(roads, ["a"]), write(tmp_path / "file", zip_bytes(files)))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "at least one"),
        (["c"], "name nothing"),
        (["a,1"], "single frame"),
        (["a/0"], "name a clip"),
        (["empty"], "no obstacle pixel"),
    ],
)
def test_what_is_no_subset_is_refused(roads, names, message):
    with pytest.raises(roadboard.InvalidLabels, match=message):
        subset(roads, names)


def test_a_list_from_a_spreadsheet(roads):
    assert selected_units(roads, FrameSelection.parse('\ufeff"a";\r\n\r\n b \t\r\na', "it")) == {"a", "b"}
