"""Takes fixed costs out of a process that runs one short command."""

import atexit
import gc
import os
import sys


def prepare_for_a_short_run() -> None:
    # `--jobs` has the cores. NumPy would start a thread for each, and those spin while they wait for work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _spare_imports_from_the_collector()


def _spare_imports_from_the_collector() -> None:
    """Their objects last. Searching them for garbage, as they are made and at the exit, would take a quarter
    of the run. What the work itself leaves is still collected."""
    modules = 0

    def freeze_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and modules != len(sys.modules):
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(5_000)
    gc.callbacks.append(freeze_after_imports)
    atexit.register(gc.freeze)
