"""Picks the frames that show best where a prediction goes wrong. It changes no score."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from roadboard.tracks.diagnostics import STRIPS, WORST_FRAMES, pick_varied, strip_around
from roadboard.tracks.obstacle.component_metrics import Components
from roadboard.tracks.result import ratio

_LEAST_FLICKER = 0.05


class FrameFaults(NamedTuple):
    missed: float
    """The sum of 1 - sIoU over its obstacles."""
    false: float
    """The sum of 1 - PPV over its predicted components."""
    recall: float | None
    """The mean over its obstacles, so that a small one counts beside a large one."""

    @classmethod
    def of(cls, frame: Components) -> "FrameFaults":
        missed, false = len(frame.siou) - frame.siou.sum(), len(frame.ppv) - frame.ppv.sum()
        return cls(float(missed), float(false), ratio((frame.found / frame.sizes).sum(), len(frame.sizes)))


def diagnose(faults: Mapping[int, FrameFaults], sequences: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    sequence_of = {number: name for name, numbers in sequences.items() for number in numbers}
    failing = sorted((-fault.missed - fault.false, number) for number, fault in faults.items())
    worst = pick_varied([number for error, number in failing if error], sequence_of.__getitem__, WORST_FRAMES)
    dips = []
    for numbers in sequences.values():
        recalls = [faults[number].recall for number in numbers]
        depths = [
            (now - min(before, max(filter(None, recalls[place + 1 : place + 3]), default=0)), numbers[place])
            for place, (before, now) in enumerate(zip([None, *recalls], recalls, strict=False))
            if before is not None and now is not None
        ]
        if depths and -min(depths)[0] >= _LEAST_FLICKER:
            dips.append(min(depths))
    return {
        "worst_frames": [{"frame": n, "missed": faults[n].missed, "false": faults[n].false} for n in worst],
        "flickers": [_strip(sequences[sequence_of[number]], number) for _, number in sorted(dips)[:STRIPS]],
    }


def _strip(timeline: Sequence[int], dip: int) -> list[int]:
    """From the frame before the dip."""
    return strip_around(timeline, dip + 1)
