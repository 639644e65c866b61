"""Packs a folder of score maps into one ObstacleSubmission."""

import math
from os import PathLike
from pathlib import Path

from roadboard.submission.info import SubmissionInfo
from roadboard.tracks.obstacle.map_folder import MapFolder
from roadboard.tracks.obstacle.score_summary import MapSummary, ScoreSummary
from roadboard.tracks.obstacle.writer import ObstacleWriter, Range
from roadboard.util.parallel import Progress, default_jobs, no_progress, stage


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
        folder: Score maps named SEQUENCE/FRAME.npy, or in any other way that `score` takes.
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
    maps = MapFolder(Path(folder), Path(out), jobs or default_jobs())
    needs_range = eight_bit and eight_bit_range is None
    are_masks = False
    # A lossless file leaves images as they are, and so leaves that question to the scorer.
    if needs_range or (eight_bit_range is not None and maps.has_images):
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
