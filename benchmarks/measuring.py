"""Timing and memory tools that the benchmarks share. They need Linux."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median

# The kernel's own high-water mark. `ru_maxrss` would start from this process's size at the fork.
_RUN_AND_REPORT = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
from roadboard_cli.main import main
main()
"""


def seconds_for(action: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def cpu_seconds(action: Callable[[], object]) -> float:
    """With system time."""
    start = time.process_time()
    action()
    return time.process_time() - start


def in_turns(actions: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each one's median CPU seconds, after a round that loads the kernels."""
    times = [{name: cpu_seconds(action) for name, action in actions.items()} for _ in range(1 + rounds)]
    return {name: median(each[name] for each in times[1:]) for name in actions}


def per_item(seconds: list[float], count: int) -> str:
    return f"{1000 * median(seconds) / count:7.2f} ms each"


def ratio_of(slow: list[float], fast: list[float]) -> str:
    """Round by round, so that a machine whose speed drifts affects both alike."""
    ratios = [a / b for a, b in zip(slow, fast, strict=True)]
    return f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Threads that start inside inherit the restriction."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def peak_megabytes(*arguments: object) -> float:
    """The peak resident memory of a whole `roadboard` command."""
    command = [sys.executable, "-c", _RUN_AND_REPORT, *map(str, arguments)]
    return peak_megabytes_of(subprocess.run(command, capture_output=True, text=True, check=True).stderr)


def peak_megabytes_of(status: str) -> float:
    """From the text of a process's /proc/PID/status."""
    return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) * 1024 / 1e6


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return f"{models[0]}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}"
