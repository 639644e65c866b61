"""The worst frames, and flicker over time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import CameraImages, camera_images
from roadboard.dataset.truth import Truth, are_stills
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.diagnostics import Figure, Gallery, GallerySection, TakePicture
from roadboard.tracks.drawing.album import CLIP_SIZE, Album, over_images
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


class _Scored(NamedTuple):
    """A frame that was read again. Its map is enlarged only while it is drawn, to spare memory."""

    frame: Frame
    score_map: ScoreMap
    labels: Labels
    threshold: Threshold

    def verdicts(self) -> Verdicts:
        return Verdicts.of(self._enlarged(), self.labels, self.threshold)

    def draw(self, smallest: int, images: CameraImages) -> FramePicture:
        return draw_frame(self._enlarged(), self.labels, self.threshold, smallest, images(self.frame))

    def _enlarged(self) -> ScoreMap:
        return at_size(self.score_map, self.frame.height, self.frame.width)


def _read_again(
    truth: Truth,
    submission: Path,
    details: Mapping[str, Any],
    options: ReadOptions,
    take: Callable[[int, _Scored], None],
) -> None:
    threshold = Threshold.from_details(details, truth.settings["threshold"])
    with truth.reader() as reader:

        def keep(number: int, score_map: ScoreMap) -> None:
            meant = score_map.as_mask() if details.get("png_masks") else score_map
            take(
                number,
                _Scored(truth.frames[number], meant, Labels.from_bytes(reader.read(number)), threshold),
            )

        read_predictions(truth.frames, submission, options, keep)


def draw_frames(
    truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions, take: TakePicture
) -> None:
    smallest, images = min_sizes_of(truth.settings).predicted, camera_images(truth)

    def draw(number: int, scored: _Scored) -> None:
        take(number, scored.draw(smallest, images).overview())

    _read_again(truth, submission, details, options, draw)


def illustrate(truth: Truth, submission: Path, details: Mapping[str, Any], options: ReadOptions) -> Gallery:
    worst = [each["frame"] for each in details["worst_frames"]]
    clips = [(strip, _widened(strip, truth.frames)) for strip in details["flickers"]]
    in_clips = {number for _, clip in clips for number in clip}
    kept: dict[int, _Scored] = {}
    verdicts: dict[int, Verdicts] = {}

    def take(number: int, scored: _Scored) -> None:
        if number in worst:
            kept[number] = scored
        if number in in_clips:
            verdicts[number] = scored.verdicts()

    if wanted := {*worst, *in_clips}:
        _read_again(truth, submission, details, replace(options, only=wanted), take)
    flickers = [
        _Flicker([truth.frames[n] for n in strip], {truth.frames[n]: verdicts[n] for n in clip})
        for strip, clip in clips
    ]
    return over_images(truth, partial(_gallery, [kept[n] for n in worst], flickers, truth.settings))


class _Flicker(NamedTuple):
    strip: list[Frame]
    clip: dict[Frame, Verdicts]


def _gallery(
    worst: Sequence[_Scored], flickers: Sequence[_Flicker], settings: Mapping[str, Any], images: CameraImages
) -> Gallery:
    album, smallest = Album(), min_sizes_of(settings).predicted
    spread = "" if are_stills(settings) else ", spread over the sequences"
    return album.gallery(
        [
            GallerySection(
                "Worst frames",
                f"Those that cost the most sIoU and PPV{spread}. An obstacle is missed if its sIoU is under "
                "50%, and a predicted component is a false alarm if its PPV is. The colours show single "
                f"pixels, so a component under {smallest:,} pixels is drawn but finds nothing.",
                LEGEND,
                [_worst(album, each.frame, each.draw(smallest, images)) for each in worst],
            ),
            GallerySection(
                "Flicker",
                "Obstacles that are found, lost and found again. This is what VC* punishes. "
                "Each frame gives the share of its obstacle pixels that were found.",
                LEGEND,
                [_flicker(album, each, images) for each in flickers],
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


def _flicker(album: Album, flicker: _Flicker, images: CameraImages) -> Figure:
    first, steps = flicker.strip[0], {}
    boxes = [box for each in flicker.clip.values() if (box := each.obstacle_box())]
    view = View.close_up(Box.around(boxes), (first.height, first.width), CLIP_SIZE, margin=0.2)
    for frame, each in flicker.clip.items():
        found = "no obstacle" if (share := each.found_share) is None else f"{share:.0%} of pixels found"
        steps[frame] = Panel(
            each.errors(view, view.photo(images(frame))), f"{frame.name}: {found}", "flicker"
        )
    row = [
        album.add(each, steps[each], f"Obstacles in {first.sequence}, {steps[each].label}")
        for each in flicker.strip
    ]
    # A long name would push the figure out of the clip.
    in_clip = [step._replace(label=step.label[-36:]) for step in steps.values()]
    clip = album.add_clip(first, in_clip, "flicker-clip", ERRORS, f"Obstacles flicker in {first.sequence}")
    return Figure(f"{first.sequence}, from {first.name}", [[clip], row])
