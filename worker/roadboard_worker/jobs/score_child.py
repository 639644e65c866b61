"""The child process that checks and scores a file."""

from pathlib import Path

import roadboard
from roadboard.dataset.frame_list import FrameList
from roadboard.util.parallel import Progress, stage
from roadboard_worker.jobs.messages import STATISTICS_FILE, Checked, Invalid, Scored, ScoreRequest
from roadboard_worker.process.child import serve


def handle(request: ScoreRequest, folder: Path, progress: Progress) -> Checked | Scored | Invalid:
    others = {
        name: {frame.key for frame in roadboard.open_truth(path).frames}
        for name, path in request.other_splits.items()
    }
    truth, file, jobs = request.open_truth(request.truth), request.submission, request.threads
    progress = stage(progress, *request.progress)
    try:
        if request.only_checks:
            frames = FrameList(truth.track, truth.frames, others, truth.settings)
            receipt = roadboard.check(frames, file, resize=request.resize, jobs=jobs, progress=progress)
            return Checked(receipt.info, list(receipt.warnings))
        result = roadboard.score(
            truth, file, resize=request.resize, jobs=jobs, progress=progress, other_splits=others
        )
    except roadboard.InvalidSubmission as invalid:
        return Invalid(invalid.problems, invalid.info)
    result.save_statistics(folder / STATISTICS_FILE)
    return Scored(result.to_json())


if __name__ == "__main__":
    serve(handle)
