"""Takes some of the sequences of prepared ground truth."""

from collections.abc import Collection

from roadboard.api.arguments import StrPath, open_truth
from roadboard.dataset.frames import FrameSelection
from roadboard.dataset.truth import Truth
from roadboard.dataset.units import selected_units, units_of
from roadboard.errors import InvalidLabels
from roadboard.tracks.registry import track_named


def subset(truth: Truth | StrPath, sequences: Collection[str]) -> Truth:
    """Returns ground truth of only some sequences, for `score`. Nothing is copied or written.

    Its hash, scores and intervals are those of an import of these sequences alone. The submission must
    still have every frame of `truth`, but the predictions of the other sequences are never decoded.

    Args:
        truth: Prepared ground truth, or its folder.
        sequences: Names from `truth.sequences`. A single still is named `folder,frame`.

    Raises:
        InvalidLabels: A name is unknown, or the track cannot score these sequences alone.

    Example:
        >>> at_night = subset("prepared", ["night_1", "night_2"])
        >>> print(roadboard.score(at_night, "predictions.zip").metrics)
    """
    truth = open_truth(truth)
    if not sequences:
        raise InvalidLabels("A subset needs at least one sequence.")
    lines: dict[tuple[str, ...], int] = {(name,): number for number, name in enumerate(sequences, start=1)}
    units = units_of(truth)
    numbers = sorted(n for unit in selected_units(truth, FrameSelection(lines)) for n in units[unit])
    return truth.with_only(numbers, track_named(truth.track).subset_index(truth, numbers))
