"""The units into which ground truth can be divided: whole sequences, or single images if they are stills."""

from collections import defaultdict

from roadboard.dataset.frames import FrameSelection
from roadboard.dataset.truth import Truth, are_stills
from roadboard.errors import InvalidLabels
from roadboard.util.problems import Problems


def units_of(truth: Truth) -> dict[str, list[int]]:
    """Each unit's frame numbers, by its line in a `--frames` file. Waymo's unit is a whole context."""
    units, is_single = defaultdict(list), are_stills(truth.settings)
    for number, frame in enumerate(truth.frames):
        units[str(frame) if is_single else frame.sequence].append(number)
    return dict(units)


def selected_units(truth: Truth, selection: FrameSelection) -> set[str]:
    """Raises InvalidLabels for lines that name no whole unit. A folder of stills stands for all of them."""
    meanings = defaultdict(set)
    for unit, numbers in units_of(truth).items():
        meanings[unit].add(unit)
        meanings[truth.frames[numbers[0]].sequence].add(unit)
    if are_stills(truth.settings) and len(truth.sequences) == 1:  # Then a frame's name is enough.
        meanings.update({frame.name: {str(frame)} for frame in truth.frames})
    problems, lines = Problems(), selection.lines
    for line, number in lines.items():
        if line in meanings:
            continue
        if not are_stills(truth.settings) and line.partition(",")[0] in meanings:
            kind = "Lines that name a single frame, where only whole sequences will do"
        elif line.rpartition("/")[0] in meanings:
            kind = "Lines that name a clip. Name its whole context, since its clips are alike"
        else:
            kind = "Lines that name nothing in the ground truth"
        problems.add(kind, line, f"line {number}")
    if problems:
        raise InvalidLabels("\n- ".join(["The list of sequences does not fit:", *problems.lines()]))
    return {unit for line in lines for unit in meanings[line]}
