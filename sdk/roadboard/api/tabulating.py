"""Makes the table of a paper from results."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from roadboard.api.arguments import StrPath, existing, require_writable
from roadboard.errors import RoadboardError
from roadboard.plain_text import one_line
from roadboard.tables.naming import data_set_names, method_names
from roadboard.tables.paper import PaperTable
from roadboard.tables.saved_results import SavedResult, from_result, read_result
from roadboard.tracks.result import Result

One = Result | StrPath
Several = One | Iterable[One]
Renames = Mapping[str, str] | Iterable[str]

_FORMATS = {".txt": "text", ".md": "markdown", ".csv": "csv", ".tex": "latex"}


class _Given(NamedTuple):
    method: str
    data_set: str
    result: SavedResult


def table(
    results: Several | Mapping[str, Several | Mapping[str, One]],
    *,
    format: str | None = None,
    out: StrPath | None = None,
    metrics: str | Iterable[str] = (),
    intervals: bool = False,
    methods: Renames = (),
    datasets: Renames = (),
    caption: str = "",
    terminal: bool = False,
) -> str:
    """Returns a table with methods as rows, data sets as groups of columns, and the best scores in bold.

    Args:
        results: `Result`s, or files from `roadboard score --json`. To name them yourself, give
            `{method: result}` or `{method: {data_set: result}}`.
        format: "text", "markdown", "csv" or "latex". By default as the suffix of `out` says, or else text.
        out: A file to write the table to as well.
        metrics: The names of the metrics to show, in order. By default the main ones of each track.
        intervals: Whether to add each score's 95% interval.
        methods: New names for rows, as `{old: new}` or `["old=new"]`. `old` is a row's name or a file.
        datasets: The same for groups of columns.
        caption: Words to put before the note on units.
        terminal: Whether text gets a terminal's bold, and is split to its width.

    Raises:
        RoadboardError: A file is no saved result, two results belong in one cell, or results of different
            ground truth, settings or metric revisions were given one data set's name.

    Example:
        >>> print(roadboard.table({"Ours": {"Night": metric.compute()}, "Theirs": {"Night": "theirs.json"}}))
        >>> roadboard.table(sorted(Path("results").glob("*.json")), metrics=["auprc", "fpr95"], out="t.tex")
    """
    format = _format(format, out)
    given = list(_flattened(results, intervals))
    if not given:
        raise RoadboardError("There are no results to make a table of.")
    saved = [each.result for each in given]
    if out:
        require_writable(out, (each.file for each in saved if each.file))
    rows = _renamed(_methods(given), saved, methods, "method")
    groups = _renamed(_data_sets(given), saved, datasets, "data set", by_benchmark=True)
    words = (word.strip() for each in _listed(metrics) for word in each.split(","))
    arranged = PaperTable(
        list(zip(rows, groups, saved, strict=True)), list(filter(None, words)), intervals, caption
    )
    if format == "text":
        text = arranged.text(shutil.get_terminal_size().columns if terminal else 200, bold=terminal)
    else:
        text = {"markdown": arranged.markdown, "csv": arranged.csv, "latex": arranged.latex}[format]()
    if out:
        Path(out).write_bytes(text.encode())
    return text


def _format(format: str | None, out: StrPath | None) -> str:
    if format is None and out and Path(out).suffix.lower() not in _FORMATS:
        raise RoadboardError(f"Name a format for {out}, or end its name in one of {', '.join(_FORMATS)}.")
    format = format or (_FORMATS[Path(out).suffix.lower()] if out else "text")
    if format not in _FORMATS.values():
        raise RoadboardError(f'There is no format "{format}". Choose from: {", ".join(_FORMATS.values())}.')
    return format


def _listed(texts: str | Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


def _flattened(
    results: object, intervals: bool, keys: tuple[str, ...] = (), place: str = "results"
) -> Iterator[_Given]:
    method, data_set, *_ = (*keys, "", "")
    if isinstance(results, Result):
        yield _Given(method, data_set, from_result(results, place, intervals))
    elif isinstance(results, str | PathLike):
        yield _Given(method, data_set, read_result(existing(results)))
    elif isinstance(results, Mapping) and len(keys) < 2:
        for key, inner in results.items():
            yield from _flattened(inner, intervals, (*keys, one_line(str(key))), f"{place}[{key!r}]")
    elif isinstance(results, Iterable) and not isinstance(results, Mapping):
        for number, inner in enumerate(results):
            yield from _flattened(inner, intervals, keys, f"{place}[{number}]")
    else:
        raise RoadboardError(
            f"{place} is a {type(results).__name__}. Give a Result, as `score` and `compute` return it, or "
            "the path of a saved one."
        )


def _methods(given: Sequence[_Given]) -> list[str]:
    names = [each.method or each.result.method for each in given]
    unnamed = [each.result for each, name in zip(given, names, strict=True) if not name]
    found = iter(method_names(unnamed) if unnamed else ())
    return [name or next(found) for name in names]


def _data_sets(given: Sequence[_Given]) -> list[str]:
    names = data_set_names([each.result for each in given])
    names |= {each.result.benchmark: each.data_set for each in given if each.data_set}
    return [each.data_set or names[each.result.benchmark] for each in given]


def _renamed(
    names: list[str], results: Sequence[SavedResult], renames: Renames, kind: str, by_benchmark: bool = False
) -> list[str]:
    """With `by_benchmark`, a file stands for all results that are comparable with it."""

    def matches(old: str) -> list[int]:
        if old in names:
            return [number for number, name in enumerate(names) if name == old]
        own = [
            n
            for n, each in enumerate(results)
            if old == each.origin or (each.file and Path(old) == Path(each.file))
        ]
        benchmarks = {results[number].benchmark for number in own}
        return [n for n, each in enumerate(results) if each.benchmark in benchmarks] if by_benchmark else own

    # Either name may have an equals sign of its own.
    readings = (
        [[(str(old), new)] for old, new in renames.items()]
        if isinstance(renames, Mapping)
        else [
            [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="] or [(text, "")]
            for text in _listed(renames)
        ]
    )
    renamed = list(names)
    for pairs in readings:
        old, new = next((pair for pair in reversed(pairs) if matches(pair[0].strip())), pairs[0])
        if not one_line(new):
            raise RoadboardError(f'Give the {kind} "{old}" a new name, as in OLD=NEW.')
        if not (numbers := matches(old.strip())):
            known = ", ".join(f'"{name}"' for name in dict.fromkeys(names))
            raise RoadboardError(
                f'There is no {kind} "{old}" to rename. Give a result\'s file, or one of: {known}.'
            )
        for number in numbers:
            renamed[number] = one_line(new)
    return renamed
