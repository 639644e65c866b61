"""`roadboard table`."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

import roadboard
from roadboard_cli.main import app
from tests.support.latex import compiled
from tests.support.panoptic import write
from tests.support.plugins import depth_files, installed, write_files, write_package
from tests.support.runs import data_set, predictions


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("runs"), {"good": {}, "poor": {}}
    for name, shift, stills in (("night", 0, False), ("day", 3, True)):
        truth = data_set(folder / name, shift=shift, stills=stills)
        for method, noise in (("good", 0.2), ("poor", 0.5)):
            found[method][name] = roadboard.score(
                truth, predictions(folder / f"{method}-{name}", noise, 6, shift)
            )
    return found


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, result, encoding="utf-8", released=False, **changes):
    saved = result.to_json() | changes
    if released:
        del saved["truth_name"], saved["submission_name"]
    return write(Path(path), json.dumps(saved, indent=2).encode(encoding))


def save_all(results, pattern="{method}_{data}.json", **options):
    return [
        save(
            pattern.format(method=method, data=data, number=f"{len(method + data)}{method[0]}"),
            result,
            **options,
        )
        for method, by_data in results.items()
        for data, result in by_data.items()
    ]


def cells(results, **options):
    text = roadboard.table(results, **{"format": "csv", "metrics": "auprc"} | options)
    return list(csv.reader(io.StringIO(text)))


def names(results, **options):
    heading, *rows = cells(results, **options)
    return [row[0] for row in rows], [each.removesuffix(".auprc") for each in heading[1:]]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_from_the_score_command_to_a_table(tmp_path):
    data_set(Path("night"))
    for method, noise in (("ours", 0.2), ("theirs", 0.5)):
        predictions(Path(f"runs/{method}"), noise)
        Path(f"{method}.json").write_text(command("score", "night", f"runs/{method}", "--json").stdout)
    group, heading, _, ours, theirs, *_ = command("table", "ours.json", "theirs.json").stdout.splitlines()
    assert (group.split()[0], heading.split()[:3]) == ("night", ["Method", "Overall", "↑"])
    assert (ours.split()[0], ours.count("*"), theirs.split()[0]) == ("ours", 8, "theirs")
    options = ["--metrics", "FPR95,auprc", "--method", "ours=Ours (a=1)", "--dataset", "ours.json=Dark"]
    assert command("table", "ours.json", "theirs.json", *options, "--out", "t.md").stdout == ""
    heading, _, ours, *_ = Path("t.md").read_text("utf-8").splitlines()
    assert heading == "| Method | Dark FPR95 ↓ | Dark AuPRC ↑ |"
    scores = roadboard.score("night", "runs/ours").metrics
    assert ours == f"| Ours (a=1) | **{100 * scores['fpr95']:.2f}** | **{100 * scores['auprc']:.2f}** |"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_give_the_table_of_their_results(results, encoding):
    files = save_all(results, encoding=encoding)
    for format in ("text", "markdown", "csv", "latex"):
        options = {"format": format, "intervals": True}
        assert roadboard.table(files, **options) == roadboard.table(results, **options)
    poor = results["poor"]["day"]
    assert list(map(float, cells(files, intervals=True, metrics="ppv")[2][4:])) == [
        poor.metrics["ppv"],
        *poor.intervals["ppv"],
    ]
    heading = cells(files, metrics=())[0]
    assert ("night.vc_star" in heading, "day.vc_star" in heading) == (True, False)


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    "pattern", ["{method}_{data}.json", "out/{data}/{method}.json", "runs/{method}/{data}/result.json"]
)
def test_names_come_from_the_files(results, pattern, released):
    assert names(save_all(results, pattern, released=released)) == (["good", "poor"], ["night", "day"])


@pytest.mark.parametrize("pattern", ["{method}_{data}.json", "{data}/{method}.json"])
def test_a_data_set_with_one_result_from_arrays_is_named_by_its_file(results, pattern):
    files = save_all(results, pattern, truth_name="", submission_name="")
    assert names(files[:2]) == (["good"], ["night", "day"])
    assert names(files[:3]) == (["good", "poor"], ["night", "day"])
    assert len(names([files[0], files[3]])[0]) == 2


def test_a_missing_folder_is_named(results):
    with pytest.raises(roadboard.RoadboardError, match="folder that exists"):
        roadboard.table(results, out="nowhere/table.tex")


def test_names_come_from_the_submissions_or_their_headers(results):
    expected = ["good", "poor"], ["night", "day"]
    assert names(save_all(results, "{number}.json")) == expected
    assert names([each for by_data in results.values() for each in by_data.values()]) == expected
    assert names(save_all({"good": results["good"]}, "out/{data}.json")) == (["good"], ["night", "day"])
    assert names(save("a.json", results["good"]["day"], info={"method": "Net"})) == (["Net"], ["day"])


def test_folders_of_one_name_are_told_apart_by_the_files(results):
    files = save_all(results, truth_name="prepared", submission_name="predictions")
    assert names(files) == (["good", "poor"], ["night", "day"])


def test_different_methods_never_share_a_row(results):
    files = [
        save("a.json", results["good"]["night"], submission_name="predictions"),
        save("b.json", results["poor"]["day"], submission_name="predictions"),
    ]
    assert [[bool(cell) for cell in row] for row in cells(files)[1:]] == [
        [True, True, False],
        [True, False, True],
    ]
    assert len(cells(files, methods={"a": "Net", "b.json": "Net"})) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"truth_hash": "f" * 64}, "labels or settings"), ({"metric_revision": 1}, "revisions")],
)
def test_results_that_are_not_comparable_never_share_a_column(results, change, cause):
    files = [save("a.json", results["good"]["night"]), save("b.json", results["poor"]["night"], **change)]
    first, second = names(files)[1]
    assert first != second
    assert (first[:7], second[:7]) == ("night (", "night (")
    with pytest.raises(roadboard.RoadboardError, match=f"a.json and b.json cannot share.*{cause}"):
        roadboard.table(files, datasets={first: "Night", second: "Night"})


def test_a_result_of_an_older_release_shows_its_revision(results):
    night = results["good"]["night"]
    files = [save("old.json", night, released=True, metric_revision=0), save("new.json", night)]
    assert names(files)[1] == ["night (revision 0)", f"night (revision {night.metric_revision})"]


def test_two_results_for_one_cell_are_refused_with_a_way_out(results):
    files = [save(f"lr={n}.json", results["good"]["day"], info={"method": "Net"}) for n in (1, 2)]
    with pytest.raises(roadboard.RoadboardError, match=r'lr=1.json and lr=2.json are both results of "Net"'):
        roadboard.table(files)
    with pytest.raises(roadboard.RoadboardError, match="is given twice"):
        roadboard.table(files[:1] * 2)
    assert names(files, methods=["lr=2.json=lr=2"])[0] == ["Net", "lr=2"]


def test_the_best_follows_direction_and_shown_precision(results):
    base = results["good"]["night"]
    scores = {"a": (0.500001, 0.2), "b": (0.499999, 0.1), "c": (0.4, None)}
    given = {name: replace(base, metrics={"auprc": x, "fpr95": y}) for name, (x, y) in scores.items()}
    assert roadboard.table(given, format="markdown").splitlines()[2:5] == [
        "| a | **50.00** | 20.00 |",
        "| b | **50.00** | **10.00** |",
        "| c | 40.00 | \N{EN DASH} |",
    ]


def test_names_stay_text(results):
    odd = "=1|*a* <b>_c_ [d](e) \\ `f` &amp;\n\x1b[2J深"
    given = {odd: {"@day": results["good"]["day"]}, "plain": {"@day": results["poor"]["day"]}}
    shown = "=1|*a* <b>_c_ [d](e) \\ `f` &amp; [2J深"
    assert names(given) == ([f"'{shown}", "plain"], ["'@day"])
    _, heading, rule, row, *_ = roadboard.table(given).splitlines()
    assert row.startswith(shown)
    assert cell_len(row) == cell_len(heading) == cell_len(rule)
    parser = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    inline = [token.children for token in parser.parse(roadboard.table(given, format="markdown"))]
    assert [("text", shown)] in [[(each.type, each.content) for each in part] for part in inline if part]


def test_an_interval_stays_beside_its_score(results, monkeypatch):
    monkeypatch.setenv("COLUMNS", "48")
    lines = roadboard.table(
        results, terminal=True, intervals=True, metrics="overall,siou,ppv,f1"
    ).splitlines()
    headings = [line for line in lines if line.startswith("Method")]
    assert len(headings) > 4
    assert all(line.count("↑") + line.count("↓") == line.count("interval") for line in headings)


def test_results_without_any_path_get_names(results):
    bare = [replace(each, truth_path="", submission_path="") for each in results["good"].values()]
    assert names(bare) == (["results[0]", "results[1]"], [f"obstacle {each.truth_hash[:8]}" for each in bare])


def test_a_terminal_gets_bold_and_its_own_width(results, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    text = roadboard.table(results, terminal=True)
    plain = text.replace("\x1b[1m", "").replace("\x1b[0m", "")
    assert (text != plain, max(map(cell_len, plain.splitlines())) <= 60, plain.count("↑")) == (True, True, 13)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b'{"metrics": {"a"', "cut short"),
        (b'{"metrics": {}}', "not a saved result"),
        (b"PK\x03\x04", "not a saved result"),
        (b"Total  95% interval", "score TRUTH SUBMISSION --json"),
    ],
)
def test_another_file_is_named(content, message):
    with pytest.raises(roadboard.RoadboardError, match=f"bad.json .*{message}"):
        roadboard.table(write(Path("bad.json"), content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "ap"}, "Choose from: overall, auroc"),
        ({"metrics": "vc_star"}, '"day" has no scores'),
        ({"methods": ["god=Ours"]}, 'one of: "good", "poor"'),
        ({"datasets": ["day"]}, "OLD=NEW"),
        ({"out": "table.pdf"}, "Name a format"),
        ({"out": "good_day.json", "format": "csv"}, "one of the inputs"),
    ],
)
def test_a_slip_in_an_option_is_named(results, options, message):
    with pytest.raises(roadboard.RoadboardError, match=message):
        roadboard.table(save_all(results), **options)


def test_a_plug_in_stands_beside_our_tracks(results, tmp_path):
    with installed(write_package(tmp_path / "site", "plugin", "depth")):
        truth = roadboard.import_labels("depth-maps", write_files(Path("labels"), depth_files()), "depth")
        files = [
            save(f"{name}.json", roadboard.score(truth, write_files(Path(name), depth_files(error))))
            for name, error in (("good", 1), ("poor", 3))
        ]
        text = roadboard.table(
            [*files, {"good": results["good"]["day"]}], metrics="mae,auprc", format="markdown"
        )
    assert (
        text.splitlines()[2]
        == f"| good | **1.00** | **{100 * results['good']['day'].metrics['auprc']:.2f}** |"
    )
    assert "In percent: AuPRC." in text


@pytest.mark.slow
def test_the_latex_compiles(results, tmp_path):
    roadboard.table(results, out="table.tex", intervals=True, caption="Ours & theirs.")
    text = compiled(Path("table.tex").read_text("utf-8"), tmp_path)
    assert "Table 1: Ours & theirs. Scores are percentages." in text
    assert f"{100 * results['poor']['day'].metrics['f1']:.2f}" in text
