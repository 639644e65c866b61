"""Unrelated images, which are no video."""

import json

import numpy as np
import pytest

import roadboard
from roadboard import InvalidLabels
from roadboard.dataset.images import Images
from roadboard.tracks.obstacle import passes
from roadboard.tracks.registry import track_named
from tests.support.command import run
from tests.support.obstacle import as_files, npy, prepare, random_split, write_folder
from tests.support.obstacle_oracle import oracle
from tests.support.panoptic import zip_bytes
from tests.support.pngs import encode_png

VIDEO_METRICS = ("vc_star", "vc_obstacle", "vc_background")


def stills(folders=1):
    """They differ in size, within a folder too."""
    labels, maps = random_split(1)
    keys = {key: ("abc"[number % folders], str(number // folders)) for number, key in enumerate(labels)}
    return tuple({keys[key]: array for key, array in each.items()} for each in (labels, maps))


def many_stills(count):
    rng = np.random.default_rng(0)
    labels, maps = {}, {}
    for number in range(count):
        label = labels["labels", f"{number:04}"] = np.zeros((16, 16), np.uint8)
        label[:8, : rng.integers(7, 12)] = 1
        maps["labels", f"{number:04}"] = (label + rng.normal(0, rng.uniform(0.1, 0.6), (16, 16))).astype("f4")
    return labels, maps


@pytest.mark.parametrize("folders", [1, 3])
def test_each_image_is_scored_as_a_sequence_of_its_own(score, folders):
    labels, maps = stills(folders)
    result = score(labels, maps, stills=True)
    names = {key: (key[1] if folders == 1 else "/".join(key), "0") for key in labels}
    totals, images = oracle(*({names[key]: each[key] for key in labels} for each in (labels, maps)))
    assert result.metrics == pytest.approx(totals, abs=1e-11)
    assert result.sequences == {name: pytest.approx(scores, abs=1e-11) for name, scores in images.items()}
    undefined = {name for name, interval in result.intervals.items() if interval is None}
    assert undefined - {"auroc", "auprc", "fpr95"} == set(result.undefined_metrics) == set(VIDEO_METRICS)
    assert (result.to_json()["unit"], result.counts, result.details["flickers"]) == ("image", {}, [])


@pytest.mark.parametrize("folder", ["", "a/", "scores/", "out/My method/"])
def test_a_map_is_named_after_its_image_in_any_folder(score, folder):
    labels, maps = stills()
    files = {folder + name.removeprefix("a/"): data for name, data in as_files(maps).items()}
    assert score(labels, zip_bytes(files), stills=True).metrics == score(labels, maps, stills=True).metrics


def test_one_folder_of_masks_must_be_told_what_it_is(tmp_path):
    labels = {(folder, "1"): np.array([[0, 1]], np.uint8) for folder in "ab"}
    source = write_folder(tmp_path / "labels", as_files(labels))
    (tmp_path / "a.txt").write_text("a")
    for folder, frames in ((source / "a", None), (source, tmp_path / "a.txt")):
        with pytest.raises(InvalidLabels, match=r'one folder, "a". Give --stills .* or --video'):
            roadboard.import_labels("masks", folder, tmp_path / "out", frames=frames)
    assert not (tmp_path / "out").exists()
    untold, video, still = (
        roadboard.import_labels("masks", source, tmp_path / str(told), stills=told)
        for told in (None, False, True)
    )
    assert untold.settings == video.settings == {"threshold": None, "window": 7}
    assert untold.hash == video.hash != still.hash
    versions = [
        json.loads((each.path / "truth.json").read_bytes())["format_version"] for each in (video, still)
    ]
    assert versions == [1, 2]
    track = track_named("obstacle")
    assert ["Stills" in track.protocol(each.settings) for each in (video, still)] == [False, True]
    assert not track.undefined_metrics(video.settings)
    with pytest.raises(InvalidLabels, match="no window"):
        roadboard.import_labels("masks", source, tmp_path / "out", stills=True, settings={"window": 3})
    with pytest.raises(InvalidLabels, match="no stills setting"):
        roadboard.import_labels("waymo", source, tmp_path / "out", stills=True)


def test_images_are_found_by_name_and_folders_may_share_theirs(tmp_path):
    label = encode_png(np.array([[0, 1]], np.uint8))
    files = {f"{town}/labels/{town}.png": label for town in "xy"}
    files |= {f"{town}/images/{town}.png": encode_png(np.full((1, 2), ord(town), np.uint8)) for town in "xy"}
    data = write_folder(tmp_path / "data", files)
    sources = [data / "x/labels", data / "y/labels"]
    truth = roadboard.import_labels("masks", sources, tmp_path / "out", images=data, stills=True)
    assert [chr(Images(truth.path).pixels(frame)[0, 0, 0]) for frame in truth.frames] == ["x", "y"]


def test_many_images_have_coarser_statistics_and_nearly_the_same_intervals(score, monkeypatch):
    labels, maps = many_stills(40)
    fine = score(labels, maps, stills=True)
    monkeypatch.setattr(passes, "_MOST_CELLS", 1)
    coarse = score(labels, maps, stills=True)
    assert (len(fine.statistics["thresholds"]), len(coarse.statistics["thresholds"])) == (2048, 435)
    assert coarse.metrics == fine.metrics
    for name in ("overall", "auroc", "auprc", "fpr95"):
        assert coarse.intervals[name] == pytest.approx(fine.intervals[name], abs=2e-3)


def test_the_commands_and_their_tables(tmp_path):
    labels, maps = many_stills(210)
    prepare(labels, tmp_path / "other", stills=True)
    importing = ["import", "masks", tmp_path / "other-labels", "--out", tmp_path / "truth"]
    assert "not both" in run(*importing, "--stills", "--video").stderr
    assert "Sequences: 1\n" in run(*importing, "--video").stdout
    assert "Stills: 210\n" in run(*importing, "--stills").stdout
    folder = write_folder(tmp_path / "maps", {f"{name}.npy": npy(each) for (_, name), each in maps.items()})
    table = run("score", tmp_path / "truth", folder, "--report", tmp_path / "report.html").stdout
    page = (tmp_path / "report.html").read_text("utf-8")
    images = roadboard.score(tmp_path / "truth", folder).sequences
    order = sorted(images, key=lambda name: images[name]["overall"])
    assert [line.split()[0] for line in table.splitlines() if line.strip()[:4] in images] == order[:20]
    assert [name for name in order if f">{name}</th>" in page] == order[:200]
    for text in (table, page.partition("</style>")[2]):
        assert ("weakest of 210 images" in text, "sequence" in text.lower(), "VC*" in text) == (
            True,
            False,
            False,
        )
