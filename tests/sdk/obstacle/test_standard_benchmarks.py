"""SegmentMeIfYouCan's two tracks, Fishyscapes and RoadAnomaly, as they are downloaded."""

import json

import numpy as np
import pytest
from PIL import Image

import roadboard
from roadboard import InvalidLabels
from roadboard.dataset.images import Images
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.registry import track_named
from roadboard_server.challenges.fingerprints import fingerprints_of
from tests.support.benchmark_layouts import DOWNLOADS, download, saved
from tests.support.command import run
from tests.support.obstacle import hdf5, prepare, write_folder
from tests.support.panoptic import write
from tests.support.requirements import SHARED, needs_real_data


def scene(height=60):
    """Obstacles of 600, 100 and 99 pixels. All are predicted, and so are 499 pixels of road."""
    label = np.zeros((height, 100), np.uint8)
    label[:20, :30] = label[:10, 40:50] = label[:9, 60:71] = 1
    label[-1] = 255
    scores = (label == 1).astype(np.float16)
    scores[30:35], scores[30, 0] = 1, 0
    return label, scores


@pytest.mark.parametrize("format", DOWNLOADS)
def test_a_download_is_imported_and_its_outputs_are_scored_with_its_own_sizes(format, tmp_path):
    labels, maps = zip(scene(), scene(70), strict=True)
    data, layout = tmp_path / "data", DOWNLOADS[format]
    frames = download(format, labels, data)
    truth = roadboard.import_labels(format, data, tmp_path / "truth", images=data)
    assert [frame.key for frame in truth.frames] == [(format, frame) for frame in frames]
    assert [round(Images(truth.path).pixels(frame).mean() / 40) for frame in truth.frames] == [0, 1]
    protocol = track_named("obstacle").protocol(truth.settings)
    assert protocol["Smallest components"] == "{} pixels if predicted, {} if true".format(*layout.min_sizes)

    outputs = {
        f"anomaly_p/Mine/{layout.outputs}/{frame}.hdf5": hdf5(scores, compression=9)
        for frame, scores in zip([*frames, layout.frame.format(77)], [*maps, maps[0]], strict=True)
    }
    result = roadboard.score(truth, write_folder(tmp_path / "outputs", outputs))
    expected = {(50, 10): [1, 3 / 4, 6 / 7], (500, 100): [1 / 2, 1, 2 / 3]}[layout.min_sizes]
    assert [result.metrics[name] for name in ("siou", "ppv", "f1")] == pytest.approx(expected)
    assert (list(result.sequences), result.metrics["vc_star"], result.ignored_frames) == (frames, None, 1)


@pytest.mark.parametrize("format", DOWNLOADS)
def test_any_level_of_the_folders_gives_the_same_truth(format, tmp_path):
    (frame,) = download(format, [scene()[0]], tmp_path / "data", images=False)
    file = tmp_path / "data" / DOWNLOADS[format].label.format(frame=frame, number=0)
    sources = (file, file.parent, file.parent.parent, [file.parent, tmp_path / "data"])
    assert len({roadboard.import_labels(format, each, tmp_path / "out").hash for each in sources}) == 1


def test_the_two_tracks_of_segment_me_if_you_can_are_told_apart(tmp_path):
    data, out = tmp_path / "datasets", tmp_path / "out"
    for format, count in (("smiyc-obstacle", 2), ("smiyc-anomaly", 1)):
        download(format, [scene()[0]] * count, data)
    for format, count in (("smiyc-obstacle", 2), ("smiyc-anomaly", 1)):
        assert len(roadboard.import_labels(format, data, out, images=data).frames) == count
    with pytest.raises(InvalidLabels, match=r'named as in the format "smiyc-anomaly"\.'):
        roadboard.import_labels("smiyc-obstacle", data / "dataset_AnomalyTrack", out)


def test_a_refusal_says_what_the_sources_seem_to_be(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    frames = download("road-anomaly", [scene()[0]] * 2, data)
    for format in ("fishyscapes", "sos", "masks"):
        with pytest.raises(InvalidLabels, match='named as in the format "road-anomaly"'):
            roadboard.import_labels(format, data, out)
    with pytest.raises(InvalidLabels, match=r"Unpack RoadAnomaly\.zip first"):
        roadboard.import_labels("road-anomaly", write(tmp_path / "RoadAnomaly.zip", b"PK"), out)
    with pytest.raises(InvalidLabels, match=r'such as .*renamed/0\.png\. The format "masks"'):
        roadboard.import_labels("road-anomaly", write(tmp_path / "renamed/0.png", b""), out)
    with pytest.raises(InvalidLabels, match="Leave out --video"):
        roadboard.import_labels("road-anomaly", data, out, stills=False)
    with pytest.raises(InvalidLabels, match="no window"):
        roadboard.import_labels("road-anomaly", data, out, settings={"window": 3})
    picked = roadboard.import_labels("road-anomaly", data, out, frames=write(data / "f", frames[1].encode()))
    assert [frame.name for frame in picked.frames] == frames[1:]


def test_fishyscapes_under_its_other_names(tmp_path):
    label, out = saved(scene()[0]), tmp_path / "out"
    hashes = {
        roadboard.import_labels("fishyscapes", write(tmp_path / name, label), out).hash
        for name in ("0007_01_Str_45_000000_000080_labels.png", "01_Str_45_000000_000080_fishy-labels.png")
    }
    assert len(hashes) == 1
    static = write(tmp_path / "0000_frankfurt_000000_000294_labels.png", label)
    without_anomalies = write(tmp_path / "frankfurt_000000_000294_leftImg8bit.png", label)
    with pytest.raises(InvalidLabels, match="no image of their frames"):
        roadboard.import_labels("fishyscapes", static, out, images=without_anomalies)


def test_other_sizes_change_the_hash_but_not_what_a_site_knows_the_labels_by(tmp_path):
    labels = {("a", "1"): scene()[0]}
    usual, told, other = (
        prepare(labels, tmp_path / str(number), **settings)
        for number, settings in enumerate([{}, {"min_sizes": (50, 10)}, {"min_sizes": [500, 100]}])
    )
    # The hash that these labels had before sizes could be chosen.
    assert usual.hash == told.hash == "591bd67d3ec763ea637cb8352ad847ffb32e7ec8afe7c75506266bdb87f9574d"
    assert other.hash != usual.hash
    assert fingerprints_of(other) == fingerprints_of(usual)
    assert other.summary["Obstacles too small for the component metrics"] == "1 (under 100 pixels)"
    versions = [
        json.loads((each.path / "truth.json").read_text())["format_version"] for each in (told, other)
    ]
    assert versions == [1, 3]


@pytest.mark.parametrize("sizes", [(5,), (5, 5, 5), (-1, 5), (5, 2.5), 50, "55", ("5", "5"), (10**400, 1)])
def test_bad_sizes(sizes, tmp_path):
    with pytest.raises(InvalidLabels, match="two whole numbers"):
        prepare({("a", "1"): scene()[0]}, tmp_path / "out", min_sizes=sizes)


def test_the_command_sets_the_sizes(tmp_path):
    download("fishyscapes", [scene()[0]], tmp_path / "data", images=False)
    done = run("import", "fishyscapes", "--min-sizes", 7, 601, tmp_path / "data", "--out", tmp_path / "out")
    assert "component metrics: 3 (under 601 pixels)" in done.stdout
    assert roadboard.open_truth(tmp_path / "out").settings["min_sizes"] == [7, 601]


@needs_real_data
@pytest.mark.parametrize(
    ("format", "folder"),
    [
        ("smiyc-obstacle", "road_obstacle21/labels"),
        ("fishyscapes", "fishyscapes/labels"),
        ("road-anomaly", "road_anomaly"),
    ],
)
def test_real_labels_keep_every_pixel(format, folder, tmp_path):
    paths = sorted((SHARED / "data" / folder).glob("*.png"))[:3]
    layout, expected = DOWNLOADS[format], []
    for number, path in enumerate(paths):
        name = layout.label.format(frame=layout.frame.format(number), number=number)
        counts = Image.open(write(tmp_path / "data" / name, path.read_bytes())).histogram()
        expected.append((counts[0], counts[layout.obstacle]))
    with roadboard.import_labels(format, tmp_path / "data", tmp_path / "out").reader() as reader:
        assert [Labels.from_bytes(reader.read(number)).pixel_counts() for number in range(3)] == expected
