"""A submission that is being written, with a journal from which a run that was cut off goes on."""

import fcntl
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

from roadboard.errors import RoadboardError
from roadboard.limits import MIB


def partial_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.partial")


class Unfinished:
    """The journal's first line says what the run is. Each further one is for a whole sequence.

    A line counts only if the file still has its checksum, so nothing need be synced to survive a power cut.
    """

    def __init__(self, path: Path, identity: str, header: bytes) -> None:
        """What a run of another `identity` left is thrown away."""
        self._path, self._journal = path, path.with_name(f"{path.name}.journal")
        self._file = path.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise RoadboardError(f"Another run is writing {path}.") from None
        self.frames = self.size = self._checksum = 0
        """`frames` counts only those of whole sequences."""
        first = f"{json.dumps([identity, zlib.crc32(header)])}\n".encode()
        lines = self._journal.read_bytes().splitlines(keepends=True) if self._journal.exists() else []
        self.was_of_another_run = len(lines) > 1 and lines[0] != first
        kept = [] if self.was_of_another_run else self._verified(lines[1:])
        if kept:
            os.truncate(self._journal, len(first) + sum(map(len, kept)))
        else:
            self._journal.write_bytes(first)
        self._file.truncate(self.size)
        if not kept:
            self.write(header)

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.size, self._checksum = self.size + len(data), zlib.crc32(data, self._checksum)

    def end_sequence(self, frames: int) -> None:
        """`frames` is how many the file now holds."""
        self._file.flush()
        with self._journal.open("a") as journal:
            print(frames, self.size, self._checksum, file=journal)
        self.frames = frames

    def rename(self, out: Path) -> None:
        """Under this name it has no journal, so it must be on the disk."""
        self._file.flush()
        os.fsync(self._file.fileno())
        self._path.replace(out)
        self._journal.unlink()

    def close(self) -> None:
        """Leaves nothing behind unless a sequence is whole."""
        with self._file:
            if not self.frames:
                self._path.unlink(missing_ok=True)
                self._journal.unlink(missing_ok=True)

    def _verified(self, lines: list[bytes]) -> list[bytes]:
        kept, checksum = [], 0
        self._file.seek(0)
        with suppress(ValueError):
            for line in lines:
                frames, size, wanted = map(int, line.split())
                while block := self._file.read(min(MIB, max(0, size - self._file.tell()))):
                    checksum = zlib.crc32(block, checksum)
                if (self._file.tell(), checksum) != (size, wanted) or not line.endswith(b"\n"):
                    break
                self.frames, self.size, self._checksum = frames, size, checksum
                kept.append(line)
        return kept
