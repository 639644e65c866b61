"""Keeps a device fed, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import TypeVar

import joblib
import torch

from roadboard.limits import GIB

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUE_BYTES = 2 * GIB
_LONGEST_BURST = 32
"""Frames that a model takes or gives at once, as DVIS does with its window."""


@cache
def usable_cores() -> int:
    """Within this process's affinity and its container's quota. torchrun's processes share them."""
    return max(1, joblib.cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def queue_length(item_bytes: int, burst: int = 0) -> int:
    """Enough to keep every core busy and to cover a burst, as far as the memory for a queue goes."""
    return max(2, min(max(burst or _LONGEST_BURST, 2 * usable_cores()), _QUEUE_BYTES // item_bytes))


def thread_pool(threads: int) -> ThreadPoolExecutor:
    """In its threads PyTorch uses one core each, or every one of them would start a thread for every core."""
    torch.get_num_threads()  # This fixes the calling thread's own number.
    return ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))


def prefetch_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int | None = None
) -> Generator[Result, None, None]:
    """`map` in threads. Unlike `Executor.map`, it takes only `ahead` items before their results are used."""
    waiting: deque[Future[Result]] = deque()
    ahead = ahead or 2 * threads
    pool = thread_pool(min(threads, ahead))
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def work_behind(
    work: Callable[[Item], Result], items: Iterable[Item], take: Callable[[Result], None], behind: int
) -> None:
    """The calling thread only draws the items. Threads work on them, and one takes the results in order.

    If drawing fails or is interrupted, the items that were drawn are still finished.
    """

    def in_turn(earlier: Future[None] | None, result: Future[Result]) -> None:
        if earlier:
            earlier.result()  # Nothing is taken after a failure.
        take(result.result())

    waiting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as taker, thread_pool(min(usable_cores(), behind)) as pool:
        for item in items:
            waiting.append(taker.submit(in_turn, waiting[-1] if waiting else None, pool.submit(work, item)))
            while waiting and (len(waiting) > behind or waiting[0].done()):
                waiting.popleft().result()
        if waiting:
            waiting[-1].result()


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
