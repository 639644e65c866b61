import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from roadboard.formats.npy import decode_npy
from tests.support.plugins import npy


def test_headers_can_be_parsed_by_several_threads():
    """Python 3.11's `ast` fails if a collection hands over to a thread at another depth of calls."""
    data, thresholds = npy(np.ones((2, 2))), gc.get_threshold()

    def total(depth):
        return total(depth - 1) if depth else decode_npy(data).sum()

    gc.set_threshold(5, 10**6)
    gc.callbacks.append(lambda *_: time.sleep(0))
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(total, list(range(7)) * 30)) == {4}
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)
