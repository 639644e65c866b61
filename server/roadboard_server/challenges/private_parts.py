"""Divides a split's ground truth into a public and a private part. A unit is a sequence, or a still."""

import hmac
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from roadboard.api.subsetting import subset
from roadboard.dataset.frames import FrameSelection
from roadboard.dataset.truth import Truth, unit_of
from roadboard.dataset.units import selected_units, units_of
from roadboard.errors import InvalidLabels
from roadboard.util.problems import printable
from roadboard_server.challenges.config import PrivatePart

Sides = dict[str, bool]
"""Whether each unit is private."""

_MOST_DRAWS = 20


def part_of(truth: Truth, part: PrivatePart, *, private: bool) -> list[str]:
    """The names of the units on one side."""
    return [unit for unit in units_of(truth) if part.is_private[unit] == private]


def divide(truth: Truth, part: PrivatePart, known: Mapping[str, bool]) -> Sides:
    """As the part asks, but for the `known` units. Raises InvalidLabels unless both sides can be scored."""
    units = units_of(truth)
    kept = {unit: known[unit] for unit in units if unit in known}
    if part.share is None:
        private = set() if kept else listed_units(truth, part.listed or ())
        candidates = [{unit: unit in private for unit in units} | kept]
    else:
        candidates = list(_draws(units, kept, part.share, part.secret))
    for sides in candidates:
        if not (fault := _fault(truth, sides)):
            return sides
    raise InvalidLabels(fault)


def listed_units(truth: Truth, lines: Collection[str]) -> set[str]:
    return selected_units(truth, FrameSelection.parse("\n".join(lines), "The list"))


def inherited_sides(old: Truth, new: Truth, sides: Mapping[str, bool], *, may_guess: bool) -> Sides:
    """Of the units of corrected ground truth that were there before, under any name.

    One that was renamed and relabelled at once looks new. With `may_guess`, it takes the side that lost one.
    """
    old_units, new_units = units_of(old), units_of(new)
    gone = old_units.keys() - new_units.keys()
    owners: defaultdict[object, set[str]] = defaultdict(set)
    for unit, numbers in old_units.items():
        for mark in _marks(old, numbers):
            owners[mark].add(unit)
    # Labels that several units have, such as those of an empty road, tell nothing.
    sources = {
        unit: gone
        & {each for mark in _marks(new, numbers) if len(owners[mark]) == 1 for each in owners[mark]}
        for unit, numbers in new_units.items()
    }
    lost = gone.difference(*sources.values()) if may_guess else set()
    found = {unit: sides[unit] for unit in new_units if unit in sides}
    for unit, own in sources.items():
        if unit in found:
            continue
        if len(possible := {sides[source] for source in own or lost}) > 1:
            raise InvalidLabels(
                f'The new "{printable(unit)}" may be a public or a private one under another name. '
                "Rename in one step, and correct, add or drop labels in another."
            )
        if possible:
            found[unit] = possible.pop()
    return found


def _marks(truth: Truth, numbers: list[int]) -> list[object]:
    return [mark for n in numbers for mark in (truth.frames[n].key, truth.records[n].digest)]


def _draws(units: Collection[str], kept: Sides, share: float, secret: str) -> Iterator[Sides]:
    """More than one, since a part may happen to have nothing to score."""
    wanted = min(max(round(share * len(units)), 1), len(units) - 1) - sum(kept.values())
    free = [unit for unit in units if unit not in kept]
    for draw in range(_MOST_DRAWS):
        key = f"{secret} {draw}".encode()
        order = sorted((hmac.digest(key, unit.encode(), "sha256"), unit) for unit in free)
        yield {unit: place < wanted for place, (_, unit) in enumerate(order)} | kept


def _fault(truth: Truth, sides: Sides) -> str:
    for name, side in (("private", True), ("public", False)):
        if not (own := [unit for unit in sides if sides[unit] == side]):
            return f"The {name} part would be empty. Each part needs at least one {unit_of(truth.settings)}."
        try:
            subset(truth, own)
        except InvalidLabels as error:
            return f"The {name} part will not do. {error}"
    return ""
