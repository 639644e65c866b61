"""An array that is read again from the user's own file, which is quicker than keeping a copy."""

import os
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import RoadboardError


class FileVersion(NamedTuple):
    path: Path
    stamp: tuple[int, ...]

    @classmethod
    def of(cls, path: Path, file: IO[bytes]) -> "FileVersion":
        status = os.fstat(file.fileno())
        return cls(path, (status.st_size, status.st_mtime_ns))


class FileArray(NamedTuple):
    """Its values lie in reading order."""

    version: FileVersion
    offset: int
    dtype: np.dtype[Any]

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Raises RoadboardError if the file is no longer the one that was first read."""
        values, path = np.empty(stop - start, self.dtype), self.version.path
        try:
            with path.open("rb") as file:
                file.seek(self.offset + start * self.dtype.itemsize)
                if file.readinto(
                    values.view(np.uint8).data
                ) == values.nbytes and self.version == FileVersion.of(path, file):
                    return values
        except FileNotFoundError:
            pass
        raise RoadboardError(f"{path} changed while it was being scored. Score again once it is written.")
