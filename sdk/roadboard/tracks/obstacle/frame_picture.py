"""Draws one frame: its ground truth, its scores, its errors, and a close-up of each fault."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.images import Pixels
from roadboard.tracks.drawing import layout
from roadboard.tracks.drawing.layout import Panel
from roadboard.tracks.drawing.painting import (
    BLUE,
    DARK,
    GREY,
    RED,
    WHITE,
    YELLOW,
    Tint,
    edges,
    fill,
    outline,
    paint,
    palette,
)
from roadboard.tracks.drawing.views import Box, View
from roadboard.tracks.obstacle.component_metrics import measure_components
from roadboard.tracks.obstacle.connected_components import label_runs
from roadboard.tracks.obstacle.heat_map import heat_map
from roadboard.tracks.obstacle.mask_runs import mask_runs
from roadboard.tracks.obstacle.metrics import FOUND_SIOU
from roadboard.tracks.obstacle.records import ROAD, SPECK, Labels
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.thresholds import Threshold

MOST_CLOSE_UPS = 6
ERRORS = {"Found": BLUE, "Missed": RED, "False alarm": YELLOW}
LEGEND = ERRORS | {"Road": GREY, "Not labelled": DARK}

_VOID, _CLEAR, _FALSE_ALARM, _MISSED, _FOUND = range(5)
_CLOSE_UP_SIZE = 316, 474
_ERROR_COLOURS = ((_FOUND, BLUE), (_FALSE_ALARM, YELLOW), (_MISSED, RED))
_TRUTH = palette([Tint(DARK, 0.35), *[Tint(GREY, 0)] * 2, *[Tint(WHITE, 0)] * 2])


def _error_palette(opacity: float, dimming: float) -> NDArray[np.uint8]:
    errors = (Tint(colour, opacity) for colour in (YELLOW, RED, BLUE))
    return palette([Tint(DARK, dimming), Tint(GREY, 0), *errors])


class Verdicts(NamedTuple):
    """What became of each pixel of a frame."""

    kinds: NDArray[np.uint8]
    labels: Labels

    @classmethod
    def of(cls, score_map: ScoreMap, labels: Labels, threshold: Threshold) -> "Verdicts":
        mask = score_map.scores(score_map.values) >= np.array(
            [threshold.lowest_flagged(score_map.score_type)]
        )
        bounds = np.stack([labels.starts, labels.ends], axis=1).ravel()
        kinds = np.full(len(bounds) + 1, _VOID, np.uint8)
        kinds[1::2] = np.where(labels.components == ROAD, _CLEAR, _MISSED)
        true = kinds.repeat(np.diff(bounds, prepend=0, append=mask.size)).reshape(mask.shape)
        return cls(true + (mask & (true != _VOID)), labels)

    @property
    def found_share(self) -> float | None:
        """Of the obstacles' pixels."""
        obstacles = np.count_nonzero(self.kinds >= _MISSED)
        return int(np.count_nonzero(self.kinds == _FOUND)) / int(obstacles) if obstacles else None

    def obstacle_box(self) -> Box | None:
        starts, ends, _ = self.labels.only(obstacles=True)
        return Box.of_runs(starts, ends, self.kinds.shape[1]) if len(starts) else None

    def close_up(self, view: View, image: Pixels | None) -> Pixels:
        """Thinly tinted and in colour, so that one can tell what the object is."""
        return _errors(view.sample(self.kinds), view.photo(image), _error_palette(0.2, 0.2), grey=False)

    def errors(self, view: View, photo: Pixels | None) -> Pixels:
        return _errors(view.sample(self.kinds), photo, _error_palette(0.65, 0.45), grey=True)


class _Fault(NamedTuple):
    name: str
    colour: str
    figures: str
    box: Box


class FramePicture(NamedTuple):
    panels: list[Panel]
    close_ups: list[Panel]
    summary: str
    """What went wrong, in a sentence."""
    left_out: str
    """A sentence on the faults that have no close-up, if there are any."""

    def overview(self) -> Pixels:
        top = layout.flow([list(map(layout.titled, self.panels))])
        close_ups = [layout.titled(panel, 26) for panel in self.close_ups]
        caption = layout.words(f"{self.summary} {self.left_out}")
        return layout.with_margin(layout.flow([[top], close_ups, [caption]], widest=top.shape[1]))


def draw_frame(
    score_map: ScoreMap, labels: Labels, threshold: Threshold, smallest: int, image: Pixels | None
) -> FramePicture:
    """The map has the frame's size. `smallest` is the size from which a predicted component counts."""
    size = score_map.values.shape
    view = View.whole(*size)
    verdicts, photo = Verdicts.of(score_map, labels, threshold), view.photo(image)
    kinds = view.sample(verdicts.kinds)
    is_labelled, is_obstacle = kinds != _VOID, kinds >= _MISSED

    truth = paint(kinds, _TRUTH, photo, grey=False)
    outline(truth, [(is_obstacle, WHITE)])
    scores = score_map.scores(view.sample(score_map.values))
    heat, scale = heat_map(scores, is_labelled, threshold, photo)
    fill(heat, edges(is_labelled), GREY)
    outline(heat, [(is_obstacle, WHITE)], thickness=1)
    errors = verdicts.errors(view, photo)

    faults, summary, left_out = _faults(verdicts, smallest)
    close_ups = []
    for number, fault in enumerate(faults, start=1):
        layout.frame_box(errors, view.place(fault.box), fault.colour, str(number))
        near = View.close_up(fault.box, size, _CLOSE_UP_SIZE, margin=0.4)
        pixels = verdicts.close_up(near, image)
        layout.frame_box(pixels, near.place(fault.box), fault.colour, str(number))
        kind = f"{fault.name.lower().replace(' ', '-')}-{number}"
        close_ups.append(Panel(pixels, f"{number}. {fault.name}: {fault.figures}", kind))

    # Over a photo the road keeps its own colours.
    ground = {"Road": GREY, "Not labelled": DARK} if image is None else {"Not labelled (shaded)": DARK}
    truth_key, error_key = {"Obstacle": WHITE} | ground, ERRORS | ground
    panels = [
        _keyed(truth, layout.legend(truth_key, view.width), "Ground truth"),
        _keyed(heat, scale, "Scores"),
        _keyed(errors, layout.legend(error_key, view.width), "Errors"),
    ]
    return FramePicture(panels, close_ups, summary, left_out)


def _keyed(pixels: Pixels, key: Pixels, label: str) -> Panel:
    """With its key below it, so that it can be used alone."""
    strut = layout.blank(2 * layout.TEXT_HEIGHT, 0)
    under = layout.flow([[strut, key]], gap=0)
    return Panel(layout.flow([[pixels], [under]]), label, label.lower().replace(" ", "-"))


def _errors(kinds: NDArray[np.uint8], photo: Pixels | None, colours: NDArray[np.uint8], grey: bool) -> Pixels:
    pixels = paint(kinds, colours, photo, grey=grey)
    if photo is not None:
        outline(pixels, [(kinds == kind, colour) for kind, colour in _ERROR_COLOURS], 2 if grey else 3)
    return pixels


def _faults(verdicts: Verdicts, smallest: int) -> tuple[list[_Fault], str, str]:
    """The largest missed obstacles and false alarms, a sentence on all, and one on those left out."""
    kinds, labels = verdicts
    width, is_flagged = kinds.shape[1], (kinds == _FALSE_ALARM) | (kinds == _FOUND)
    mask = mask_runs((~is_flagged)[kinds != _VOID].view(np.uint8), 1, labels)
    measured, (starts, ends, truths) = measure_components(mask, labels, width, smallest), mask
    predicted, count = label_runs(starts, ends, width)
    areas = np.bincount(predicted, ends - starts, count)
    kept = np.flatnonzero((areas >= smallest) & (np.bincount(predicted, truths != SPECK, count) > 0))

    missed = _largest_first(measured.siou < FOUND_SIOU, measured.sizes)
    false = _largest_first(measured.ppv < FOUND_SIOU, areas[kept])
    # Each kind has half of the places, and any that the other does not need.
    missed_shown = min(len(missed), max(MOST_CLOSE_UPS // 2, MOST_CLOSE_UPS - len(false)))
    false_shown = min(len(false), MOST_CLOSE_UPS - missed_shown)
    obstacles, name, colour = missed[:missed_shown], "Missed", RED
    if not len(missed) + len(false):  # Then the frame's loss is in the outlines of what was found.
        obstacles, name, colour = (
            np.argsort(measured.siou, kind="stable")[: MOST_CLOSE_UPS // 2],
            "Found",
            BLUE,
        )
    faults = []
    for number in obstacles:
        own = labels.components == number + 1
        figures = f"{_count(measured.sizes[number], 'pixel')}, sIoU {_percent(measured.siou[number])}"
        faults.append(_Fault(name, colour, figures, Box.of_runs(labels.starts[own], labels.ends[own], width)))
    for number in false[:false_shown]:
        own = predicted == kept[number]
        figures = f"{_count(areas[kept[number]], 'pixel')}, PPV {_percent(measured.ppv[number])}"
        faults.append(_Fault("False alarm", YELLOW, figures, Box.of_runs(starts[own], ends[own], width)))

    summary = f"{len(missed):,} of {_count(len(measured.siou), 'obstacle')} missed, "
    summary += _count(len(false), "false alarm")
    if (share := verdicts.found_share) is not None:
        summary += f", {_percent(share)} of the obstacle pixels found"
    rest = {"smaller missed obstacle": len(missed) - missed_shown}
    rest["smaller false alarm"] = len(false) - false_shown
    left_out = " and ".join(_count(number, noun) for noun, number in rest.items() if number)
    return faults, f"{summary}.", left_out and f"Not enlarged: {left_out}."


def _largest_first(is_wanted: NDArray[np.bool_], sizes: NDArray[Any]) -> NDArray[np.intp]:
    numbers = np.flatnonzero(is_wanted)
    return numbers[np.argsort(-sizes[numbers], kind="stable")]


def _count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * int(number != 1)}"


def _percent(share: float) -> str:
    """Never rounded to none, half or all, since a missed obstacle with "sIoU 50%" would contradict itself."""
    tenths = round(1000 * share)
    if tenths in (0, 1000) or (tenths == 500 and share < FOUND_SIOU):
        tenths += int(np.sign(1000 * share - tenths))
    return f"{tenths / 10:g}%"
