"""Which frame a file's path names. docs/formats.md states the rule."""

import enum
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from roadboard.dataset.frames import FrameKey
from roadboard.formats.work_budget import Spend, unmetered

Value = TypeVar("Value")

_WORD = re.compile(r"[^\W_]+|/")
_NUMBER = re.compile(r"[0-9]+")
_TYPE_WORD = re.compile(
    r"(?i)(?<![^\W_])(?:(?:fp|b?f|b?float|u|u?int)(?:8|16|32|64)|(?:8|16|32|64)bits?)(?![^\W_])"
)
_BEFORE_FRAME_NUMBER = re.compile(r"(?i)(?:frame|image|img|[a-z](?=0[0-9]))(?=[0-9])")
"""Other numbers that follow a letter are seldom a frame's, as in `v2` and `epoch10`."""
_USUAL_COMPARISONS = 256
"""What a path may take without paying, since each file has earned that much."""


class Closeness(enum.IntEnum):
    """How a path names a frame, from the closest way."""

    EXACT = enum.auto()
    """It ends in SEQUENCE/FRAME."""
    NAME_AND_SEQUENCE = enum.auto()
    NAME_ALONE = enum.auto()
    """In these two the file is called FRAME and nothing else, and one frame has that name."""
    WORDS_AND_SEQUENCE = enum.auto()
    WORDS_ALONE = enum.auto()
    LOOSE_AND_SEQUENCE = enum.auto()
    LOOSE_ALONE = enum.auto()
    """In these two the name fits only once a type such as `fp16` is dropped, or `frame8` is split."""


WITHOUT_SEQUENCE = (Closeness.NAME_ALONE, Closeness.WORDS_ALONE, Closeness.LOOSE_ALONE)


class Fit(NamedTuple):
    closeness: Closeness
    frames: list[FrameKey]
    """Several if the path could mean any of them."""


class _Span(NamedTuple):
    start: int
    end: int

    def covers(self, other: "_Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class _Phrases(Generic[Value]):
    """A tree of words, so that looking at a path takes as long for any number of frames."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.next: dict[str, _Phrases[Value]] = {}

    def add(self, words: Iterable[str], value: Value) -> None:
        node = self
        for word in words:
            node = node.next.get(word) or node.next.setdefault(word, _Phrases())
        node.values.append(value)


class _Search:
    """Looks for phrases in one path, and pays for it."""

    def __init__(self, spend: Spend) -> None:
        self._spend, self._free = spend, _USUAL_COMPARISONS

    def count(self, comparisons: int) -> None:
        self._free -= comparisons
        if self._free < 0:
            self._spend(-self._free, "file names")
            self._free = 0

    def runs(self, phrases: _Phrases[Value], words: list[str], first: int = 0) -> dict[_Span, list[Value]]:
        """Those whose words follow each other."""
        found = {}
        for start in range(first, len(words)):
            node, end = phrases, start
            while end < len(words) and words[end] in node.next:
                node, end = node.next[words[end]], end + 1
                if node.values:
                    found[_Span(start, end)] = node.values
            self.count(1 + end - start)
        return found

    def longest(self, found: dict[_Span, Value]) -> dict[_Span, Value]:
        """`night_7` is not also `7`."""
        self.count(len(found) ** 2)
        return {
            span: value
            for span, value in found.items()
            if not any(other != span and other.covers(span) for other in found)
        }

    def spread(self, phrases: _Phrases[Value], words: list[str]) -> list[Value]:
        """Those whose words come in order, with others between. A number must follow its word at once."""
        reached: dict[_Phrases[Value], None] = {phrases: None}
        latest: list[_Phrases[Value]] = []
        for word in words:
            before = [phrases, *latest] if word.isdecimal() else reached
            self.count(len(before))
            latest = [node.next[word] for node in before if word in node.next]
            reached.update(dict.fromkeys(latest))
        return [value for node in reached if node is not phrases for value in node.values]


class FrameNames:
    """The names of a split's frames, and of those in the challenge's other splits."""

    def __init__(self, own: Collection[FrameKey], other_splits: Mapping[str, Collection[FrameKey]]) -> None:
        others = dict.fromkeys(key for keys in other_splits.values() for key in keys if key not in own)
        self._keys = {*own, *others}
        self._own, self._others = _by_name(own), _by_name(others)
        self._other_sequences = {sequence for sequence, _ in others}
        self._own_forms = {name_form(sequence) for sequence, _ in own}
        self._names: _Phrases[str] = _Phrases()
        self._sequences: _Phrases[str] = _Phrases()
        self._forms: _Phrases[str] = _Phrases()
        for name in self._own.keys() | self._others.keys():
            self._names.add(_words(name), name)
        for sequence in {sequence for sequence, _ in self._keys}:
            self._sequences.add(_words(sequence), sequence)
            self._forms.add(_words(name_form(sequence)), sequence)

    def fit(self, folders: str, name: str, spend: Spend = unmetered) -> Fit | None:
        """For a file in those folders, whose name has lost its extension."""
        if fit := self._fit_as_written(folders, name, spend):
            return fit
        loose = _BEFORE_FRAME_NUMBER.sub(r"\g<0> ", _TYPE_WORD.sub("", name))
        if loose != name and (fit := self._fit_as_written(folders, loose, spend)):
            is_alone = fit.closeness in WITHOUT_SEQUENCE
            return Fit(Closeness.LOOSE_ALONE if is_alone else Closeness.LOOSE_AND_SEQUENCE, fit.frames)
        return None

    def _fit_as_written(self, folders: str, name: str, spend: Spend) -> Fit | None:
        key = folders.rpartition("/")[2], name
        for exact in ((folders, name), key):
            if exact in self._keys:
                return Fit(Closeness.EXACT, [exact])
        search, folder_words = _Search(spend), _words(f"{folders}/")
        words = folder_words + _words(name)
        search.count(len(words))
        names = self._names_from(search, words, len(folder_words))
        if not names and not _NUMBER.search(name):  # As in 000008/scores.npy.
            names = self._names_from(search, folder_words, len(folder_words) - 1 - len(_words(key[0])))
        placed = sorted(set(self._with_sequence(search, words, names)))
        if alone := self._by_name_alone(key):
            if alone in placed:
                return Fit(Closeness.NAME_AND_SEQUENCE, [alone])
            if not placed and not any(map(self._is_numbered_like_a_sequence, folders.split("/"))):
                return Fit(Closeness.NAME_ALONE, [alone])
        if placed:
            return Fit(Closeness.WORDS_AND_SEQUENCE, placed)
        unplaced = sorted(self._without_sequence(search, words, names))
        return Fit(Closeness.WORDS_ALONE, unplaced) if unplaced else None

    def _names_from(self, search: _Search, words: list[str], first: int) -> dict[_Span, list[str]]:
        """The frame names from that word on. The `1` of a sequence `seq_1` is none."""
        names = search.longest(search.runs(self._names, words, first))
        sequences = search.runs(self._sequences, words, first) if names else {}
        search.count(len(names) * len(sequences))
        return {
            span: spellings
            for span, spellings in names.items()
            if not any(sequence != span and sequence.covers(span) for sequence in sequences)
        }

    def _by_name_alone(self, key: FrameKey) -> FrameKey | None:
        folder, name = key
        # `sequence_021` is another sequence even if this split has only `sequence_001`.
        if folder in self._other_sequences or name_form(folder) in self._own_forms:
            return None
        return self._only_frame_named(name)

    def _only_frame_named(self, name: str) -> FrameKey | None:
        frames = self._own.get(name) or self._others.get(name) or []
        return frames[0] if len(frames) == 1 else None

    def _is_numbered_like_a_sequence(self, folder: str) -> bool:
        """A bare number is as likely a date or a run."""
        return (
            not folder.isdecimal() and bool(_NUMBER.search(folder)) and name_form(folder) in self._own_forms
        )

    def _with_sequence(
        self, search: _Search, words: list[str], names: dict[_Span, list[str]]
    ) -> Iterator[FrameKey]:
        for span, spellings in names.items():
            rest = [*words[: span.start], "/", *words[span.end :]]
            runs = search.longest(search.runs(self._sequences, rest))
            sequences = [sequence for found in runs.values() for sequence in found]
            # A sequence may be named after several folders, as ApolloScape's are.
            sequences = sequences or search.spread(self._sequences, rest)
            search.count(len(sequences) * len(spellings))
            yield from (key for one in sequences for name in spellings if (key := (one, name)) in self._keys)

    def _without_sequence(
        self, search: _Search, words: list[str], names: dict[_Span, list[str]]
    ) -> set[FrameKey]:
        """Nothing if the path has what looks like a sequence, or a name that several frames have."""
        sequences = search.runs(self._forms, list(map(name_form, words))) if names else {}
        search.count(len(sequences) * len(names))
        if not all(any(name.covers(sequence) for name in names) for sequence in sequences):
            return set()
        frames = [self._only_frame_named(name) for spellings in names.values() for name in spellings]
        return set(filter(None, frames)) if all(frames) else set()


def other_words(name: str, frame: FrameKey) -> tuple[str, ...]:
    """What a file's name has beside its frame's name and sequence, with every number as 0."""
    others = Counter(_words(name)) - Counter(_words(" ".join(frame)))
    return tuple(sorted(map(name_form, others.elements())))


def _words(text: str) -> list[str]:
    """A slash counts as one, so that no name runs from one folder into the next."""
    return _WORD.findall(unicodedata.normalize("NFC", text).casefold())


def _by_name(keys: Iterable[FrameKey]) -> dict[str, list[FrameKey]]:
    grouped = defaultdict(list)
    for key in keys:
        grouped[key[1]].append(key)
    return grouped


def name_form(name: str) -> str:
    """Names that differ only in their numbers have the same form."""
    return _NUMBER.sub("0", name)
