"""Finds names for methods and data sets in the paths that people give their files."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from roadboard.tables.saved_results import SavedResult

_SUFFIX = re.compile(r"\.(json|txt|zip|tar|tar\.gz|tgz|binproto|bin|pb)$", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")


def distinct_parts(paths: Sequence[str]) -> list[str]:
    """Each path without the parts that all share, or its last part if that leaves nothing."""
    parts = list(map(_parts, paths))
    shared = set(parts[0]).intersection(*parts)
    return ["/".join([part for part in own if part not in shared] or own[-1:]) for own in parts]


def method_names(results: Sequence[SavedResult]) -> list[str]:
    """From the paths of the files or else of the submissions, whichever gives the fewest rows."""
    files, submissions = [each.file for each in results], [each.submission_path for each in results]
    by_file, by_submission = list(_namings(files, results)), list(_namings(submissions, results))
    if all(files):
        # Names such as `predictions` could put two methods in one row, so they must explain every result.
        data_sets, are_alike = len({each.benchmark for each in results}), len(set(submissions)) == 1
        by_submission = [
            names for names in by_submission if len(set(names)) * data_sets == len(names) and not are_alike
        ]
    # Files that are named only after their data sets leave just their folder's name.
    is_one_row = len(results) > 1 and any(len(set(names)) == 1 for names in by_file)
    candidates = by_submission + by_file if is_one_row else by_file + by_submission
    fallback = [each.file or each.submission_path or each.origin for each in results]
    return min(candidates, key=lambda names: len(set(names)), default=distinct_parts(fallback))


def _namings(paths: Sequence[str], results: Sequence[SavedResult]) -> Iterator[list[str]]:
    """A word is left out only where it names the data set, so `rba_night` and `rba_day` make one row."""
    benchmarks = [each.benchmark for each in results]
    marks, sizes = _data_set_words(paths, benchmarks), Counter(benchmarks)
    sure = [marks[each.benchmark] & _words(each.truth_path) for each in results]
    likely = [
        marks[key] if _name_a_data_set(marks[key], sizes[key], each) else own
        for key, each, own in zip(benchmarks, results, sure, strict=True)
    ]
    for dropped in (sure, [set[str]()] * len(paths), likely):
        names = distinct_parts(list(map(_without, paths, dropped)))
        if all(names) and len(set(zip(names, benchmarks, strict=True))) == len(names):
            yield names


def _name_a_data_set(marks: set[str], result_count: int, result: SavedResult) -> bool:
    """Its only result shares all its words with itself. One will do, unless the data set has a name."""
    is_whole_name = marks == _words("".join(_parts(result.file)[-1:]))
    return result_count > 1 or (len(marks) == 1 and not result.truth_path and not is_whole_name)


def data_set_names(results: Sequence[SavedResult]) -> dict[Hashable, str]:
    """A different name for each `benchmark`."""
    names, examples = _truth_names(results), {each.benchmark: each for each in results}
    found: dict[Hashable, str] = {}
    for key, own in examples.items():
        name = names[own.truth_hash]
        found[key] = name + _told_apart(
            own, [each for each in examples.values() if names[each.truth_hash] == name]
        )
    return found


def _truth_names(results: Sequence[SavedResult]) -> dict[Hashable, str]:
    """By hash."""
    examples: dict[Hashable, SavedResult] = {}
    for each in sorted(results, key=lambda each: not each.truth_path):
        examples.setdefault(each.truth_hash, each)
    paths = [each.truth_path for each in examples.values()]
    folders = ["".join(_parts(path)[-1:]) for path in paths]
    if len(set(folders)) < len(folders):
        folders = distinct_parts(paths)
    hashes: list[Hashable] = [each.truth_hash for each in results]
    marks = _data_set_words([each.file for each in results], hashes)
    names = {}
    for (key, each), folder in zip(examples.items(), folders, strict=True):
        words = [word for word in _WORD.findall(each.file) if word.casefold() in marks[key]]
        from_files = " ".join(dict.fromkeys(words)) * _name_a_data_set(marks[key], hashes.count(key), each)
        own_folder = folder if folders.count(folder) == 1 else ""
        names[key] = own_folder or from_files or folder or f"{each.track} {each.truth_hash[:8]}"
    return names


def _told_apart(own: SavedResult, namesakes: Sequence[SavedResult]) -> str:
    details = []
    if any(other.truth_hash != own.truth_hash for other in namesakes):
        details.append(own.truth_hash[:8])
    if any(other.metric_revision != own.metric_revision for other in namesakes):
        details.append(f"revision {own.metric_revision}")
    return f" ({', '.join(details)})" if details else ""


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", _SUFFIX.sub("", path)) if part.strip(".")]


def _words(path: str) -> set[str]:
    return set(_WORD.findall(_SUFFIX.sub("", path).casefold()))


def _data_set_words(paths: Sequence[str], benchmarks: Sequence[Hashable]) -> dict[Hashable, set[str]]:
    """The words that all paths of a data set have, and all paths of some other data set lack."""
    grouped: defaultdict[Hashable, list[set[str]]] = defaultdict(list)
    for path, key in zip(paths, benchmarks, strict=True):
        grouped[key].append(_words(path))
    common = {key: set.intersection(*words) for key, words in grouped.items()}
    of_methods = {word for key, words in grouped.items() for word in set.union(*words) - common[key]}
    everywhere = set.intersection(*common.values())
    return {key: words - of_methods - everywhere for key, words in common.items()}


def _without(path: str, words: Collection[str]) -> str:
    kept = []
    for part in _parts(path):
        rest = re.sub(
            r"[ _.-]*([^\W_]+)", lambda found: "" if found[1].casefold() in words else found[0], part
        )
        kept.append(part if rest == part else rest.strip(" _.-"))
    return "/".join(filter(None, kept))
