"""Points out what a submission is allowed to hold, but seldom means."""

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.tracks.panoptic.classes import NO_TRACK
from roadboard.tracks.panoptic.segments import Segments
from roadboard.tracks.panoptic.wide_ids import clash_in_waymos_code
from roadboard.util.problems import Problems


class SubmissionWarnings:
    """For any thread."""

    def __init__(self) -> None:
        self._found = Problems()

    def look_at_image(self, frame: Frame, segments: Segments) -> None:
        if len(segments.classes) == 1:
            self._found.add("Constant maps, with one value in every pixel", str(frame))
        unmapped = segments.tracks[segments.mappings < 0].tolist()
        local_ids = {track & 0xFFFFFFFF for track in unmapped if track != NO_TRACK}
        if 0 in local_ids:
            kind = "Images with things without an id, which count as one object per class"
            self._found.add(kind, str(frame))
        if any(local_ids) and len(unmapped) < len(segments.tracks):
            kind = "Images with things that their id mapping lacks, whose local ids count as global"
            self._found.add(kind, str(frame))

    def look_at_context(self, context: str, tracks: NDArray[np.int64]) -> None:
        if clash_in_waymos_code(tracks):
            kind = "Contexts with ids that stay apart here, but not in Waymo's own code, which keeps 16 bits"
            self._found.add(kind, context)

    def lines(self) -> tuple[str, ...]:
        return tuple(self._found.lines())
