"""Where the masks begin, exactly, in each type of score."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from roadboard.tracks.obstacle.score_maps import FLOAT32


class Threshold(NamedTuple):
    score: Any
    """A Python number if it is fixed, and otherwise one of `score_type`."""
    is_fixed: bool
    """A fixed one flags what is above it, and the best one also what is equal."""
    score_type: np.dtype[Any]
    """That of the whole submission."""

    def lowest_flagged(self, score_type: np.dtype[Any]) -> np.floating[Any]:
        """In a map of that type. It may be infinite."""
        exact = np.longdouble(self.score)
        with np.errstate(over="ignore", under="ignore"):
            nearest: np.floating[Any] = score_type.type(exact)
            # In float32, 0.3 is a little more than 0.3. Nobody means it to be above a threshold of 0.3.
            is_meant = self.score_type == FLOAT32 or float(str(nearest)) == self.score
            if self.is_fixed and score_type == FLOAT32 and is_meant:
                exact = np.longdouble(nearest)
            is_flagged = nearest > exact if self.is_fixed else nearest >= exact
            return nearest if is_flagged else np.nextafter(nearest, score_type.type(np.inf))

    def to_details(self) -> dict[str, Any]:
        """JSON's numbers end at float64, so a wider submission's threshold is also given as text."""
        number = self.score if self.is_fixed else json_number(self.score)
        if self.score_type == FLOAT32:
            return {"threshold": number}
        text = str(number if isinstance(number, int) else self.score)
        return {"threshold": number, "exact_threshold": text, "score_type": self.score_type.name}

    @classmethod
    def from_details(cls, details: Mapping[str, Any], fixed: float | None) -> "Threshold":
        score_type = np.dtype(details.get("score_type", FLOAT32))
        if fixed is not None:
            return cls(fixed, True, score_type)
        return cls(score_type.type(details.get("exact_threshold", details["threshold"])), False, score_type)


def json_number(score: Any) -> float:
    """A 64-bit integer that no float holds stays an integer. Anything else becomes the nearest float."""
    largest = sys.float_info.max
    nearest = min(max(float(score), -largest), largest)
    if 2**53 <= abs(nearest) <= 2**64 and score % 1 == 0 and int(score) != nearest:
        return int(score)
    return nearest


def number_text(number: Any) -> str:
    """The fewest digits that tell it from its neighbours, in float32 if that holds it."""
    if isinstance(whole := json_number(number), int):
        return str(whole)
    with np.errstate(over="ignore", under="ignore"):
        narrow = np.float32(number)
    return str(narrow if float(narrow) == number else number).removesuffix(".0")


def threshold_text(details: Mapping[str, Any]) -> str:
    return str(details.get("exact_threshold") or number_text(details["threshold"]))
