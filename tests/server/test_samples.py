"""Each track's sample submission, from the download to its score."""

import io
import subprocess
import sys
import tarfile

import numpy as np
import pytest

import roadboard
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support import obstacle, panoptic, plugins, step
from tests.support.world import CHALLENGE, CHALLENGE_FILE, TEST, relabelled, write_challenge, zipped_truth

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

SPLIT = f"{CHALLENGE}/splits/own"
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
    "step of things": lambda folder: step.prepare(
        folder,
        step.street(2),
        {"names": dict(zip((0, 10, 11, 13), "abcd", strict=True)), "things": [0, 10, 11, 13]},
    ),
    "depth": _depth,
}


@pytest.mark.parametrize("track", TRUTHS)
def test_it_passes_the_check_and_scores_for_any_team(world, tmp_path, track):
    with plugins.installed(plugins.write_package(tmp_path / "site", "plugin", "depth")):
        TRUTHS[track](tmp_path / "own")
        text = f'{CHALLENGE_FILE}[splits.own]\ntruth = "own"\n'
        apply_challenge(world.site, write_challenge(tmp_path, text))
        sample = panoptic.write(tmp_path / "sample.tar.gz", world.visitor.get(f"{SPLIT}/sample").content)
        frames = panoptic.write(tmp_path / "frames.json", world.visitor.get(f"{SPLIT}/frames").content)
        warnings = roadboard.check(frames, sample).warnings
        assert not warnings or track == "panoptic"  # Its frames here have one row, so they are constant.
        team = world.team("a")
        name = {} if track in ("panoptic", "obstacle") else {"method": "Sample"}
        submission = team.submit(sample.read_bytes(), SPLIT, **name)
        world.score_all()
        assert team.report(submission)["error"] is None
        assert len(world.visitor.board(SPLIT)) == 1


def test_other_labels_give_the_same_sample(world):
    before = world.visitor.get(f"{TEST}/sample").content
    assert world.organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(2))).is_success
    assert world.visitor.get(f"{TEST}/sample").content == before
    with tarfile.open(fileobj=io.BytesIO(before)) as archive:
        assert archive.getnames() == ["0000.binproto"]


@pytest.mark.slow
def test_making_one_loads_no_numba(database_url):
    code = "import sys, roadboard.tracks.panoptic.sample; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
