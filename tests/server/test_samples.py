"""Each track's sample submission, from the download to its score."""

import hashlib
import io
import subprocess
import sys
import tarfile

import numpy as np
import pytest

import roadboard
from roadboard.tracks.registry import track_named
from roadboard_server.challenges.audit import SystemActor
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.overview import same_files
from tests.support import obstacle, panoptic, plugins, step
from tests.support.world import CHALLENGE, CHALLENGE_FILE, TEST, relabelled, write_challenge, zipped_truth

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

LABEL = np.repeat([[1, 0], [0, 0]], [60, 100], axis=1)


def _depth(folder):
    labels = plugins.write_files(folder.with_name("labels"), plugins.depth_files())
    roadboard.import_labels("depth-maps", labels, folder)


TRUTHS = {
    "panoptic": lambda folder: panoptic.prepare(
        [panoptic.Image([2001, 21000], {1: (1, True)}, name, camera=n) for name in "ab" for n in (1, 2)],
        folder,
    ),
    "obstacle": lambda folder: obstacle.prepare({("a", "1.5"): LABEL, ("b", "1.5"): LABEL.T}, folder),
    "step": lambda folder: step.prepare(
        folder, step.street(2), {"names": {0: "road", 10: "sky", 11: "person", 13: "car"}, "things": [11, 13]}
    ),
    "things": lambda folder: step.prepare(
        folder,
        step.street(2),
        {"names": dict(zip((0, 10, 11, 13), "abcd", strict=True)), "things": [0, 10, 11, 13]},
    ),
    "depth": _depth,
}


def test_on_every_track_it_passes_the_check_and_scores_as_it_is(world, tmp_path):
    team = world.team("a")
    with plugins.installed(plugins.write_package(tmp_path / "site", "plugin", "depth")):
        for name, prepare in TRUTHS.items():
            prepare(tmp_path / name / "truth")
        splits = "".join(f'[splits.{name}]\ntruth = "{name}/truth"\n' for name in TRUTHS)
        apply_challenge(world.site, write_challenge(tmp_path, CHALLENGE_FILE + splits))
        for name in TRUTHS:
            split = f"{CHALLENGE}/splits/{name}"
            sample = panoptic.write(tmp_path / "sample.tar.gz", world.visitor.get(f"{split}/sample").content)
            frames = panoptic.write(tmp_path / "frames.json", world.visitor.get(f"{split}/frames").content)
            receipt = roadboard.check(frames, sample)
            assert receipt.info.method == "Sample submission", name
            assert (
                not receipt.warnings or name == "panoptic"
            )  # Its frames here have one row, so are constant.
            submission = team.submit(sample.read_bytes(), split)
            world.score_all()
            assert team.report(submission)["error"] is None, name
            assert [row["method"] for row in world.visitor.board(split)] == ["Sample submission"]


def test_it_tells_nothing_of_the_labels_and_makes_no_team_suspect(world):
    sample = world.visitor.get(f"{TEST}/sample").content
    assert world.organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(2))).is_success
    assert world.visitor.get(f"{TEST}/sample").content == sample
    with tarfile.open(fileobj=io.BytesIO(sample)) as archive:
        assert archive.getnames() == ["method.binproto", "0000.binproto"]
    for team in map(world.team, "ab"):
        team.submit(sample)
        team.submit(b"copied")
    with organizer_read(world.site, SystemActor.HOST, "pvps") as context:
        assert [each.sha256 for each in same_files(context)] == [hashlib.sha256(b"copied").hexdigest()]


def test_a_damaged_file_of_the_methods_name_is_passed_over(database_url, tmp_path):
    TRUTHS["step"](tmp_path / "truth")
    truth = roadboard.open_truth(tmp_path / "truth")
    for name, data in track_named("step").sample_files(truth.frames, truth.settings):
        panoptic.write(tmp_path / "mine" / name, data)
    panoptic.write(tmp_path / "mine" / "method.binproto", b"\xff")
    assert roadboard.check(truth, tmp_path / "mine").info.method == ""


@pytest.mark.slow
def test_making_one_loads_no_numba(database_url):
    code = "import sys, roadboard.tracks.panoptic.sample; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
