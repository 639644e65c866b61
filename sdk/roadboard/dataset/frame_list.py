"""A split's public facts: all that it takes to validate a submission."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.errors import InvalidLabels


@dataclass(frozen=True)
class FrameList:
    track: str
    frames: Sequence[Frame]
    other_splits: Mapping[str, Collection[FrameKey]] = field(default_factory=dict)
    """The frames of the challenge's other splits, which a submission may not hold."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The ground truth's, such as a fixed threshold or the classes."""

    @classmethod
    def from_json(cls, data: bytes, source: object) -> "FrameList":
        try:
            values = json.loads(data)
            others = {name: {(a, b) for a, b in keys} for name, keys in values["other_splits"].items()}
            frames = [Frame(*row) for row in values["frames"]]
            return cls(values["track"], frames, others, dict(values.get("settings", {})))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InvalidLabels(f"{source} is not a frame list as a split's page offers it.") from None

    def to_json(self) -> dict[str, Any]:
        others = {name: sorted(keys) for name, keys in self.other_splits.items()}
        return {
            "track": self.track,
            "frames": self.frames,
            "other_splits": others,
            "settings": dict(self.settings),
        }
