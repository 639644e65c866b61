"""Checks what an organizer chose at import, and fills in the format's own choices."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from roadboard import limits
from roadboard.dataset.truth import are_stills
from roadboard.errors import InvalidLabels
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.obstacle.layouts import LAYOUTS, Layout
from roadboard.tracks.obstacle.min_sizes import MinSizes
from roadboard.tracks.obstacle.thresholds import json_number

DEFAULT_WINDOW = 7
LONGEST_WINDOW = 10_000


def chosen_layout(request: ImportRequest) -> Layout:
    layout, given = LAYOUTS[request.format], request.settings
    if "values" in given:
        if not layout.is_generic:
            raise InvalidLabels(
                f'The format "{request.format}" has fixed values. --values goes with the format "masks".'
            )
        layout = replace(layout, values=layout.values.changed(given["values"]))
    if "min_sizes" in given:
        layout = replace(layout, min_sizes=checked_min_sizes(given["min_sizes"]))
    if layout.stills and not given.get("stills", True):
        raise InvalidLabels(f'The images of "{request.format}" are unrelated stills. Leave out --video.')
    return replace(layout, stills=layout.stills or are_stills(given))


def stored_settings(given: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
    """They are part of the hash. The values are not among them, since the records do not depend on them."""
    threshold, window = given.get("threshold"), given.get("window", DEFAULT_WINDOW)
    if threshold is not None and not abs(threshold) <= sys.float_info.max:
        raise InvalidLabels("The threshold must be a finite number.")
    settings: dict[str, Any] = {"threshold": None if threshold is None else json_number(threshold)}
    if layout.min_sizes != MinSizes():
        settings["min_sizes"] = list(layout.min_sizes)
    if layout.stills:
        if "window" in given:
            raise InvalidLabels("Stills have no video metrics, and so no window.")
        return settings | {"stills": True}
    if window not in range(1, LONGEST_WINDOW + 1):
        raise InvalidLabels(f"The window must be a whole number from 1 to {LONGEST_WINDOW:,}.")
    return settings | {"window": int(window)}


def checked_min_sizes(given: Any) -> MinSizes:
    sizes = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else []
    if len(sizes) != 2 or not all(
        isinstance(size, int | float | np.integer) and 0 <= size <= limits.IMAGE_PIXELS and size == int(size)
        for size in sizes
    ):
        raise InvalidLabels(
            f"The minimum sizes must be two whole numbers of pixels from 0 to {limits.IMAGE_PIXELS:,}: "
            "that of a predicted component, and that of a true one."
        )
    return MinSizes(*map(int, sizes))
