"""The child process that checks and scores a file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

import roadboard
from roadboard.dataset.frame_list import FrameList
from roadboard.util.parallel import stage
from roadboard_worker.process.child import ProgressPrinter, serve

STATISTICS = "statistics.npz"


class ScoringRequest(TypedDict):
    truth: str
    submission: str
    other_splits: dict[str, str]
    only_checks: bool
    progress: tuple[float, float]
    """The part of the job's that this request covers."""
    threads: int | None


def _score(request: ScoringRequest, folder: Path) -> dict[str, Any]:
    other_splits = {
        name: {frame.key for frame in roadboard.open_truth(path).frames}
        for name, path in request["other_splits"].items()
    }
    truth, file, jobs = roadboard.open_truth(request["truth"]), request["submission"], request["threads"]
    progress = stage(ProgressPrinter(), *request["progress"])
    try:
        if request["only_checks"]:
            frames = FrameList(truth.track, truth.frames, other_splits, truth.settings)
            receipt = roadboard.check(frames, file, jobs=jobs, progress=progress)
            return {"info": asdict(receipt.info), "warnings": receipt.warnings}
        result = roadboard.score(truth, file, jobs=jobs, progress=progress, other_splits=other_splits)
    except roadboard.InvalidSubmission as invalid:
        return {"problems": invalid.problems, "info": invalid.info and asdict(invalid.info)}
    result.save_statistics(folder / STATISTICS)
    return {"result": result.to_json()}


if __name__ == "__main__":
    serve(_score)
