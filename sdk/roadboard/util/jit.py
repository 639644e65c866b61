"""How the hot loops are compiled."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts inside kernels, which are plain integers to the type checker. Numba tests a signed index for a
# negative value at each access, so hot loops index with unsigned ones.
i16 = cast(Callable[[Any], int], np.int16)
i64 = cast(Callable[[Any], int], np.int64)
u64 = cast(Callable[[Any], int], np.uint64)


def kernel(function: Function) -> Function:
    """Compiled on first use, cached on disk, and run without the GIL.

    Numba renews the cache only when the kernel's own file changes. So a kernel calls no kernel of another
    file, and takes from one only constants that a stored format fixes.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # A read-only container may have no folder to cache in.
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A helper that is copied into its kernel, where constant arguments fold away."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the first run's pause, once, to someone who is watching. A cached kernel raises no event."""

    _has_spoken = False

    def on_start(self, compiling: Any) -> None:
        is_ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("roadboard.")
        # Not `sys.stderr`, for which a progress bar stands in.
        if is_ours and not self._has_spoken and os.isatty(2):
            self._has_spoken = True
            print("Compiling Roadboard for this machine, which a first run needs.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
