"""Draws one image: its true classes, its predicted ones, and where they differ."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.images import Pixels
from roadboard.metrics.metric import percent
from roadboard.tracks.drawing import layout
from roadboard.tracks.drawing.layout import Panel
from roadboard.tracks.drawing.painting import DARK, GREY, RED, WHITE, Tint, edges, fill, paint, palette
from roadboard.tracks.drawing.views import Box, View
from roadboard.tracks.stq.class_set import VOID, ClassSet
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.segments import Segments

ERRORS = {"Wrong class": RED, "Right class": GREY, "Not labelled": DARK}
_ERROR_COLOURS = palette([Tint(GREY, 0.1), Tint(RED, 0.8), Tint(DARK, 0.85)])
_CONFUSIONS = 3


class LabelImage(NamedTuple):
    """Runs in reading order, each with a class and a track."""

    size: tuple[int, ...]
    ends: NDArray[Any]
    classes: NDArray[np.uint8]
    tracks: NDArray[np.int64]

    @classmethod
    def of_regions(cls, regions: Regions, size: tuple[int, int]) -> "LabelImage":
        classes, tracks, _ = regions.table[regions.run_regions].T
        return cls(size, regions.run_lengths.cumsum(dtype=np.int64), classes.astype(np.uint8), tracks)

    @classmethod
    def of_segments(cls, segments: Segments, size: tuple[int, int]) -> "LabelImage":
        classes, tracks = (each[segments.run_segments] for each in (segments.classes, segments.tracks))
        return cls(size, segments.run_ends.astype(np.int64), classes.astype(np.uint8), tracks)

    def runs_at(self, view: View) -> NDArray[np.int32]:
        """The number of the run under each pixel of the picture."""
        numbers = np.arange(len(self.ends), dtype=np.int32)
        return view.sample(numbers.repeat(np.diff(self.ends, prepend=0)).reshape(self.size))

    def box_of(self, track: int) -> Box:
        own = self.tracks == track
        return Box.of_runs(np.append(0, self.ends[:-1])[own], self.ends[own], self.size[1])


def overlaps(true: LabelImage, predicted: LabelImage) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """For each stretch in which neither changes: the true run, the predicted run, and its pixels."""
    ends = np.sort(np.concatenate([true.ends, predicted.ends]), kind="stable")
    return true.ends.searchsorted(ends), predicted.ends.searchsorted(ends), np.diff(ends, prepend=0)


class FramePicture(NamedTuple):
    panels: list[Panel]
    legend: dict[str, str]
    """Of the classes that it shows."""
    summary: str
    confusions: str

    def overview(self) -> Pixels:
        top = layout.flow([list(map(layout.titled, self.panels))])
        last = self.panels[-1].pixels.shape[1]
        classes = layout.legend(self.legend, top.shape[1] - last - layout.GAP, 30)
        keys = layout.flow([[layout.blank(0, top.shape[1] - last - layout.GAP)], [classes]], gap=0)
        caption = layout.words(f"{self.summary} {self.confusions}")[:, : top.shape[1]]
        return layout.with_margin(layout.flow([[top], [keys, layout.legend(ERRORS, last, 30)], [caption]]))


def draw_frame(
    true: LabelImage, predicted: LabelImage, classes: ClassSet, image: Pixels | None
) -> FramePicture:
    view = View.whole(*true.size)
    photo, colours = view.photo(image), palette([Tint(colour, 0.62) for colour in classes.colours])
    panels, shown = [], []
    for label, labels in (("Ground truth", true), ("Prediction", predicted)):
        runs = labels.runs_at(view)
        shown.append(labels.classes.take(runs))
        pixels = paint(shown[-1], colours, photo, grey=True)
        fill(pixels, edges(labels.tracks.take(runs)), WHITE)
        panels.append(Panel(pixels, label, label.lower().replace(" ", "-")))
    kinds = np.where(shown[0] == VOID, np.uint8(2), (shown[0] != shown[1]).view(np.uint8))
    panels.append(Panel(paint(kinds, _ERROR_COLOURS, photo, grey=True), "Errors", "errors"))
    present = np.union1d(true.classes, predicted.classes).tolist()
    legend = {classes.names[number]: classes.colours[number] for number in present}
    return FramePicture(panels, legend, *_errors_in_words(true, predicted, classes))


def _errors_in_words(true: LabelImage, predicted: LabelImage, classes: ClassSet) -> tuple[str, str]:
    true_runs, predicted_runs, lengths = overlaps(true, predicted)
    count = len(classes.names)
    cells = true.classes[true_runs].astype(int) * count + predicted.classes[predicted_runs]
    confusion = np.bincount(cells, lengths, count * count).reshape(count, count)
    confusion[VOID] = 0
    if not confusion.any():
        return "No pixel is labelled.", ""
    shares = confusion / confusion.sum()
    np.fill_diagonal(shares, 0)
    pairs = [divmod(cell, count) for cell in np.argsort(-shares, axis=None, kind="stable")[:_CONFUSIONS]]
    most = ", ".join(
        f"{classes.names[a]} as {classes.names[b]} ({percent(shares[a, b])}%)"
        for a, b in pairs
        if shares[a, b]
    )
    summary = f"{percent(shares.sum())}% of the labelled pixels have a wrong class."
    return summary, most and f"Most often: {most}."
