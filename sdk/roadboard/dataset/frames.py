"""The public facts about a split's frames, and the file that picks frames at import."""

import csv
import re
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from roadboard.errors import InvalidLabels
from roadboard.util.problems import Problems, printable

FrameKey = tuple[str, str]


class Frame(NamedTuple):
    """One image to predict: its sequence's name, its own, and its size in pixels. All of that is public.

    In the panoptic track, the names are the context and `timestamp,CAMERA`.
    """

    sequence: str
    name: str
    height: int
    width: int

    @property
    def key(self) -> FrameKey:
        return self.sequence, self.name

    def __str__(self) -> str:
        return ",".join(self.key)


def file_key(path: str, suffixes: Collection[str], top_folder: str = "") -> FrameKey:
    """The last two parts of a path, without the file's ending if that is one of `suffixes`."""
    pure = PurePosixPath(path)
    return pure.parent.name or top_folder, pure.stem if pure.suffix.lower() in suffixes else pure.name


def file_place(path: str, suffixes: Collection[str], top_folder: str = "") -> FrameKey:
    """As `file_key`, but with all of the path's folders."""
    return "/".join(PurePosixPath(path).parts[:-1]) or top_folder, file_key(path, suffixes)[1]


def natural_order(key: FrameKey) -> list[object]:
    """A sort key under which 2 comes before 10."""
    split = [re.split(r"([0-9]+)", text) for text in key]
    numbered = [[int(part) if index % 2 else part for index, part in enumerate(parts)] for parts in split]
    return [numbered[0], key[0], numbered[1], key[1]]


class FrameSelection:
    """The lines of a `--frames` file: `sequence,frame`, or a whole `sequence`. No lines means everything."""

    def __init__(self, lines: dict[tuple[str, ...], int] | None = None) -> None:
        self._lines = lines or {}
        self._matched: set[tuple[str, ...]] = set()

    @classmethod
    def read(cls, path: Path) -> "FrameSelection":
        try:
            return cls.parse(path.read_text("utf-8"), path)
        except UnicodeDecodeError as error:
            raise _not_text(path) from error

    @classmethod
    def parse(cls, text: str, path: object) -> "FrameSelection":
        """`path` is what messages call the text."""
        try:
            text = re.sub("[;\t]", ",", text.removeprefix("\ufeff"))
            rows = list(csv.reader(text.splitlines(), skipinitialspace=True))
        except csv.Error as error:
            raise _not_text(path) from error
        lines: dict[tuple[str, ...], int] = {}
        for number, row in enumerate(rows, start=1):
            if cells := tuple(filter(None, map(str.strip, row))):
                lines.setdefault(cells, number)
        if not lines:
            raise InvalidLabels(f"{path} lists no frames.")
        # A spreadsheet pads a whole sequence's line to `sequence,` too, so only this tells a lost cell.
        for line, number in lines.items():
            if len(line) > 1 and line[:1] in lines:
                raise InvalidLabels(
                    f"{path} picks all of {line[0]} on line {lines[line[:1]]}, and one frame of it on line "
                    f"{number}. Keep one or the other."
                )
        return cls(lines)

    @property
    def lines(self) -> dict[str, int]:
        """The number of each distinct line, by its cells joined with commas."""
        return {",".join(line): number for line, number in self._lines.items()}

    def require_numbered_frames(self) -> None:
        """Finds most slips before the labels are read, which may take hours."""
        for line, number in self._lines.items():
            if len(line) > 1 and not (len(line) == 2 and re.fullmatch("[0-9]{1,19}", line[1])):
                raise _not_numbered(line, number)

    def numbered_frames(self) -> list[FrameKey]:
        """For a list that is read without labels, which alone tell the frames of a whole sequence."""
        self.require_numbered_frames()
        for line, number in self._lines.items():
            if len(line) == 1:
                raise _not_numbered(line, number)
        return [(sequence, frame) for sequence, frame in self._lines]

    def wants(self, sequence_names: Iterable[str], frame: str) -> bool:
        """Whether to import a frame, whose sequence may go by several names."""
        if not self._lines:
            return True
        candidates = [line for name in sequence_names for line in ((name,), (name, frame))]
        matches = [line for line in candidates if line in self._lines]
        self._matched.update(matches)
        return bool(matches)

    def names_frame(self, sequence: str, frame: str) -> bool:
        return (sequence, frame) in self._lines

    def report_unmatched(self, problems: Problems) -> None:
        kind = "Lines of the frame list that name no labelled `sequence` or `sequence,frame`"
        for line, number in self._lines.items():
            if line not in self._matched:
                problems.add(kind, ",".join(line), f"line {number}")


def _not_text(path: object) -> InvalidLabels:
    return InvalidLabels(f"{path} is not UTF-8 text. Save it as UTF-8, one frame a line.")


def _not_numbered(line: tuple[str, ...], number: int) -> InvalidLabels:
    rounded = " A spreadsheet has rounded it: format the column as text." * ("E+" in line[-1].upper())
    shown = printable(",".join(line))
    return InvalidLabels(f"Line {number} of the frame list is not `context,timestamp`: {shown}.{rounded}")
