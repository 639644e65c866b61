"""The worst frames, and flicker over time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import CameraImages, camera_images
from roadboard.dataset.truth import Truth, are_stills
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.diagnostics import Figure, Gallery, GallerySection, TakePicture
from roadboard.tracks.drawing.album import CLIP_SIZE, Album
from roadboard.tracks.drawing.layout import Panel
from roadboard.tracks.drawing.views import Box, View
from roadboard.tracks.obstacle.bilinear import at_size
from roadboard.tracks.obstacle.frame_picture import ERRORS, LEGEND, FramePicture, Verdicts, draw_frame
from roadboard.tracks.obstacle.min_sizes import min_sizes_of
from roadboard.tracks.obstacle.reader import read_predictions
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.thresholds import Threshold

_CLIP_REACH = 2
"""A clip has so many more frames on each side than its strip."""


class _Reading:
    """A second reading of a scored submission."""

    def __init__(self, truth: Truth, submission: Path, details: Mapping[str, Any]) -> None:
        self._truth, self._submission, self._has_masks = truth, submission, details.get("png_masks")
        self.threshold = Threshold.from_details(details, truth.settings["threshold"])
        self.smallest = min_sizes_of(truth.settings).predicted
        self.images = camera_images(truth)

    def run(self, options: ReadOptions, take: Callable[[int, ScoreMap, Labels], None]) -> None:
        with self._truth.reader() as reader:

            def keep(number: int, score_map: ScoreMap) -> None:
                frame, meant = (
                    self._truth.frames[number],
                    score_map.as_mask() if self._has_masks else score_map,
                )
                take(
                    number, at_size(meant, frame.height, frame.width), Labels.from_bytes(reader.read(number))
                )

            read_predictions(self._truth.frames, self._submission, options, keep)

    def draw(self, number: int, score_map: ScoreMap, labels: Labels) -> FramePicture:
        image = self.images(self._truth.frames[number])
        return draw_frame(score_map, labels, self.threshold, self.smallest, image)


def draw_frames(
    truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions, take: TakePicture
) -> None:
    reading = _Reading(truth, submission, details)
    reading.run(options, lambda number, *pair: take(number, reading.draw(number, *pair).overview()))


def illustrate(truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions) -> Gallery:
    reading, album = _Reading(truth, submission, details), Album()
    worst = [each["frame"] for each in details["worst_frames"]]
    clips = [_widened(strip, truth.frames) for strip in details["flickers"]]
    in_clips = {number for clip in clips for number in clip}
    pictures: dict[int, FramePicture] = {}
    verdicts: dict[int, Verdicts] = {}

    def take(number: int, score_map: ScoreMap, labels: Labels) -> None:
        if number in worst:
            pictures[number] = reading.draw(number, score_map, labels)
        if number in in_clips:
            verdicts[number] = Verdicts.of(score_map, labels, reading.threshold)

    if wanted := {*worst, *in_clips}:
        reading.run(replace(options, only=wanted), take)
    spread = "" if are_stills(truth.settings) else ", spread over the sequences"
    return album.gallery(
        [
            GallerySection(
                "Worst frames",
                f"Those that cost the most sIoU and PPV{spread}. An obstacle is missed if its sIoU is under "
                "50%, and a predicted component is a false alarm if its PPV is. The colours show single "
                f"pixels, so a component under {reading.smallest:,} pixels is drawn but finds nothing.",
                LEGEND,
                [_worst(album, truth.frames[number], pictures[number]) for number in worst],
            ),
            GallerySection(
                "Flicker",
                "Obstacles that are found, lost and found again. This is what VC* punishes. "
                "Each frame gives the share of its obstacle pixels that were found.",
                LEGEND,
                [
                    _flicker(album, truth.frames, reading.images, {n: verdicts[n] for n in clip}, strip)
                    for strip, clip in zip(details["flickers"], clips, strict=True)
                ],
            ),
        ]
    )


def _widened(strip: Sequence[int], frames: Sequence[Frame]) -> list[int]:
    near = range(max(strip[0] - _CLIP_REACH, 0), min(strip[-1] + _CLIP_REACH + 1, len(frames)))
    return [number for number in near if frames[number].sequence == frames[strip[0]].sequence]


def _worst(album: Album, frame: Frame, picture: FramePicture) -> Figure:
    album.add_overview(frame, picture.overview)
    panels, close_ups = (
        [album.add(frame, panel, f"{panel.label} in {frame}") for panel in row]
        for row in (picture.panels, picture.close_ups)
    )
    caption = f"{frame.sequence}, {frame.name}: {picture.summary} {picture.left_out}"
    return Figure(caption.rstrip(), [panels], close_ups)


def _flicker(
    album: Album,
    frames: Sequence[Frame],
    images: CameraImages,
    verdicts: Mapping[int, Verdicts],
    strip: Sequence[int],
) -> Figure:
    first = frames[strip[0]]
    size = first.height, first.width
    boxes = [box for each in verdicts.values() if (box := each.obstacle_box())]
    view = View.close_up(Box.around(boxes), size, CLIP_SIZE, margin=0.2)
    steps = {}
    for number, each in verdicts.items():
        found = "no obstacle" if (share := each.found_share) is None else f"{share:.0%} found"
        pixels = each.errors(view, view.photo(images(frames[number])))
        steps[number] = Panel(pixels, f"{frames[number].name}: {found}", "flicker")
    row = [album.add(frames[n], steps[n], f"Obstacles in {first.sequence}, {steps[n].label}") for n in strip]
    # A long name would push the figure out of the clip.
    in_clip = [step._replace(label=step.label[-32:]) for step in steps.values()]
    clip = album.add_clip(first, in_clip, "flicker-clip", ERRORS, f"Obstacles flicker in {first.sequence}")
    return Figure(f"{first.sequence}, from {first.name}", [[clip], row])
