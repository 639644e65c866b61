"""Saves a download whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

from roadboard.errors import RoadboardError
from roadboard.util.paths import scratch_for


def save_download(blocks: Iterable[bytes], out: Path, name: str) -> Path:
    """Writes the new file `out` or, where that is a folder, `name` in it."""
    target = out / name if out.is_dir() else out
    if target.exists():
        raise RoadboardError(f"{target} exists already. Remove it, or give another name.")
    with scratch_for(target) as scratch:
        with Path(scratch, "file").open("wb") as file:
            file.writelines(blocks)
        Path(scratch, "file").replace(target)
    return target
