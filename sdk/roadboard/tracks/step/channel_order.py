"""Notices a set of images whose red and blue are swapped, though all their reds are valid classes."""

from roadboard.tracks.step.segments import SWAPPED, StepSegments
from roadboard.util.problems import Problems


class ChannelOrder:
    """Ids on stuff are allowed, so one image proves nothing. For any thread."""

    def __init__(self) -> None:
        self._suspects = Problems()
        self._all_fit = True

    def look_at(self, where: str, segments: StepSegments) -> None:
        if not segments.fits_swapped:
            self._all_fit = False
        elif segments.seems_swapped:
            self._suspects.add(SWAPPED, where)

    def faults(self) -> Problems:
        return self._suspects if self._all_fit else Problems()
