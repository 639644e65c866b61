"""A Roadboard track for depth estimation. Ground truth and predictions are SEQUENCE/FRAME.npy, in metres."""

import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard import tracks
from roadboard.tracks import Frame, InvalidLabels, Metric, Problem, ReadOptions, Receipt, Truth

FURTHEST = 10_000


class DepthTrack(tracks.Track):
    name = "depth"
    title = "Depth estimation"
    task = "Give every pixel its distance from the camera, in metres."
    submission_help = "A tar, tar.gz or zip of SEQUENCE/FRAME.npy."
    import_formats = ("depth-maps",)
    settings = (tracks.Setting("max_depth", "Ignore pixels further away. By default 80.", metavar="METRES"),)
    metrics = (
        Metric("mae", "MAE", "Mean absolute error.", higher_is_better=False, lowest=0, unit="m"),
        Metric("rmse", "RMSE", "Root mean squared error.", higher_is_better=False, lowest=0, unit="m"),
        Metric.fraction("delta1", "Delta 1", "The share of pixels within a factor of 1.25 of the truth."),
    )

    def import_labels(self, request: tracks.ImportRequest) -> Truth:
        max_depth = float(request.settings.get("max_depth", 80))
        if not 0 < max_depth <= FURTHEST:
            raise InvalidLabels(f"The maximum depth must be above 0, and at most {FURTHEST:,}.")
        files = tracks.find_frame_files(request.sources, request.selection, [".npy"])
        with tracks.writing_truth(request.out) as writer:
            for (sequence, name), path in files.items():
                try:
                    depth = tracks.decode_npy(path.read_bytes())
                except Problem as problem:
                    raise InvalidLabels(f"{path}: {problem}") from None
                if depth.ndim != 2:
                    raise InvalidLabels(f"{path} is not height by width.")
                # One type, and 0 for every pixel without a measurement, so equal labels give equal records.
                record = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype("<f4").tobytes()
                writer.add(Frame(sequence, name, *depth.shape), record)
            return writer.finish(self.name, settings={"max_depth": max_depth})

    def check(
        self, frames: Sequence[Frame], submission: Path, options: ReadOptions, settings: Mapping[str, Any]
    ) -> Receipt:
        return read_predictions(frames, submission, options, lambda number, predicted: None)

    def score(self, truth: Truth, submission: Path, options: ReadOptions) -> tracks.Result:
        sums = np.zeros((len(truth.frames), 4))
        with truth.reader() as reader:

            def compare(number: int, predicted: NDArray[Any]) -> None:
                true = np.frombuffer(reader.read(number), "<f4").reshape(predicted.shape)
                counted = (true > 0) & (true <= truth.settings["max_depth"])
                true, predicted = true[counted], predicted[counted]
                errors = abs(predicted - true)
                is_close = (predicted < 1.25 * true) & (true < 1.25 * predicted)
                sums[number] = len(errors), errors.sum(), (errors**2).sum(), is_close.sum()

            receipt = read_predictions(truth.frames, submission, options, compare)
        return self.result(truth, receipt, {"sums": truth.sum_by_sequence(sums)})

    def compute(self, totals: tracks.Statistics) -> tracks.Scores:
        pixels, error, squared_error, close = totals["sums"]
        if not pixels:
            return {"mae": None, "rmse": None, "delta1": None}
        return {"mae": error / pixels, "rmse": math.sqrt(squared_error / pixels), "delta1": close / pixels}

    def sample_files(
        self, frames: Sequence[Frame], settings: Mapping[str, Any]
    ) -> Iterator[tuple[str, bytes]]:
        for frame in frames:
            file = io.BytesIO()
            np.save(file, np.full((frame.height, frame.width), 10, np.float16))
            yield f"{frame.sequence}/{frame.name}.npy", file.getvalue()


def read_predictions(
    frames: Sequence[Frame], submission: Path, options: ReadOptions, use: Callable[[int, NDArray[Any]], None]
) -> Receipt:
    """`check` and `score` both validate here, without the ground truth, so their verdicts are the same."""

    def visit(number: int, data: bytes) -> None:
        predicted = tracks.decode_npy(data, (frames[number].height, frames[number].width)).astype(float)
        if not ((predicted >= 0) & (predicted <= FURTHEST)).all():
            raise Problem(f"Depth maps with values that are not from 0 to {FURTHEST:,} metres")
        use(number, predicted)

    return tracks.read_frame_files(frames, submission, options, [".npy"], visit)
