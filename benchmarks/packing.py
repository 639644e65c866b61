"""Writing score maps against `numpy.savez_compressed`, and scoring a packed file against a folder of .npy.

All times are CPU seconds for one frame on one thread, with system time.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import roadboard
from benchmarks.measuring import cpu_seconds, in_turns, machine
from benchmarks.obstacle_frames import prepare, save_maps, stills


def time_writing(data: Path | None = None) -> dict[str, float]:
    """Of float32 maps. `add` and `pack` against `savez_compressed`, and the bytes of a frame from each."""
    frames = stills(data)
    maps = [scores for scores, _ in frames]
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        save_maps(work / "maps", frames, np.float32)

        def add() -> None:
            with roadboard.ObstacleWriter(work / "added") as writer:
                for number, scores in enumerate(maps):
                    writer.add("clip", str(number), scores)

        def save_compressed() -> None:
            for number, scores in enumerate(maps):
                np.savez_compressed(work / f"{number}.npz", scores)

        totals = in_turns(
            {"add": add, "pack": lambda: roadboard.pack(work / "maps", work / "packed", jobs=1)}
        )
        totals["savez_compressed"] = cpu_seconds(save_compressed)
        totals["packed_bytes"] = (work / "packed").stat().st_size
        totals["savez_compressed_bytes"] = sum(path.stat().st_size for path in work.glob("*.npz"))
    return {name: total / len(maps) for name, total in totals.items()}


def time_scoring(data: Path | None = None, repeats: int = 4) -> dict[str, float]:
    """Of float16 maps, `packed` against `npy`."""
    frames = stills(data) * repeats
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        save_maps(work / "maps", frames, np.float16)
        truth = prepare(work, frames)
        roadboard.pack(work / "maps", work / "packed")
        totals = in_turns(
            {
                "packed": lambda: roadboard.score(truth, work / "packed", jobs=1),
                "npy": lambda: roadboard.score(truth, work / "maps", jobs=1),
            }
        )
    return {name: total / len(frames) for name, total in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="A folder with fishyscapes/scores and /labels.")
    data = parser.parse_args().data
    print(machine())
    writing, scoring = time_writing(data), time_scoring(data)
    baseline = writing["savez_compressed"]
    print(f"savez_compressed: {1000 * baseline:.0f} ms, {writing['savez_compressed_bytes'] / 1e6:.2f} MB")
    for name in ("add", "pack"):
        speed, size = baseline / writing[name], writing["packed_bytes"] / 1e6
        print(f"{name}: {1000 * writing[name]:.1f} ms, {speed:.1f}x as fast, {size:.2f} MB")
    packed, npy = scoring["packed"], scoring["npy"]
    print(f"Scoring float16: {1000 * packed:.2f} ms packed, {1000 * npy:.2f} ms as .npy, {packed / npy:.2f}x")


if __name__ == "__main__":
    main()
