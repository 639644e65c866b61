"""What Waymo's own server asks of a submission, as far as its challenge page and source tell."""

from pathlib import Path

from roadboard import limits
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.frames import Frame, FrameSelection
from roadboard.formats.file_types import HEAD_BYTES, file_type
from roadboard.submission.info import SubmissionInfo
from roadboard.tracks.panoptic.classes import CAMERAS, image_name
from roadboard.tracks.panoptic.track import PanopticTrack

_PROTOBUF_BYTES = 2 * limits.GIB


def read_frame_list(path: Path) -> FrameList:
    """From `2d_pvps_*_frames.txt`, whose every line stands for the images of all five cameras."""
    moments = {(context, int(time)) for context, time in FrameSelection.read(path).numbered_frames()}
    frames = [
        Frame(context, image_name(timestamp, camera), 886 if name.startswith("SIDE") else 1280, 1920)
        for context, timestamp in sorted(moments)
        for camera, name in CAMERAS.items()
    ]
    return FrameList(PanopticTrack.name, frames)


def server_warnings(submission: Path, info: SubmissionInfo) -> list[str]:
    """About what a Roadboard site takes, but Waymo's may not."""
    warnings = []
    if "@" not in info.account:
        warnings.append(
            "Waymo's server needs the e-mail address of your Waymo account in the file's `account_name`. "
            "Give it as SubmissionInfo(account=...)."
        )
    if not info.method:
        warnings.append(
            "Waymo's server needs a name in the file's `unique_method_name`. "
            "Give it as SubmissionInfo(method=...)."
        )
    if submission.is_file():
        with submission.open("rb") as file:
            kind = file_type(file.read(HEAD_BYTES))
        if kind == "zip":
            warnings.append("Waymo's instructions ask for a tar.gz of the shards, not for a zip.")
        elif kind is None and submission.stat().st_size >= _PROTOBUF_BYTES:
            warnings.append("Waymo's code cannot parse a shard of 2 GiB or more. Write one for each context.")
    return warnings
