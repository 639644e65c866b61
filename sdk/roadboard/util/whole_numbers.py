"""Takes integers that a caller may have held as floats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import InvalidArrays

_EXACT_BITS = {"float64": 53, "float32": 24, "float16": 11, "bfloat16": 8, "float8_e4m3": 4, "float8_e5m2": 3}
"""By the start of a type's name. From 2 to this power on, a float stands for several whole numbers."""


def whole_numbers(values: NDArray[Any], given: Any, name: str, hint: str = "") -> NDArray[Any]:
    """`given` is what they came from, whose type may be coarser than theirs. `hint` is for fractions."""
    if values.dtype.kind != "f":
        return values
    if len(wrong := values[~np.isfinite(values) | (values != np.floor(values))]):
        raise InvalidArrays(f"`{name}` must hold integers, not {wrong[0]:g}. {hint}".rstrip())
    kind = min(_type_names(given) | {values.dtype.name}, key=_exact_bits)
    if (largest := float(np.abs(values).max(initial=0))) >= (limit := 1 << _exact_bits(kind)):
        raise InvalidArrays(
            f"`{name}` holds {largest:.0f} as {kind}, which rounds numbers from {limit:,} on. "
            "Keep them as integers from the start."
        )
    return values.astype(np.int64)


def _type_names(given: Any) -> set[str]:
    if isinstance(given, list | tuple):
        return set().union(*map(_type_names, given))
    return {str(getattr(given, "dtype", "")).removeprefix("torch.")}


def _exact_bits(type_name: str) -> int:
    return next((bits for start, bits in _EXACT_BITS.items() if type_name.startswith(start)), 64)
