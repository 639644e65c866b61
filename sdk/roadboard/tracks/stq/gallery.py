"""The worst images, and identity switches over time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.dataset.truth import Truth
from roadboard.metrics.metric import percent
from roadboard.submission.reader import ReadOptions
from roadboard.tracks import drawing
from roadboard.tracks.diagnostics import Figure, Gallery, GallerySection, Picture
from roadboard.tracks.drawing import Colours, Window
from roadboard.tracks.stq.cameras import Cameras
from roadboard.tracks.stq.class_set import VOID, ClassSet
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.segments import NO_TRACK, ReadPredictions, Segments, track_class

_ERRORS = {"Error: right": "#dfe4ea", "Error: wrong class": "#d55e00", "Error: not labelled": "#101418"}
_ID_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")
_STRIP_COLOURS = {"Background": "#dfe4ea", "Other objects": "#8d99a6", "The true object": "#101418"}

_SWITCHES = {
    "switches": ("Identity switches", "the same camera"),
    "camera_switches": ("Ids that differ between cameras", "another camera"),
}

_Add = Callable[[Colours, str, str], Picture]


class _Labels(NamedTuple):
    segments: NDArray[np.uint16]
    classes: NDArray[np.int64]
    tracks: NDArray[np.int64]

    def classes_in(self, window: Window) -> NDArray[np.int64]:
        return self.classes[self.segments[window]]

    def tracks_in(self, window: Window) -> NDArray[np.int64]:
        return self.tracks[self.segments[window]]


def illustrate(
    truth: Truth,
    read: ReadPredictions,
    details: Mapping[str, Any],
    options: ReadOptions,
    classes: ClassSet,
    cameras: Cameras | None = None,
) -> Gallery:
    kinds = {key: words for key, words in _SWITCHES.items() if key in details}
    worst, switches = details["worst_frames"], [each for key in kinds for each in details[key]["largest"]]
    wanted = {each["frame"] for each in worst} | {number for each in switches for number in each["frames"]}
    pairs: dict[int, tuple[_Labels, _Labels]] = {}
    with truth.reader() as reader:

        def take(number: int, predicted: Segments) -> None:
            frame, (table, lengths, regions) = truth.frames[number], Regions.from_bytes(reader.read(number))
            size, predicted_lengths = (frame.height, frame.width), np.diff(predicted.run_ends, prepend=0)
            pairs[number] = (
                _Labels(regions.repeat(lengths).reshape(size), table[:, 0], table[:, 1]),
                _Labels(
                    predicted.run_segments.repeat(predicted_lengths).reshape(size),
                    predicted.classes,
                    predicted.tracks,
                ),
            )

        if wanted:
            read(replace(options, only=wanted), take)
    images: dict[str, bytes] = {}
    add = drawing.album(images)
    shown = {
        class_id for each in worst for labels in pairs[each["frame"]] for class_id in labels.classes.tolist()
    }
    exhibits = [
        GallerySection(
            "Worst images",
            "Those with the largest share of wrongly classed pixels, spread over the sequences.",
            {classes.names[class_id]: classes.colours[class_id] for class_id in sorted(shown)} | _ERRORS,
            [
                _worst(add, classes, truth.frames[each["frame"]], *pairs[each["frame"]], each["error"])
                for each in worst
            ],
        ),
    ]
    ids = {f"Predicted id {letter}": colour for letter, colour in zip("ABCD", _ID_COLOURS, strict=True)}
    for key, (title, seer) in kinds.items():
        seen = f"{seer} last saw it" if cameras else "it was last seen"
        note = f"Times that an object has another id than when {seen}: {details[key]['count']:,}."
        figures = [
            _switch(add, classes, cameras, truth.frames, pairs, each["track"], each["frames"])
            for each in details[key]["largest"]
        ]
        exhibits.append(
            GallerySection(
                title, f"{note} These are the largest such objects.", _STRIP_COLOURS | ids, figures
            )
        )
    return Gallery([exhibit for exhibit in exhibits if exhibit.figures], images)


def _worst(
    add: _Add, classes: ClassSet, frame: Frame, true: _Labels, predicted: _Labels, error: float
) -> Figure:
    window, colours = drawing.whole(true.segments.shape), drawing.palette(classes.colours)
    row = [
        add(
            drawing.outlined(colours[labels.classes_in(window)], labels.tracks_in(window)),
            name,
            f"{name} of {frame}, by class",
        )
        for name, labels in (("Truth", true), ("Prediction", predicted))
    ]
    kinds = np.where(
        true.classes_in(window) == VOID, 2, true.classes_in(window) != predicted.classes_in(window)
    )
    row.append(
        add(drawing.palette(_ERRORS.values())[kinds], "Error", f"Pixels of {frame} with a wrong class")
    )
    return Figure(f"{frame.sequence}, {frame.name}: {percent(error)}% wrong", [row])


def _switch(
    add: _Add,
    classes: ClassSet,
    cameras: Cameras | None,
    frames: Sequence[Frame],
    pairs: Mapping[int, tuple[_Labels, _Labels]],
    track: int,
    numbers: list[int],
) -> Figure:
    masks = [(pairs[number][0].tracks == track)[pairs[number][0].segments] for number in numbers]
    main_ids = []
    for number, mask in zip(numbers, masks, strict=True):
        predicted = pairs[number][1]
        ids, areas = np.unique(predicted.tracks[predicted.segments[mask]], return_counts=True)
        main_ids.append(int(ids[np.where(ids == NO_TRACK, 0, areas).argmax()]))
    distinct = list(dict.fromkeys(main_ids))
    colours, name = (
        drawing.palette([*_STRIP_COLOURS.values(), *_ID_COLOURS]),
        classes.names[track_class(track)],
    )
    truths, predictions = [], []
    for step, (number, mask, main_id) in enumerate(zip(numbers, masks, main_ids, strict=True), start=1):
        window = drawing.around(mask, margin=0.4)
        true, predicted_tracks = (labels.tracks_in(window) for labels in pairs[number])
        kinds = (predicted_tracks != NO_TRACK).astype(int)
        for place, predicted_id in enumerate(distinct):
            kinds[predicted_tracks == predicted_id] = len(_STRIP_COLOURS) + place
        view = cameras.of_frame(frames[number]).replace("_", " ").lower() if cameras else frames[number].name
        letter = "ABCD"[distinct.index(main_id)]
        truths.append(
            add(
                colours[np.where(true == track, 2, true != NO_TRACK)],
                f"Truth {step}: {view}",
                f"The {name} in {frames[number]}",
            )
        )
        predictions.append(
            add(colours[kinds], f"Prediction {step}: id {letter}", f"It is predicted as id {letter}")
        )
    first = frames[numbers[0]]
    caption = f"{name[0].upper()}{name[1:]} in {first.sequence}, from {first.name}"
    return Figure(caption, [truths, predictions])
