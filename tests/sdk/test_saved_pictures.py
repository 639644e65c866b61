"""`roadboard score --pictures` and `save_pictures`."""

import imagecodecs
import numpy as np
import pytest

import roadboard
from roadboard.report.picture_folder import LIST, stems_of
from roadboard.tracks.base import Track
from roadboard.tracks.diagnostics import Gallery
from roadboard.tracks.obstacle.track import ObstacleTrack
from tests.support import obstacle, photographed, step
from tests.support.command import run
from tests.support.panoptic import Image, prepare, shard, write
from tests.support.photographed import KEYS, greens, photo


@pytest.fixture
def scored(tmp_path):
    truth = photographed.prepare(tmp_path / "truth", photo())
    maps = obstacle.write_folder(tmp_path / "maps", obstacle.as_files(photographed.maps()))
    return truth, maps, roadboard.score(truth, maps)


def names_in(folder):
    return {path.name for path in folder.iterdir()} - {LIST}


def test_files_are_named_by_sequence_frame_and_kind(scored, tmp_path):
    saved = roadboard.save_pictures(*scored, tmp_path / "new" / "out")
    kinds = "ground-truth", "scores", "errors", "missed-1", "false-alarm-2", "overview"
    expected = {f"drive_2_{kind}.png" for kind in kinds} | {f"drive_{n}_flicker.png" for n in (1, 2, 3, 4)}
    assert names_in(tmp_path / "new" / "out") == expected | {"drive_1_flicker-clip.png"}
    assert saved == sorted((tmp_path / "new" / "out").glob("*.png"))
    assert greens((tmp_path / "new" / "out" / "drive_2_overview.png").read_bytes()) == 200


def test_a_second_run_removes_only_the_pictures_of_the_first(scored, tmp_path):
    out = tmp_path / "out"
    every = roadboard.save_pictures(*scored, out, all_frames=True, jobs=2)
    assert [path.name for path in every if "overview" in path.name] == [
        f"drive_{n}_overview.png" for _, n in KEYS
    ]
    own = {"notes.txt": b"mine", "for the paper.png": every[0].read_bytes()}
    obstacle.write_folder(out, own)
    few = roadboard.save_pictures(*scored, out)
    assert len(few) == len(every) - 4
    assert names_in(out) == {path.name for path in few} | own.keys()


def test_an_edited_picture_is_neither_lost_nor_left_among_new_ones(scored, tmp_path):
    edited = roadboard.save_pictures(*scored, tmp_path / "out")[0]
    edited.write_bytes(b"with arrows")
    with pytest.raises(roadboard.RoadboardError, match=f"{edited.name} has the name of"):
        roadboard.save_pictures(*scored, tmp_path / "out")
    assert edited.read_bytes() == b"with arrows"
    renamed = edited.rename(edited.with_stem(f"{edited.stem}-arrows"))
    assert edited in roadboard.save_pictures(*scored, tmp_path / "out")
    assert renamed.read_bytes() == b"with arrows"


@pytest.mark.parametrize("name", ["drive_2_errors.png", "drive_2_overview.png"])
def test_a_file_from_elsewhere_is_not_overwritten(scored, tmp_path, name):
    out = obstacle.write_folder(tmp_path / "out", {name: b"mine"})
    with pytest.raises(roadboard.RoadboardError, match=f"{name} has the name of"):
        roadboard.save_pictures(*scored, out)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == {name: b"mine"}


def test_a_run_that_is_stopped_leaves_the_folder_as_it_was(scored, tmp_path):
    before = {path.name for path in roadboard.save_pictures(*scored, tmp_path / "out")}

    def stop(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        roadboard.save_pictures(*scored, tmp_path / "out", all_frames=True, jobs=1, progress=stop)
    assert names_in(tmp_path / "out") == before


def test_any_names_give_different_plain_file_names():
    texts = [
        "..",
        "../x",
        "a/b",
        "a-b",
        "A-b",
        "a\\b",
        "a_b",
        "a",
        "b",
        "b_b",
        "é",
        "e\u0301",
        "\0",
        "",
        "-rf",
    ]
    texts += ["车" * 200, "车" * 201, "C:x"]
    stems = stems_of([(sequence, frame) for sequence in texts for frame in texts])
    assert len({stem.casefold() for stem in stems.values()}) == len(texts) ** 2
    for stem in stems.values():
        assert (set(stem) & set("/\\:\0"), stem[0] in ".-", len(stem.encode()) < 220) == (set(), False, True)
    assert stems_of([("夜", "0001,FRONT")]) == {("夜", "0001,FRONT"): "夜_0001-FRONT"}


def test_every_frame_of_the_other_tracks_is_drawn(tmp_path):
    prepare(images := [Image([2001, 20000], {1: (1, True)}, camera=n) for n in (1, 2)], tmp_path / "waymo")
    photos = step.save(tmp_path / "photos", dict.fromkeys(step.street(), photo()[:24, :40]))
    labels = step.save(tmp_path / "labels", step.street())
    roadboard.import_labels("step", labels, tmp_path / "step", images=photos)
    for name, submission, count in (
        ("waymo", write(tmp_path / "file", shard(images)), 2),
        ("step", labels, 3),
    ):
        arguments = (
            tmp_path / name,
            submission,
            roadboard.score(tmp_path / name, submission),
            tmp_path / "out",
        )
        assert roadboard.save_pictures(*arguments) == []
        saved = roadboard.save_pictures(*arguments, all_frames=True)
        assert len(saved) == len(names_in(tmp_path / "out")) == count
    road = imagecodecs.png_decode(saved[0].read_bytes())[200, -900:-100, 1]
    assert np.ptp(road) > 50  # The photo's stripes.


def test_a_track_that_only_illustrates_saves_under_its_own_names(scored, tmp_path, monkeypatch):
    monkeypatch.setattr(ObstacleTrack, "illustrate", lambda *_: Gallery([], {"../depth.png": b"png"}))
    monkeypatch.setattr(ObstacleTrack, "draw_frames", Track.draw_frames)
    assert roadboard.save_pictures(*scored, tmp_path / "out") == [tmp_path / "out" / "depth.png"]
    with pytest.raises(roadboard.RoadboardError, match="only the worst frames"):
        roadboard.save_pictures(*scored, tmp_path / "out", all_frames=True)


def test_a_result_of_other_ground_truth_is_refused(scored, tmp_path):
    other = photographed.prepare(tmp_path / "other", keys=KEYS[:3])
    with pytest.raises(roadboard.RoadboardError, match="not scored against"):
        roadboard.save_pictures(other, *scored[1:], tmp_path / "out")


@pytest.mark.slow
def test_the_command_checks_its_folder_before_it_scores(scored, tmp_path):
    truth, maps, _ = scored
    file = write(tmp_path / "file", b"")
    for options, message in (
        (["--all"], "add --pictures DIR"),
        (["--pictures", file], "is not a folder"),
        (["--pictures", file / "inside"], "No pictures can be saved"),
        (["--pictures", maps / "inside"], "part of the submission"),
    ):
        refused = run("score", truth.path, maps, *options)
        assert (refused.returncode, refused.stdout, message in refused.stderr) == (1, "", True)
    done = run("score", truth.path, maps, "--json", "--pictures", tmp_path / "out", "--all")
    assert (done.stdout[0], done.stderr) == ("{", f"Saved 15 pictures in {tmp_path / 'out'}.\n")
