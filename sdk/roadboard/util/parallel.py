"""Spreads a stream of work over threads. The heavy steps release the GIL."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Progress = Callable[[float], None]
"""Told the fraction done, from 0 to 1, by one thread at a time."""

_MOST_DEFAULT_THREADS = 4


def no_progress(fraction: float) -> None:
    pass


def stage(progress: Progress, start: float, end: float) -> Progress:
    """For one part of a longer task."""
    return lambda fraction: progress(start + fraction * (end - start))


def reporting(items: Collection[Item], progress: Progress) -> Iterator[Item]:
    for number, item in enumerate(items):
        progress(number / len(items))
        yield item
    progress(1)


def default_jobs() -> int:
    """Capped, since each thread holds its own image buffers."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_DEFAULT_THREADS)


def parallel_for_each(
    items: Iterator[Item], make_handler: Callable[[], Callable[[Item], object]], jobs: int
) -> None:
    """Each of `jobs` threads makes a handler, then takes items in turn.

    There is no reader thread and no queue: at most `jobs` items are in memory, and one job is one core.
    """
    lock = threading.Lock()
    stop = threading.Event()

    def work() -> None:
        try:
            handle = make_handler()
            while not stop.is_set():
                with lock:
                    item = next(items, None)
                if item is None:
                    return
                handle(item)
                del item  # Or it would stay in memory while the next one is read.
        finally:
            stop.set()

    with ThreadPoolExecutor(jobs) as pool:
        helpers = [pool.submit(work) for _ in range(jobs - 1)]
        work()
    for helper in helpers:
        helper.result()
