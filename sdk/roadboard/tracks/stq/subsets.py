"""The index of some of the ground truth's sequences."""

from collections.abc import Mapping, Sequence
from typing import Any

from roadboard.errors import InvalidLabels


def subset_index(index: Mapping[str, Any], numbers: Sequence[int]) -> dict[str, Any]:
    of_frames = [index["sequence_of_frame"][number] for number in numbers]
    kept = {old: new for new, old in enumerate(dict.fromkeys(of_frames))}
    part = {name: [index[name][old] for old in kept] for name in ("sequences", "tracks") if name in index}
    if any(index["tracks"]) and not any(part["tracks"]):
        raise InvalidLabels("These sequences have no tracked object, so every submission would score 0.")
    return part | {"sequence_of_frame": [kept[old] for old in of_frames]}
