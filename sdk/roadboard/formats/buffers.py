"""Memory for one frame at a time. Getting fresh pages from the system takes longer than filling them."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Allocate = Callable[[str, tuple[int, ...], DTypeLike], NDArray[Any]]
"""Gives an uninitialised array of a shape and a type, for the purpose that the string names."""


def fresh(purpose: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    return np.empty(shape, dtype)


class ReusedBuffers(threading.local):
    """An `Allocate` whose array is overwritten once the same thread asks again for the same purpose."""

    def __init__(self) -> None:
        self._buffers: dict[str, NDArray[np.uint8]] = {}

    def __call__(self, purpose: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if purpose not in self._buffers or len(self._buffers[purpose]) < size:
            self._buffers[purpose] = np.empty(size, np.uint8)
        return self._buffers[purpose][:size].view(dtype).reshape(shape)
