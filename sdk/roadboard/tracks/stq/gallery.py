"""The worst images, and identity switches over time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import CameraImages, Pixels, camera_images
from roadboard.dataset.truth import Truth
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.diagnostics import Figure, Gallery, GallerySection, TakePicture
from roadboard.tracks.drawing import layout
from roadboard.tracks.drawing.album import CLIP_SIZE, Album, over_images
from roadboard.tracks.drawing.layout import Panel
from roadboard.tracks.drawing.painting import (
    BLUE,
    DARK,
    GREY,
    INDIGO,
    RED,
    WHITE,
    YELLOW,
    Tint,
    outline,
    paint,
    palette,
)
from roadboard.tracks.drawing.views import Box, View
from roadboard.tracks.stq.cameras import Cameras
from roadboard.tracks.stq.class_set import ClassSet
from roadboard.tracks.stq.frame_picture import ERRORS, FramePicture, LabelImage, draw_frame, overlaps
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.segments import NO_TRACK, ReadPredictions, Segments, track_class

_IDS = dict(zip("ABCD", (BLUE, YELLOW, RED, INDIGO), strict=True))
_ID_PALETTE = palette([Tint(DARK, 0.15), Tint(GREY, 0.3), *(Tint(colour, 0.6) for colour in _IDS.values())])
_OUTLINE = {"Outline of the true object": WHITE}

_SWITCHES = {
    "switches": ("Identity switches", "the same camera", "switch"),
    "camera_switches": ("Ids that differ between cameras", "another camera", "camera-switch"),
}


class _Pair(NamedTuple):
    frame: Frame
    true: LabelImage
    predicted: LabelImage


def _read_pairs(
    truth: Truth, read: ReadPredictions, options: ReadOptions, take: Callable[[int, _Pair], None]
) -> None:
    with truth.reader() as reader:

        def pair_up(number: int, predicted: Segments) -> None:
            frame = truth.frames[number]
            size = frame.height, frame.width
            true = LabelImage.of_regions(Regions.from_bytes(reader.read(number)), size)
            take(number, _Pair(frame, true, LabelImage.of_segments(predicted, size)))

        read(options, pair_up)


def draw_frames(
    truth: Truth, read: ReadPredictions, options: ReadOptions, take: TakePicture, classes: ClassSet
) -> None:
    images = camera_images(truth)

    def draw(number: int, pair: _Pair) -> None:
        take(number, draw_frame(pair.true, pair.predicted, classes, images(pair.frame)).overview())

    _read_pairs(truth, read, options, draw)


def illustrate(
    truth: Truth,
    read: ReadPredictions,
    details: Mapping[str, Any],
    options: ReadOptions,
    classes: ClassSet,
    cameras: Cameras | None = None,
) -> Gallery:
    wanted = {each["frame"] for each in details["worst_frames"]}
    for key in _SWITCHES.keys() & details.keys():
        wanted.update(*(each["frames"] for each in details[key]["largest"]))
    pairs: dict[int, _Pair] = {}
    if wanted:
        _read_pairs(truth, read, replace(options, only=wanted), pairs.__setitem__)
    return over_images(truth, partial(_gallery, pairs, details, classes, cameras))


def _gallery(
    pairs: Mapping[int, _Pair],
    details: Mapping[str, Any],
    classes: ClassSet,
    cameras: Cameras | None,
    images: CameraImages,
) -> Gallery:
    album, worst = Album(), [pairs[each["frame"]] for each in details["worst_frames"]]
    pictures = {
        frame: draw_frame(true, predicted, classes, images(frame)) for frame, true, predicted in worst
    }
    shown = {name for picture in pictures.values() for name in picture.legend}
    sections = [
        GallerySection(
            "Worst images",
            "Those with the largest share of wrongly classed pixels, spread over the sequences. "
            "White lines part the objects.",
            {
                name: colour
                for name, colour in zip(classes.names, classes.colours, strict=True)
                if name in shown
            }
            | ERRORS,
            [_worst(album, frame, picture) for frame, picture in pictures.items()],
        ),
    ]
    for key, (title, seer, kind) in _SWITCHES.items():
        if key not in details:
            continue
        seen = f"{seer} last saw it" if cameras else "it was last seen"
        note = f"Times that an object has another id than when {seen}: {details[key]['count']:,}."
        figures = [
            _switch(
                album,
                f"{kind}-{place}",
                classes,
                cameras,
                images,
                each["track"],
                [pairs[n] for n in each["frames"]],
            )
            for place, each in enumerate(details[key]["largest"], start=1)
        ]
        legend = _OUTLINE | {f"Predicted id {letter}": colour for letter, colour in _IDS.items()}
        legend["Other predicted objects"] = GREY
        sections.append(GallerySection(title, f"{note} These are the largest such objects.", legend, figures))
    return album.gallery(sections)


def _worst(album: Album, frame: Frame, picture: FramePicture) -> Figure:
    album.add_overview(frame, picture.overview)
    row = [album.add(frame, panel, f"{panel.label} in {frame}") for panel in picture.panels]
    return Figure(f"{frame.sequence}, {frame.name}: {picture.summary} {picture.confusions}", [row])


def _switch(
    album: Album,
    kind: str,
    classes: ClassSet,
    cameras: Cameras | None,
    images: CameraImages,
    track: int,
    pairs: Sequence[_Pair],
) -> Figure:
    main_ids = [_main_id(pair, track) for pair in pairs]
    distinct, name = list(dict.fromkeys(main_ids)), classes.names[track_class(track)]
    places = [cameras.of_frame(pair.frame).replace("_", " ").lower() if cameras else "" for pair in pairs]
    boxes = [pair.true.box_of(track) for pair in pairs]
    if len({(place, pair.true.size) for place, pair in zip(places, pairs, strict=True)}) == 1:
        boxes = [Box.around(boxes)] * len(boxes)  # The view holds still, and the object moves.
    steps, row = [], []
    for step, (pair, place, box, main_id) in enumerate(zip(pairs, places, boxes, main_ids, strict=True), 1):
        view, letter = View.close_up(box, pair.true.size, CLIP_SIZE, 0.3), [*_IDS][distinct.index(main_id)]
        pixels = _object_in(pair, view, images(pair.frame), track, distinct)
        layout.paste(pixels, layout.tag_of(f"id {letter}", _IDS[letter]), 0, 0)
        label = f"Prediction {step}: id {letter} ({place or pair.frame.name})"
        steps.append(Panel(pixels, label, kind))
        row.append(album.add(pair.frame, steps[-1], f"The {name} in {pair.frame} has id {letter}"))
    first = pairs[0].frame
    clip = album.add_clip(first, steps, f"{kind}-clip", _OUTLINE, f"The {name} in {first} changes its id")
    return Figure(f"{name[0].upper()}{name[1:]} in {first.sequence}, from {first.name}", [[clip], row])


def _main_id(pair: _Pair, track: int) -> int:
    """The predicted track that covers most of a true one."""
    true_runs, predicted_runs, lengths = overlaps(pair.true, pair.predicted)
    own = pair.true.tracks[true_runs] == track
    ids, numbers = np.unique(pair.predicted.tracks[predicted_runs[own]], return_inverse=True)
    return int(ids[np.where(ids == NO_TRACK, 0, np.bincount(numbers, lengths[own])).argmax()])


def _object_in(pair: _Pair, view: View, image: Pixels | None, track: int, ids: Sequence[int]) -> Pixels:
    kinds = (pair.predicted.tracks != NO_TRACK).astype(np.uint8)
    for kind, predicted_id in enumerate(ids, start=2):
        kinds[pair.predicted.tracks == predicted_id] = kind
    pixels = paint(kinds[pair.predicted.runs_at(view)], _ID_PALETTE, view.photo(image), grey=True)
    outline(pixels, [((pair.true.tracks == track)[pair.true.runs_at(view)], WHITE)])
    return pixels
