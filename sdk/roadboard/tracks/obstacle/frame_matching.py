"""Which frame a score map is for."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from roadboard.dataset.frames import FrameKey

MAP_SUFFIXES = {".npy", ".hdf5", ".h5", ".png"}


class FrameNames:
    """Finds the frame of a map whose folder is not its sequence, as in SegmentMeIfYouCan's flat output."""

    def __init__(self, own: Collection[FrameKey], other_splits: Mapping[str, Collection[FrameKey]]) -> None:
        others = [key for keys in other_splits.values() for key in keys]
        self._own, self._others = _by_name(own), _by_name(others)
        self._other_sequences = {sequence for sequence, _ in others}
        self._sequence_forms = {_form(sequence) for sequence, _ in own}

    def by_name_alone(self, key: FrameKey) -> FrameKey | None:
        folder, name = key
        # `sequence_021` is another sequence even if this split has only `sequence_001`.
        if folder in self._other_sequences or _form(folder) in self._sequence_forms:
            return None
        candidates = self._own.get(name) or self._others.get(name) or set()
        return next(iter(candidates)) if len(candidates) == 1 else None


def _by_name(keys: Iterable[FrameKey]) -> dict[str, set[FrameKey]]:
    grouped = defaultdict(set)
    for key in keys:
        grouped[key[1]].add(key)
    return grouped


def _form(sequence: str) -> str:
    return re.sub(r"[0-9]+", "0", sequence)
