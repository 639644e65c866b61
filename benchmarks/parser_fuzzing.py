"""Fuzzes our parsers with bounds checks on: `python -m benchmarks.parser_fuzzing [ROUNDS [SEED]]`.

With `stuffing [FRAMES HEIGHT WIDTH]`, it times the slowest file of each kind against an honest one.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import roadboard


def fuzz(scratch: Path, rounds: int = 20_000, seed: int = 1) -> None:
    # Before Numba loads. Its cache does not know whether a kernel was compiled with the checks.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(scratch))
    from tests.support.fuzzing import TARGETS

    for name, target in TARGETS.items():
        verdicts = target(scratch / name, seed, rounds)
        print(f"{name}: {sum(verdicts):,} of {len(verdicts):,} accepted, and the rest refused", flush=True)


def seconds_to_check(truth: "roadboard.Truth", file: Path, data: bytes) -> float:
    file.write_bytes(data)
    start = time.process_time()
    with suppress(roadboard.InvalidSubmission):
        roadboard.check(truth, file, jobs=1)
    return time.process_time() - start


def time_stuffing(scratch: Path, frames: int = 20, height: int = 640, width: int = 960) -> None:
    from tests.support.stuffing import STUFFINGS, Split

    split, file = Split(frames, height, width), scratch / "file"
    for track, kinds in STUFFINGS.items():
        truth, data = split.prepare(track, scratch / track), split.honest(track)
        honest = min(seconds_to_check(truth, file, data) for _ in range(3))
        print(f"{track}: an honest file takes {honest:.3f} s of CPU time")
        for kind, stuff in kinds.items():
            amounts = (4**power for power in range(8, 12))
            slowest = max(seconds_to_check(truth, file, stuff(split, amount)) for amount in amounts)
            print(f"  {kind:<28}{slowest:7.3f} s{slowest / honest:7.1f}x", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        if sys.argv[1:2] == ["stuffing"]:
            time_stuffing(Path(folder), *map(int, sys.argv[2:]))
        else:
            fuzz(Path(folder), *map(int, sys.argv[1:]))
