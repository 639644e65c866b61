"""Chooses each frame's file among all that a submission has, in whatever order they come.

A file named exactly SEQUENCE/FRAME is read at once. For any other, a closer or an equal one may still come,
so it is read in a second pass over the submission, and only if it was chosen.
"""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from roadboard.dataset.frames import FrameKey
from roadboard.errors import OverLimit, Problem
from roadboard.formats.archives import ArchiveMember
from roadboard.submission.frame_names import WITHOUT_SEQUENCE, Closeness, Fit, FrameNames, other_words
from roadboard.submission.reader import SubmissionReader
from roadboard.util.problems import EXAMPLES_PER_KIND, Problems

Item = TypeVar("Item")

REPEATED = "Repeated frames"
_AMBIGUOUS = "Files whose path fits several frames"
_POSITIONAL = re.compile(r"arr_[0-9]+")
_UNNAMED = 'Arrays that np.savez numbered. Name them, with `np.savez(path, **{"SEQUENCE/FRAME": scores})`'
_PASSED_OVER = "Frames with two files, of which the more plainly named was scored"
_NAMED_OTHERWISE = "Files that are named unlike the rest. Check that they are the predictions of these frames"
_IMAGE_TYPES = ("PNG", "TIFF")
_LONGEST_PATH = 1024
"""Of a file that is not named exactly. Such paths are kept until the second pass."""


@dataclass
class _Files:
    """Those that fit one frame equally well."""

    count: int = 0
    has_plain_name: bool = False
    """Whether any is called FRAME and nothing else."""
    first_paths: list[str] = field(default_factory=list)
    has_array: bool = False
    """Whether any is no image."""
    other_words: tuple[str, ...] = ()
    """Of a single file."""

    def add(self, path: str) -> None:
        self.count += 1
        bisect.insort(self.first_paths, path)
        del self.first_paths[EXAMPLES_PER_KIND:]


class FileChoice:
    def __init__(self, reader: SubmissionReader, suffix: str) -> None:
        """`suffix` ends the name that the report suggests for a missing file."""
        self._reader = reader
        reader.wanted_path = lambda frame: f"{frame.sequence}/{frame.name}{suffix}"
        self._names = FrameNames(reader.numbers, reader.options.other_splits)
        self._fits: defaultdict[FrameKey, defaultdict[Closeness, _Files]] = defaultdict(
            lambda: defaultdict(_Files)
        )
        self._unreadable: dict[FrameKey, tuple[str, Problem]] = {}
        self._explanations = Problems()
        """Reported only if a frame is missing."""
        self._members: dict[tuple[FrameKey, Closeness], str] = {}
        self._chosen: dict[str, int] | None = None
        """In the second pass, the frames that are still to come, by path."""

    def read_members(self, read: Callable[[ArchiveMember], Iterator[Item]]) -> Iterator[Item]:
        """As the reader's. `read` calls `claim` for each file or frame, and may see a file twice."""
        try:
            yield from self._reader.read_members(read)
        except OverLimit:
            self._report_unreadable(self._unreadable.keys() - self._fits.keys())  # Text tables are huge.
            raise
        chosen = self._choose()
        self._chosen = {self._fits[key][how].first_paths[0]: self._reader.numbers[key] for key, how in chosen}
        if members := {self._members[each] for each in chosen}:
            self._reader.start_over()
            yield from self._reader.read_members(
                lambda member: self._until_done(read(member)) if member.name in members else iter(())
            )
        self._explain_missing_frames()

    def claim(self, member: ArchiveMember, place: FrameKey, *, is_packed: bool = False) -> int | None:
        """The number of the frame to read now, if any. `place` is the file's folders and its bare name."""
        path = f"{'/'.join(place)} in {member.name}" if is_packed else member.name
        if self._chosen is not None:
            number = self._chosen.pop(path, None)
            return None if number is None else self._reader.claim(self._reader.frames[number].key)
        fit = self._fit(place, path)
        if fit is None or len(fit.frames) > 1:
            self._reader.leave_out(place, path)
            if fit:
                self._explanations.add(_AMBIGUOUS, path, " or ".join(map(",".join, fit.frames)))
            return None
        [key] = fit.frames
        files = self._fits[key][fit.closeness]
        files.add(path)
        files.has_array |= member.type not in _IMAGE_TYPES
        files.other_words = () if place[1] == key[1] else other_words(place[1], key)
        files.has_plain_name |= place[1] == key[1]
        self._members[key, fit.closeness] = member.name
        is_first_exact = fit.closeness is Closeness.EXACT and files.count == 1
        return self._reader.claim(key) if is_first_exact and key in self._reader.numbers else None

    def fits(self, member: ArchiveMember, place: FrameKey) -> bool:
        return self._fit(place, member.name) is not None

    def pass_over(self, member: ArchiveMember, place: FrameKey, problem: Problem) -> None:
        """For a file that holds no prediction. `problem` is reported if it may be why a frame is missing."""
        if self._chosen is not None:
            return
        if (fit := self._fit(place, member.name)) and len(fit.frames) == 1:
            found = member.name, problem
            [key] = fit.frames
            self._unreadable[key] = min(self._unreadable.get(key, found), found, key=lambda each: each[0])
        elif member.type != "text":
            self._explanations.add(problem.kind, member.name, problem.detail)

    def _fit(self, place: FrameKey, path: str) -> Fit | None:
        if place in self._reader.numbers:
            return Fit(Closeness.EXACT, [place])
        fit = self._names.fit(*place, self._reader.budget.finding.spend)
        if fit and fit.closeness is not Closeness.EXACT and len(path) > _LONGEST_PATH:
            return None
        if _POSITIONAL.fullmatch(place[1]) and not (fit and fit.frames[0][1] == place[1]):
            self._explanations.add(_UNNAMED, path)
            return None
        return fit

    def _until_done(self, items: Iterator[Item]) -> Iterator[Item]:
        """Stops short of a fault at the end of a packed file, which the first pass has reported."""
        for item in items:
            yield item
            if not self._chosen:
                return

    def _choose(self) -> list[tuple[FrameKey, Closeness]]:
        """Reports or leaves out every other file."""
        reader = self._reader
        own = {key: fits for key, fits in self._fits.items() if key in reader.numbers}
        closest = {key: min(ways) for key, ways in self._usable(own).items() if ways}
        self._drop_strays(closest)
        used = {*closest.values()}
        # Beside a whole set of plainly named maps, loosely named files are previews, and of no other split.
        is_strict = len(closest) < len(reader.frames) or any(how > Closeness.NAME_ALONE for how in used)
        is_tree = Closeness.NAME_AND_SEQUENCE in used
        chosen: list[tuple[FrameKey, Closeness]] = []
        for key, fits in self._fits.items():
            for how, files in fits.items():
                if how is not closest.get(key):
                    if key in closest:
                        self._report_rival(key, closest[key], how)
                    is_refusable = (
                        is_strict or how <= Closeness.NAME_ALONE or (is_tree and files.has_plain_name)
                    )
                    for _ in range(files.count):
                        reader.leave_out(key if is_refusable else None, files.first_paths[0])
                elif files.count > 1:
                    more = " and more" * (files.count > len(files.first_paths))
                    reader.problems.add(
                        REPEATED, ",".join(key), f"from {' and '.join(files.first_paths)}{more}"
                    )
                    if how is not Closeness.EXACT:
                        reader.claim(key)  # It is not missing too.
                elif how is not Closeness.EXACT:
                    chosen.append((key, how))
        return chosen

    def _drop_strays(self, closest: dict[FrameKey, Closeness]) -> None:
        """A file that is named unlike most may be a mask, or another sequence's, in a gap among the maps."""
        files = {key: self._fits[key][how] for key, how in sorted(closest.items())}
        for usual_words, _ in Counter(each.other_words for each in files.values()).most_common(1):
            usual = [key for key in files if files[key].other_words == usual_words]
            are_arrays = all(files[key].has_array for key in usual)
            have_sequences = all(closest[key] not in WITHOUT_SEQUENCE for key in usual)
            for key in files.keys() - usual:
                if closest[key] < Closeness.WORDS_AND_SEQUENCE:
                    continue
                lacks_sequence = have_sequences and closest[key] in WITHOUT_SEQUENCE
                if lacks_sequence or (are_arrays and not files[key].has_array):
                    del closest[key]
                else:
                    self._reader.warnings.add(_NAMED_OTHERWISE, ",".join(key), files[key].first_paths[0])

    def _report_rival(self, key: FrameKey, closest: Closeness, other: Closeness) -> None:
        """A plainer name wins, but not for an image beside an array: it may be the array's mask."""
        chosen, rival = self._fits[key][closest], self._fits[key][other]
        paths = f"from {chosen.first_paths[0]} and {rival.first_paths[0]}"
        # In one tree, a file of the same name is another sequence's. Elsewhere it could be this frame's.
        is_in_one_tree = chosen.first_paths[0].count("/") == rival.first_paths[0].count("/")
        is_same_name = (closest, other) == (Closeness.NAME_AND_SEQUENCE, Closeness.NAME_ALONE)
        if (is_same_name and not is_in_one_tree) or (rival.has_array and not chosen.has_array):
            self._reader.problems.add(REPEATED, ",".join(key), paths)
        else:
            self._reader.warnings.add(_PASSED_OVER, ",".join(key), paths)

    @staticmethod
    def _usable(fits: dict[FrameKey, defaultdict[Closeness, _Files]]) -> dict[FrameKey, set[Closeness]]:
        """A gap among the maps is not filled from the masks beside them, or from another sequence."""
        spare: defaultdict[str, set[Closeness]] = defaultdict(set)
        for (sequence, _), ways in fits.items():
            if Closeness.EXACT in ways:
                spare[sequence].add(Closeness.NAME_ALONE)
            if placed := ways.keys() - {*WITHOUT_SEQUENCE}:
                spare[sequence] |= {
                    how for how in WITHOUT_SEQUENCE if how > max(min(placed), Closeness.NAME_ALONE)
                }
            spare[sequence] |= ways.keys() - {min(ways)}
        outdone = {
            how for ways in fits.values() for how in ways if how > max(min(ways), Closeness.NAME_ALONE)
        }
        return {key: ways.keys() - spare[key[0]] - outdone for key, ways in fits.items()}

    def _explain_missing_frames(self) -> None:
        reader = self._reader
        missing = [frame.key for number, frame in enumerate(reader.frames) if not reader.has(number)]
        self._report_unreadable(missing)
        if missing:
            reader.problems.update(self._explanations)

    def _report_unreadable(self, frames: Iterable[FrameKey]) -> None:
        for path, problem in filter(None, map(self._unreadable.get, frames)):
            self._reader.problems.add(problem.kind, path, problem.detail)
