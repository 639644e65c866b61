"""How the hot loops are compiled."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import llvmlite.binding  # type: ignore[import-untyped]
import numba
import numpy as np
from numba.core import event, sigutils
from numba.core.caching import FunctionCache
from numba.core.runtime import _nrt_python
from numba.extending import overload
from numpy.typing import NDArray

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

    A kernel avoids NumPy's reductions, searches and `iinfo`. Loading it would import Numba's code for
    them, and with that SciPy's linear algebra, which takes as long as importing Numba.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # A read-only container may have no folder to cache in.
        compiled._cache = _LoadOnlyCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A helper that is copied into its kernel, where constant arguments fold away."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def item_bits(array: NDArray[Any]) -> int:
    """In a kernel this is a constant, which `itemsize` is not."""
    return 8 * array.itemsize


@overload(item_bits, inline="always")  # type: ignore[untyped-decorator]
def _compile_item_bits(array: Any) -> Any:
    bits = array.dtype.bitwidth

    def constant(array: Any) -> Any:
        return bits

    return constant


class _LoadOnlyCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first setting up the compiler, which takes longer than importing Numba.

    Cached code needs only the C functions of Numba's runtime, and on a miss the compiler sets itself up.
    Numba does not document these parts, so tests/sdk/test_start_up.py checks them.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(sig, target_context)
            # Two processes that save at once can give one file's number to code for different types.
            return found if found and found.signature.args == sigutils.normalize_signature(sig)[0] else None


for _name, _address in _nrt_python.c_helpers.items():
    llvmlite.binding.add_symbol(_name if _name.startswith("_") else f"NRT_{_name}", _address)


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
