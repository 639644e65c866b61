"""Reads and validates a panoptic submission. Nothing here sees the labels."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadboard import limits
from roadboard.dataset.frames import Frame
from roadboard.errors import OverLimit, Problem
from roadboard.submission.reader import ReadOptions, Receipt, SubmissionReader
from roadboard.submission.shard_reader import ShardReader
from roadboard.tracks.panoptic.classes import NO_TRACK
from roadboard.tracks.panoptic.proto_codec import SHARD_FORMAT
from roadboard.tracks.panoptic.segments import SegmentDecoder, Segments, label_png
from roadboard.tracks.panoptic.warnings import SubmissionWarnings
from roadboard.tracks.panoptic.wide_ids import WideIds
from roadboard.util.parallel import parallel_for_each
from roadboard.v1.panoptic_pb2 import CameraSegmentationFrame

_UNPACKED_BYTES_PER_PIXEL = 3


def read_predictions(
    frames: Sequence[Frame], submission: Path, options: ReadOptions, take: Callable[[int, Segments], None]
) -> Receipt:
    """Gives `take` each frame's number and segments, from several threads, while no fault has been seen."""
    submission_reader = SubmissionReader(submission, frames, options, _UNPACKED_BYTES_PER_PIXEL)
    census, wide_ids, warnings = _TrackCensus(), WideIds(), SubmissionWarnings()

    def make_handler() -> Callable[[tuple[int, CameraSegmentationFrame]], None]:
        decoder = SegmentDecoder()

        def handle(item: tuple[int, CameraSegmentationFrame]) -> None:
            number, message = item
            if not options.wants(number):
                return
            frame, label = frames[number], message.camera_segmentation_label
            try:
                png = label_png(label, submission_reader.budget.decoding.spend)
                if (png.height, png.width) != (frame.height, frame.width):
                    sizes = f"{png.width}x{png.height} instead of {frame.width}x{frame.height}"
                    raise Problem("Images of the wrong size", sizes)
                segments = decoder.decode(label, png)
            except Problem as problem:
                submission_reader.problems.add(problem.kind, str(frame), problem.detail)
                return
            warnings.look_at_image(frame, segments)
            wide_ids.keep_apart(frame.sequence, segments)
            census.add(frame.sequence, segments.tracks)
            if not submission_reader.problems:
                take(number, segments)

        return handle

    def read_all() -> None:
        parallel_for_each(
            submission_reader.read_members(ShardReader(SHARD_FORMAT, submission_reader).claimed_frames),
            make_handler,
            options.jobs,
        )
        for context, tracks in census.finish().items():
            warnings.look_at_context(context, tracks)

    receipt = submission_reader.run(read_all)
    return replace(receipt, warnings=warnings.lines())


class _TrackCensus:
    """Enforces the limit on tracks. It counts by context, which is public, and not by sequence."""

    _BATCH = 1 << 16

    def __init__(self) -> None:
        self._tracks: defaultdict[str, list[NDArray[np.int64]]] = defaultdict(list)
        self._unmerged: defaultdict[str, int] = defaultdict(int)
        self._lock = threading.Lock()

    def add(self, context: str, tracks: NDArray[np.int64]) -> None:
        with self._lock:
            self._tracks[context].append(tracks)
            self._unmerged[context] += len(tracks)
            if self._unmerged[context] > self._BATCH:
                self._merge(context)

    def finish(self) -> dict[str, NDArray[np.int64]]:
        """Each context's distinct tracks."""
        return {context: self._merge(context) for context in self._tracks}

    def _merge(self, context: str) -> NDArray[np.int64]:
        tracks = np.sort(np.concatenate(self._tracks[context]))
        distinct: NDArray[np.int64] = tracks[np.diff(tracks, prepend=NO_TRACK) != 0]
        if len(distinct) > limits.TRACKS_PER_CONTEXT:
            limit = limits.TRACKS_PER_CONTEXT
            raise OverLimit(f"It predicts more than the limit of {limit:,} tracks in the context {context}.")
        self._tracks[context] = [distinct]
        self._unmerged[context] = 0
        return distinct
