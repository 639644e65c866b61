"""What a track has to say about a result beyond its scores, in forms that any page can draw."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from roadboard.dataset.frames import FrameKey
from roadboard.dataset.images import Pixels

Item = TypeVar("Item")
TakePicture = Callable[[int, Pixels], None]
"""Given a frame's number and its picture, from any thread."""

OVERVIEW = "overview"
"""The kind of the file that has all pictures of a frame."""
WORST_FRAMES = 6
STRIPS = 2
STRIP_FRAMES = 4
CLIP_STEP_MS = 500
"""Slow enough to read, and well under the three flashes a second that can cause seizures."""


@dataclass(frozen=True)
class Table:
    """A table on a result's page, with a sentence of `note` under its title. Its cells are text."""

    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    """The first cell names its row, and the others are figures."""


@dataclass(frozen=True)
class Curve:
    """A line chart on a result's page. Its `points` are (x, y), and both are fractions."""

    title: str
    note: str
    x_label: str
    y_label: str
    points: Sequence[tuple[float, float]]
    is_logarithmic: bool = False
    """Along x."""


@dataclass(frozen=True)
class Picture:
    """One file of a `Gallery`. `label` stands above it, and `description` is its alternative text."""

    name: str
    label: str
    description: str
    width: int
    height: int
    still: str | None = None
    """For a clip, which shows two frames a second: the name of the picture that shows while it is stopped."""


@dataclass(frozen=True)
class Figure:
    """Rows of pictures under one caption."""

    caption: str
    rows: list[list[Picture]]
    close_ups: list[Picture] = field(default_factory=list)
    """Small pictures below the rows."""


@dataclass(frozen=True)
class GallerySection:
    """The figures of one kind of failure, with their legend."""

    title: str
    note: str
    legend: dict[str, str]
    """Colours as #rrggbb, by what they mean."""
    figures: list[Figure]

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "GallerySection":
        figures = [
            Figure(
                figure["caption"],
                [[Picture(**picture) for picture in row] for row in figure["rows"]],
                [Picture(**picture) for picture in figure.get("close_ups", ())],
            )
            for figure in values["figures"]
        ]
        return cls(**{**values, "figures": figures})


class PictureFile(NamedTuple):
    """A picture to save, whose name will say its frame and its kind."""

    frame: FrameKey
    kind: str
    png: Callable[[], bytes]


@dataclass(frozen=True)
class Gallery:
    """The pictures of where a submission fails."""

    exhibits: list[GallerySection]
    images: dict[str, bytes]
    """PNG files, by their pictures' names."""
    files: Sequence[PictureFile] = field(default=(), compare=False, repr=False)
    """What `save_pictures` writes. Without any, it writes `images` under their own names."""
    without_images: "Callable[[], Gallery] | None" = field(default=None, compare=False, repr=False)
    """Draws it again with no camera images. Without this, a site reads the submission again to do so."""


def pick_varied(worst_first: Iterable[Item], group: Callable[[Item], Hashable], count: int) -> list[Item]:
    """The first of each group before any group's second, since neighbouring frames fail alike."""
    seen: dict[Hashable, int] = {}
    turns: list[tuple[int, int, Item]] = []
    for item in worst_first:
        turn = seen[group(item)] = seen.get(group(item), -1) + 1
        turns.append((turn, len(turns), item))
    return [
        item
        for _, _, item in sorted(sorted(turns, key=lambda each: each[:2])[:count], key=lambda each: each[1])
    ]


def strip_around(timeline: Sequence[int], frame: int) -> list[int]:
    start = max(0, min(timeline.index(frame) - STRIP_FRAMES // 2, len(timeline) - STRIP_FRAMES))
    return list(timeline[start : start + STRIP_FRAMES])
