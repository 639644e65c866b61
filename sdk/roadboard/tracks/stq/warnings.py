"""What a prediction in any format is allowed to hold, but seldom means."""

from roadboard.dataset.frames import Frame
from roadboard.tracks.stq.segments import Segments
from roadboard.util.problems import Problems

THINGS_WITHOUT_ID = "Images with things without an id, which count as one object per class"


def look_for_constant_map(warnings: Problems, frame: Frame, segments: Segments) -> None:
    if len(segments.classes) == 1:
        warnings.add("Constant maps, with one value in every pixel", str(frame))
