"""Takes arrays from a caller, who may hold them in PyTorch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import InvalidArrays

_FLOATS_IN_NUMPY = ("torch.float16", "torch.float32", "torch.float64")


def as_array(value: Any, name: str) -> NDArray[Any]:
    """A NumPy array of the same numbers, which may share the caller's memory.

    A tensor may be on any device and may have a gradient. bfloat16 and the 8-bit floats become float32,
    which holds them exactly. `name` is the argument's, for a message.
    """
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu().to_dense()
            if value.is_floating_point() and str(value.dtype) not in _FLOATS_IN_NUMPY:
                value = value.float()
            return np.asarray(value.numpy(force=True))
        if isinstance(value, list | tuple) and any(hasattr(each, "detach") for each in value):
            value = [as_array(each, name) for each in value]
        return np.asarray(value)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InvalidArrays(f"`{name}` cannot be read as an array of numbers: {error}") from error
