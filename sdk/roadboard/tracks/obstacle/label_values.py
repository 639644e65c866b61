"""Which of a label's values are road, obstacle and void, and the text of `--values` that says so."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from numbers import Integral
from typing import Any, NamedTuple

from roadboard.errors import InvalidLabels
from roadboard.util.problems import printable

VALUE_COUNT = 1 << 16
_EXAMPLE = "road=0,obstacle=2,void=255"
_PART = re.compile(r"(?:(?P<meaning>\w+)=)?(?:(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?)?")
_MOST_LISTED = 30


class LabelValues(NamedTuple):
    road: Collection[int]
    obstacle: Collection[int]
    void: Collection[int]
    """A value that is also road or obstacle is not void."""

    def changed(self, given: object) -> "LabelValues":
        """By the text of `--values`, or a mapping. A value that is given loses its usual meaning."""
        chosen = _checked(parse_values(given) if isinstance(given, str) else given)
        taken = set[int]().union(*chosen.values())
        values = {name: chosen.get(name, set(usual) - taken) for name, usual in self._asdict().items()}
        for name in ("road", "obstacle"):
            if not values[name]:
                raise InvalidLabels(
                    f"--values leaves no value for {name}, which is otherwise {min(getattr(self, name))}. "
                    f"Give {name} its value too, as in {_EXAMPLE}."
                )
        return LabelValues(**values)

    def meaning(self, value: int) -> str:
        return next((name for name, values in self._asdict().items() if value in values), "no meaning")

    def described(self, found: Iterable[int]) -> str:
        """Such as `0 (road), 2 to 9 (obstacle)`."""
        parts = []
        # Neighbouring values have the same distance from their place in the order.
        for (_, meaning), group in groupby(
            enumerate(sorted(found)), lambda each: (each[1] - each[0], self.meaning(each[1]))
        ):
            first, *rest = (value for _, value in group)
            parts.append(f"{first} to {rest[-1]} ({meaning})" if rest else f"{first} ({meaning})")
        return ", ".join(parts[:_MOST_LISTED] + ["and more"] * (len(parts) > _MOST_LISTED))


def parse_values(text: str) -> dict[str, list[int]]:
    """A meaning may have several values, as in `obstacle=2-9,12`, or none, as in `void=`."""
    values: dict[str, list[int]] = {}
    meaning = None
    for part in re.split(r"[,;\s]+", re.sub(r"\s*([=-])\s*", r"\1", text.strip().lower())):
        match = _PART.fullmatch(part)
        if not (part and match and (meaning := match["meaning"] or meaning)):
            raise InvalidLabels(
                f'--values cannot be "{printable(text)}". Write {_EXAMPLE}, or a part of it, without spaces.'
            )
        listed = values.setdefault(meaning, [])
        if match["first"]:
            first, last = sorted((int(match["first"]), int(match["last"] or match["first"])))
            listed += [*range(first, min(last, VALUE_COUNT)), last]
    return values


def _checked(given: Any) -> dict[str, set[int]]:
    if not isinstance(given, Mapping):
        raise InvalidLabels(f'The values must be text such as "{_EXAMPLE}", or a mapping.')
    chosen: dict[str, set[int]] = {}
    for name, listed in given.items():
        if name not in LabelValues._fields:
            raise InvalidLabels(f'--values takes road, obstacle and void, and not "{printable(str(name))}".')
        values = list(listed) if isinstance(listed, Iterable) else [listed]
        if not all(isinstance(value, Integral) and int(value) in range(VALUE_COUNT) for value in values):
            raise InvalidLabels(f"The values of {name} must be whole numbers from 0 to {VALUE_COUNT - 1:,}.")
        for other, others in chosen.items():
            if shared := others.intersection(values):
                raise InvalidLabels(f"--values makes {min(shared)} both {other} and {name}. Choose one.")
        chosen[name] = set(map(int, values))
    return chosen
