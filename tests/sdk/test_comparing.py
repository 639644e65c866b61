"""`roadboard compare`."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import roadboard
from roadboard_cli.main import app
from tests.support import step
from tests.support.panoptic import write
from tests.support.plugins import depth_files, installed, write_files, write_package
from tests.support.runs import data_set, labels_of, predictions


def field(folder, sequences=6, **options):
    return (
        data_set(folder / "truth", sequences, **options).path,
        predictions(folder / "good", 0.3, sequences),
        predictions(folder / "<poor>", 0.6, sequences),
    )


def command(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)])


@pytest.mark.parametrize("stills", [False, True])
def test_the_differences_are_those_of_paired_deviations(tmp_path, stills):
    truth, good, poor = field(tmp_path, stills=stills)
    a, b = roadboard.score(truth, good), roadboard.score(truth, poor)
    found = roadboard.compare(truth, good, poor)
    assert found == roadboard.compare(a, b) == roadboard.compare(truth, a, poor)
    assert list(found.metrics) == [metric.name for metric in a.shown_metrics]
    assert (found.metrics["fpr95"].interval, found.metrics["fpr95"].verdict) == (None, "A is ahead")
    assert "No interval of FPR95" in found.note
    for name in ("auprc", "siou"):
        own, (low, high) = found.metrics[name], found.metrics[name].interval
        error = np.linalg.norm(a.deviations[name] - b.deviations[name])
        assert (own.difference, own.verdict) == (a.metrics[name] - b.metrics[name], "A is better")
        assert 2 < (own.difference - low) / error < 4.3
        assert roadboard.compare(b, a).metrics[name].interval == pytest.approx((-high, -low))
    assert f"Overall by {a.unit}. A is ahead in {len(a.sequences)} and B in 0" in str(found)


def test_the_command_prints_json_and_writes_a_page(tmp_path):
    paths = field(tmp_path)
    found = roadboard.compare(*paths)
    done = command(*paths, "--json", "--report", tmp_path / "page.html", "--jobs", 1)
    assert json.loads(done.stdout) == json.loads(json.dumps(found.to_json()))
    page, text = (tmp_path / "page.html").read_text("utf-8"), command(*paths).stdout
    span = "{:+.2f} to {:+.2f}".format(*(100 * end for end in found.metrics["overall"].interval))
    assert (span in page, span in text, "&lt;poor&gt;" in page, "<poor>" in page) == (True, True, True, False)
    assert "cannot be written" in str(command(*paths, "--report", tmp_path).exception)


def test_small_maps_are_resized_on_request(tmp_path):
    truth, good, _ = field(tmp_path)
    small = predictions(tmp_path / "small", 0.5, step=2)
    found = json.loads(command(truth, good, small, "--resize", "--json").stdout)
    assert found["differences"][0]["second"] == roadboard.score(truth, small, resize=True).metrics["overall"]


def test_with_too_few_sequences_nobody_is_called_better(tmp_path):
    found = roadboard.compare(*field(tmp_path, 2))
    assert [row.interval for row in found.differences] == [None] * 10
    text = " ".join(str(found).split())
    assert ("A is ahead" in text, "A is better" in text, "due to chance" in text) == (True, False, True)


def test_the_same_predictions_twice_are_equal_and_pointed_out(tmp_path):
    truth, good, _ = field(tmp_path)
    for other in (good, shutil.copytree(good, tmp_path / "copy")):
        found = roadboard.compare(truth, good, other)
        assert {row.verdict for row in found.differences} == {"Equal"}
        assert "the same predictions" in found.warnings[0]


def test_a_bad_side_is_named(tmp_path):
    truth, good, poor = field(tmp_path)
    result = roadboard.score(truth, good)
    next(poor.rglob("*.npy")).unlink()
    for side, pair in (("B", (good, poor)), ("A", (poor, good))):
        with pytest.raises(roadboard.InvalidSubmission, match=rf"(?s)^{side} \(.*<poor>\).*Missing frames"):
            roadboard.compare(truth, *pair)
    saved = write(tmp_path / "saved.json", json.dumps(result.to_json()).encode("utf-16"))
    for arguments, message in (
        ((truth, good, saved), r"B \(.*saved.json\) is JSON.*give the predictions"),
        ((good, poor), "Give the ground truth and two submissions"),
        ((result, replace(result, truth_hash="0" * 64)), "different ground truth"),
        ((result, replace(result, metric_revision=0)), "different revisions"),
    ):
        with pytest.raises(roadboard.RoadboardError, match=message):
            roadboard.compare(*arguments)


def test_classes_are_compared_where_the_track_has_them(tmp_path):
    truth = step.prepare(tmp_path / "truth", step.street(5))
    switching = step.save(tmp_path / "a", step.street(5, car_ids=(1, 1, 2)))
    found = roadboard.compare(truth, switching, step.save(tmp_path / "b", step.street(5)))
    assert [row.verdict for row in found.differences] == [
        "B is ahead",
        "B is ahead",
        "Equal",
    ]  # All are alike.
    assert [(row.name, row.ahead) for row in found.breakdowns[1].rows] == [("person", None), ("car", 1)]


def test_a_plug_in_keeps_its_unit_and_direction(tmp_path):
    with installed(write_package(tmp_path / "site", "plugin", "depth")):
        labels, near, far = (write_files(tmp_path / str(error), depth_files(error)) for error in (0, 1, 3))
        found = roadboard.compare(
            roadboard.import_labels("depth-maps", labels, tmp_path / "truth"), near, far
        )
        found.write_report(tmp_path / "page.html")
    assert (found.metrics["mae"].difference, found.metrics["mae"].ahead) == (pytest.approx(-2), 0)
    assert "MAE (m)" in str(found)
    assert ">-2.00<" in (tmp_path / "page.html").read_text("utf-8")


def test_a_validation_loop_ends_in_a_comparison_and_a_table(tmp_path):
    truth, *folders = field(tmp_path)
    results = {}
    for folder in folders:
        metric = roadboard.ObstacleMetric(window=2)
        for (sequence, frame), label in labels_of(6).items():
            metric.update(np.load(folder / sequence / f"{frame}.npy"), label, sequence=sequence)
        results[folder.name] = metric.compute()
    found, from_files = (
        each.metrics["auprc"]
        for each in (roadboard.compare(*results.values()), roadboard.compare(truth, *folders))
    )
    assert (found.difference, found.verdict) == (from_files.difference, "A is better")
    rows = roadboard.table(results, metrics="auprc", format="csv").splitlines()[1:]
    assert rows == [f"good,{found.first}", f"<poor>,{found.second}"]
