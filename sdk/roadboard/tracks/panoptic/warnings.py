"""Points out what a submission is allowed to hold, but seldom means."""

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.tracks.panoptic.segments import MappedSegments
from roadboard.tracks.panoptic.wide_ids import clash_in_waymos_code
from roadboard.tracks.stq.segments import NO_TRACK
from roadboard.tracks.stq.warnings import THINGS_WITHOUT_ID, look_for_constant_map
from roadboard.util.problems import Problems


class SubmissionWarnings:
    """For any thread."""

    def __init__(self) -> None:
        self._found = Problems()

    def look_at_image(self, frame: Frame, segments: MappedSegments) -> None:
        look_for_constant_map(self._found, frame, segments)
        unmapped = segments.tracks[segments.mappings < 0].tolist()
        local_ids = {track & 0xFFFFFFFF for track in unmapped if track != NO_TRACK}
        if 0 in local_ids:
            self._found.add(THINGS_WITHOUT_ID, str(frame))
        if any(local_ids) and len(unmapped) < len(segments.tracks):
            kind = "Images with things that their id mapping lacks, whose local ids count as global"
            self._found.add(kind, str(frame))

    def look_at_context(self, context: str, tracks: NDArray[np.int64]) -> None:
        if clash_in_waymos_code(tracks):
            kind = "Contexts with ids that stay apart here, but not in Waymo's own code, which keeps 16 bits"
            self._found.add(kind, context)

    def lines(self) -> tuple[str, ...]:
        return tuple(self._found.lines())
