"""Turns a road-obstacle data set's folders into a prepared truth."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from roadboard.dataset.frames import Frame, FrameKey, natural_order
from roadboard.dataset.images import NO_IMAGE, require_image_of
from roadboard.dataset.truth import Truth, TruthWriter, writing_truth
from roadboard.errors import InvalidLabels, Problem
from roadboard.formats.png import CORRUPT
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.obstacle.dataset_files import (
    image_files,
    label_files,
    no_images,
    short_path,
    source_advice,
)
from roadboard.tracks.obstacle.import_settings import chosen_layout, stored_settings
from roadboard.tracks.obstacle.label_filtering import FilteredLabels, filter_labels
from roadboard.tracks.obstacle.label_reader import LabelReader
from roadboard.util.parallel import parallel_for_each, reporting, stage
from roadboard.util.problems import Problems, printable

_TOO_MANY_FOR_CHANCE = 100_000
"""Obstacle pixels. A few picked frames may be mostly obstacle."""


def import_obstacles(request: ImportRequest, track_name: str) -> Truth:
    importer = _Importer(request)
    while True:
        with writing_truth(request.out) as writer:
            totals = importer.add_frames(writer)
            if not importer.reader.reconsider():
                importer.require_usable(totals)
                summary = importer.summary(totals)
                return writer.finish(track_name, importer.settings, {}, summary, importer.skipped())


class _Importer:
    def __init__(self, request: ImportRequest) -> None:
        self._request = request
        self._layout = layout = chosen_layout(request)
        self.settings = stored_settings(request.settings, layout)
        self.reader = LabelReader(layout.values)
        self._labels = label_files(request, layout)
        self._sequences: defaultdict[str, list[FrameKey]] = defaultdict(list)
        for key in self._labels:
            self._sequences[key[0]].append(key)
        if layout.is_generic and len(self._sequences) == 1 and "stills" not in request.settings:
            self._refuse(
                f'All labels are in one folder, "{printable(next(iter(self._sequences)))}". Give --stills if '
                "they are unrelated images, or --video if they are the frames of one video, in the order of "
                "their names. In Python that is stills=True or stills=False."
            )
        self._skips = bool(request.settings.get("skip_damaged"))
        self._images: dict[FrameKey, list[Path]] = {}
        if self._skips and request.images:
            self._images = image_files(request, layout, self._labels)
            if not self._images:
                raise InvalidLabels(f"The labels cannot be imported, since {no_images(request)}")
        self._problems = Problems()
        self._damaged: dict[FrameKey, tuple[str, str]] = {}
        """The kind and detail of each fault. A `Problem` would keep its file's pixels in memory."""

    def add_frames(self, writer: TruthWriter) -> Counter[str]:
        totals: Counter[str] = Counter()
        self._problems, self._damaged = Problems(), {}
        for frames in self._read_sequences():
            totals["removed"] += sum(filtered.removed for filtered in frames.values())
            if not self._is_kept(frames):
                totals["dropped"] += bool(frames)
                continue
            totals.update(sequences=1, frames=len(frames))
            for frame, filtered in frames.items():
                road, obstacle = filtered.labels.pixel_counts()
                totals.update(road=road, obstacle=obstacle, kept=filtered.kept, specks=filtered.specks)
                writer.add(frame, filtered.labels.to_bytes())
        return totals

    def require_usable(self, totals: Counter[str]) -> None:
        layout, is_all_damaged = self._layout, len(self._damaged) == len(self._labels)
        has_faults = bool(self._problems)
        if is_all_damaged or not self._skips:
            for key, (kind, detail) in self._damaged.items():
                self._problems.add(kind, short_path(self._labels[key].path), detail)
        if self._problems:
            lines = ["\n- ".join(["The labels cannot be imported:", *self._problems.lines()])]
            if self._skips and is_all_damaged:
                lines.append("Every frame is damaged, so --skip-damaged leaves none.")
            elif self._damaged and not self._skips:
                lines.append("--skip-damaged leaves out the frames whose label is corrupt, and lists them.")
            if not has_faults:
                raise InvalidLabels("\n".join(lines))
            self._refuse(*lines)
        for kind in ("obstacle", "road"):
            if not totals[kind]:
                causes = [f"{totals['removed']:,} obstacles were removed"] * bool(totals["removed"])
                causes += [f"{len(self._damaged):,} damaged frames were skipped"] * bool(self._damaged)
                why = f" ({', and '.join(causes)})" * bool(causes)
                self._refuse(f"The labels have no {kind} pixel{why}. Are they of this data set?")
        if self.reader.has_doubted and totals["obstacle"] > totals["road"]:
            self._refuse(
                "By their palette's indices, the labels have more obstacle than road. If the greys that they "
                'show are meant, save them with Pillow\'s `convert("L")`.'
            )
        # Other data sets' class ids, such as Cityscapes', are all valid values in the wider tables.
        is_wide = len(layout.values.obstacle) > 1 and not layout.is_generic
        if is_wide and totals["obstacle"] > max(totals["road"], _TOO_MANY_FOR_CHANCE):
            self._refuse("The labels have more obstacle than road. Are they of this data set?")

    def summary(self, totals: Counter[str]) -> dict[str, str]:
        layout = self._layout
        reason = "off the road" if layout.curated else f"under {layout.smallest_obstacle} pixels"
        share = totals["obstacle"] / (totals["obstacle"] + totals["road"])
        summary = {
            "Folders" if layout.stills else "Sequences": f"{totals['sequences']:,}",
            "Stills" if layout.stills else "Frames": f"{totals['frames']:,}",
            "Obstacle share": f"{share:.3%} of the pixels that are not void",
            "Obstacles": f"{totals['kept']:,}",
            "Obstacles removed": f"{totals['removed']:,} ({reason})" if totals["removed"] else "0",
        }
        if totals["specks"]:
            specks = f"{totals['specks']:,} (under {layout.min_sizes.true:,} pixels)"
            summary["Obstacles too small for the component metrics"] = specks
        if layout.curated:
            summary["Sequences dropped, without obstacles"] = f"{totals['dropped']:,}"
        if self._skips:
            summary["Damaged frames skipped"] = f"{len(self._damaged):,}"
        return summary

    def skipped(self) -> dict[str, str]:
        keys = sorted(self._damaged, key=natural_order)
        return {",".join(key): str(Problem(*self._damaged[key])) for key in keys}

    def _refuse(self, *lines: str) -> NoReturn:
        raise InvalidLabels("\n".join([*lines, *self._value_advice(), *source_advice(self._request)]))

    def _value_advice(self) -> Iterator[str]:
        values, found = self._layout.values, self.reader.found
        if found:
            yield f"The values found, and what they were taken for: {values.described(found)}."
        lacks_obstacles = found.isdisjoint(values.obstacle)
        suspects = found.difference(*values) or (found.difference(values.road) if lacks_obstacles else set())
        if self._layout.is_generic and suspects:
            meaning = "obstacle" if lacks_obstacles else "void"
            yield f"If {min(suspects)} is {meaning}, say so with --values {meaning}={min(suspects)}."

    def _is_kept(self, frames: dict[Frame, FilteredLabels]) -> bool:
        return any(filtered.kept or not self._layout.curated for filtered in frames.values())

    def _read_sequences(self) -> Iterator[dict[Frame, FilteredLabels]]:
        request, total, done = self._request, len(self._labels), 0
        frames: dict[Frame, FilteredLabels] = {}

        def read(key: FrameKey) -> None:
            path = self._labels[key].path
            try:
                label = self.reader.read(path.read_bytes())
                frames[Frame(*key, label.height, label.width)] = filter_labels(label, self._layout)
            except Problem as problem:
                if problem.kind == CORRUPT:
                    self._damaged[key] = problem.kind, problem.detail
                else:
                    self._problems.add(problem.kind, short_path(path), problem.detail)

        def check_image(frame: Frame) -> None:
            try:
                if frame.key not in self._images:
                    raise Problem(NO_IMAGE)
                # Two images of a frame are a fault of the sources, which is reported when they are copied.
                if len(paths := self._images[frame.key]) == 1:
                    require_image_of(frame, paths[0].read_bytes())
            except Problem as problem:
                self._damaged[frame.key] = problem.kind, problem.detail
                del frames[frame]

        for sequence, keys in self._sequences.items():
            frames = {}
            progress = stage(request.progress, done / total, (done := done + len(keys)) / total)
            parallel_for_each(reporting(keys, progress), lambda: read, request.jobs)
            if self._images and self._is_kept(frames):
                parallel_for_each(iter(list(frames)), lambda: check_image, request.jobs)
            sizes = {f"{frame.width}x{frame.height}" for frame in frames}
            if len(sizes) > 1 and not self._layout.stills:
                kind = "Sequences whose frames differ in size, as only --stills may"
                self._problems.add(kind, sequence, ", ".join(sorted(sizes)))
            yield frames
