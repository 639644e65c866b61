"""The sizes below which the component metrics drop a component."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class MinSizes(NamedTuple):
    predicted: int = 50
    true: int = 10


def min_sizes_of(settings: Mapping[str, Any]) -> MinSizes:
    return MinSizes(*settings.get("min_sizes", ()))
