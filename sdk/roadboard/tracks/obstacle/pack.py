"""Packs a folder of score maps into one ObstacleSubmission."""

import math
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from roadboard import limits
from roadboard.dataset.frames import FrameKey, file_key
from roadboard.errors import InvalidSubmission, Problem, RoadboardError
from roadboard.formats.archives import is_os_metadata
from roadboard.formats.file_types import HEAD_BYTES, file_type
from roadboard.submission.info import SubmissionInfo
from roadboard.tracks.obstacle.frame_matching import MAP_SUFFIXES
from roadboard.tracks.obstacle.map_files import READERS, read_map_file
from roadboard.tracks.obstacle.proto_codec import SHARD_FORMAT
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.score_summary import MapSummary, ScoreSummary
from roadboard.tracks.obstacle.writer import ObstacleWriter, Range
from roadboard.util.parallel import Progress, default_jobs, no_progress, parallel_for_each, reporting, stage
from roadboard.util.paths import entries_under
from roadboard.util.problems import Problems


def pack(
    folder: str | PathLike[str],
    out: str | PathLike[str],
    info: SubmissionInfo | None = None,
    *,
    resize: bool = False,
    eight_bit: bool = False,
    eight_bit_range: Range | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> int:
    """Packs a folder of road-obstacle score maps into one submission file, as `roadboard pack` does.

    Args:
        folder: Score maps named SEQUENCE/FRAME.npy, .hdf5 or .png.
        out: The file to write.
        info: The method's name, its authors and so on.
        resize: The score maps cover the whole frame at another size, and are to be resized to it. The file
            says so, and needs no option when it is scored or submitted.
        eight_bit: Round all scores to 256 even steps, which makes the file smaller and changes the metrics.
            By default nothing is lost.
        eight_bit_range: The lowest and the highest step. It implies `eight_bit`. By default they are the
            lowest and the highest score of all frames.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.

    Returns:
        The number of frames.

    Raises:
        InvalidSubmission: A file is no valid score map, or a frame has two.
        RoadboardError: The folder has no score maps, or `out` cannot be written.

    Example:
        >>> roadboard.pack("predictions", "mine.binproto", roadboard.SubmissionInfo(method="Mine"))
    """
    maps = _MapFolder(Path(folder), Path(out), jobs or default_jobs())
    needs_range = eight_bit and eight_bit_range is None
    are_masks = False
    # A lossless file leaves images as they are, and so leaves that question to the scorer.
    if needs_range or (eight_bit_range is not None and any(kind == "PNG" for _, kind in maps.files.values())):
        map_summaries: list[MapSummary] = []
        maps.visit(
            lambda key, score_map: map_summaries.append(MapSummary.of(score_map)), stage(progress, 0, 0.25)
        )
        summary, progress = ScoreSummary.of(map_summaries), stage(progress, 0.25, 1)
        are_masks, low, high = summary.images_are_masks, float(summary.lowest), float(summary.highest)
        if needs_range:
            eight_bit_range = low, max(high, math.nextafter(low, math.inf))  # They may all be equal.
    with ObstacleWriter(out, info, eight_bit_range, resize=resize) as writer:
        maps.visit(lambda key, each: writer.add_map(key, each.as_mask() if are_masks else each), progress)
    return len(maps.files)


class _MapFolder:
    def __init__(self, folder: Path, out: Path, jobs: int) -> None:
        if not folder.is_dir():
            raise RoadboardError(f"{folder} is not a folder.")
        self.files: dict[FrameKey, tuple[Path, str | None]] = {}
        self._problems = Problems()
        self._jobs = jobs
        for path in entries_under(folder):
            if not path.is_file() or is_os_metadata(path.as_posix()) or path.resolve() == out.resolve():
                continue
            with path.open("rb") as file:
                kind = file_type(file.read(HEAD_BYTES))
            key = file_key(path.relative_to(folder).as_posix(), MAP_SUFFIXES, folder.resolve().name)
            if kind not in READERS:
                if kind != "text":
                    self._problems.add("Files that are not .npy, HDF5 or PNG score maps", str(path))
            elif self.files.setdefault(key, (path, kind))[0] != path:
                self._problems.add("Repeated frames", ",".join(key))
        if not self.files:
            raise RoadboardError(f"{folder} holds no .npy, HDF5 or PNG score map.")

    def visit(self, take: Callable[[FrameKey, ScoreMap], None], progress: Progress) -> None:
        def read(key: FrameKey) -> None:
            path, kind = self.files[key]
            try:
                with path.open("rb") as file:
                    limit = SHARD_FORMAT.frame_bytes_per_pixel * limits.IMAGE_PIXELS
                    score_map = read_map_file(file, kind, path.stat().st_size, limit)(None)
            except Problem as problem:
                self._problems.add(problem.kind, str(path), problem.detail)
            if not self._problems:
                take(key, score_map)

        parallel_for_each(reporting(self.files, progress), lambda: read, self._jobs)
        if self._problems:
            raise InvalidSubmission(self._problems.lines())
