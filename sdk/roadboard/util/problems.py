"""Gathers the faults of one input into one report."""

import bisect
import threading
from collections import Counter, defaultdict

from roadboard.errors import InvalidLabels

EXAMPLES_PER_KIND = 3
_LONGEST_TEXT = 240
_LONGEST_EXAMPLE = 480
"""It may show several paths."""


def printable(text: str, longest: int = _LONGEST_TEXT) -> str:
    """Text from a stranger's file, made safe to print and to store."""
    shown = "".join(character if character.isprintable() else "?" for character in text[:longest])
    return shown + "…" if len(text) > longest else shown


class Problems:
    """Keeps each kind's count and its first examples by name, so order and threads change nothing."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add(self, kind: str, where: str, detail: str = "") -> None:
        with self._lock:
            self._counts[kind] += 1
            examples = self._examples[kind]
            bisect.insort(examples, f"{where} ({detail})" if detail else where)
            del examples[EXAMPLES_PER_KIND:]

    def update(self, other: "Problems") -> None:
        with self._lock:
            self._counts.update(other._counts)
            for kind, examples in other._examples.items():
                self._examples[kind] = sorted(self._examples[kind] + examples)[:EXAMPLES_PER_KIND]

    def lines(self) -> list[str]:
        return [self._line(kind) for kind in sorted(self._counts)]

    def refuse_labels(self) -> None:
        """Raises InvalidLabels with the report, if there is anything to report."""
        if self:
            raise InvalidLabels("\n- ".join(["The labels cannot be imported:", *self.lines()]))

    def _line(self, kind: str) -> str:
        count, examples = self._counts[kind], self._examples[kind]
        more = f"; and {count - len(examples):,} more" if count > len(examples) else ""
        shown = (printable(example, _LONGEST_EXAMPLE) for example in examples)
        return f"{kind} ({count:,}): {'; '.join(shown)}{more}"
