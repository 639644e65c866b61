"""From obstacle maps, each seen once, to a result."""

from dataclasses import replace
from pathlib import Path

from roadboard.dataset.truth import Truth, are_stills
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.base import Scored, Track
from roadboard.tracks.obstacle import metrics
from roadboard.tracks.obstacle.kept_maps import KeptMap, KeptMaps
from roadboard.tracks.obstacle.metric_definitions import COUNT_LABELS
from roadboard.tracks.obstacle.min_sizes import min_sizes_of
from roadboard.tracks.obstacle.passes import Passes
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.score_summary import ScoreSummary
from roadboard.tracks.obstacle.validation import check_predictions
from roadboard.tracks.result import Result, pooled
from roadboard.util.parallel import Progress, stage
from roadboard.util.spill import new_spill_file


def score_submission(track: Track, truth: Truth, submission: Path, options: ReadOptions) -> Result:
    with truth.reader() as reader, new_spill_file() as file:

        def keep(number: int, score_map: ScoreMap) -> KeptMap:
            frame, labels = truth.frames[number], Labels.from_bytes(reader.read(number))
            return KeptMap.of(score_map, (frame.height, frame.width), labels, file)

        reading = replace(options, progress=stage(options.progress, 0, 0.4))
        fixed = truth.settings["threshold"]
        kept, receipt, summary = check_predictions(truth.frames, submission, reading, fixed, keep)
        maps = KeptMaps([kept[number] for number in range(len(kept))], file, summary.images_are_masks)
        return score_maps(track, truth, receipt, maps, summary, options.jobs, stage(options.progress, 0.4, 1))


def score_maps(
    track: Track,
    truth: Scored,
    receipt: Receipt,
    maps: KeptMaps,
    summary: ScoreSummary,
    jobs: int,
    progress: Progress,
) -> Result:
    with new_spill_file() as scratch:
        measured = Passes(truth, maps, summary, scratch, jobs, progress).run()
    rows = {name: array for name, array in measured.statistics.items() if name not in track.shared_statistics}
    totals = pooled(rows, [1] * len(measured.sequence_pixel_scores))
    windows = dict(zip(COUNT_LABELS, map(int, totals["windows"]), strict=True))
    return track.result(
        truth,
        receipt,
        measured.statistics,
        metrics=metrics.scores(measured.pixel_scores, totals),
        sequences={
            name: metrics.scores(pixel_scores, {part: array[number] for part, array in rows.items()})
            for number, (name, pixel_scores) in enumerate(measured.sequence_pixel_scores.items())
        },
        counts={} if are_stills(truth.settings) else windows,
        details={
            **measured.details,
            "curves": metrics.curves(totals, measured.statistics["thresholds"]),
            "recall_by_size": metrics.recall_by_size(totals, min_sizes_of(truth.settings).true),
        },
    )
