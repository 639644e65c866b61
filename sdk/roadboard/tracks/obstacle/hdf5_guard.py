"""Hands an HDF5 file's bytes to the library, which would follow any loop or fan that they describe."""

import io
from typing import Any

from roadboard.errors import Problem, RoadboardError
from roadboard.formats.work_budget import Spend

DAMAGED = "Damaged HDF5 files"
OUTSIDE = "HDF5 files that point at data elsewhere, which is never followed"
STRUCTURE = "HDF5 structure"

_STEPS_PER_READ = 4
_BYTES_PER_STEP = 16
_DEEPEST_TREE = 16
_END_OF_LIST = 1


class Hdf5Source(io.RawIOBase):
    """The library reads each structure from its start, so it is vetted here just before it is used.

    An error cannot safely be raised through the library. It is kept, and later reads are blank.
    """

    def __init__(self, data: memoryview, spend: Spend) -> None:
        self._data, self._spend = data, spend
        self._position = 0
        self.free_bytes = 0
        """How much may be read without paying, since it is the map itself."""
        self._fault: RoadboardError | None = None
        sizes = bytes(data[13:15] if bytes(data[8:9]) in (b"\0", b"\1") else data[9:11])
        self._address_size, self._length_size = sizes.ljust(2, b"\0")

    def raise_fault(self) -> None:
        """Raises the kept error, if any, and lets go of it.

        Its traceback holds the library's handles, which hold this object where the collector cannot see.
        That cycle would never be freed, and would crash the interpreter at its exit.
        """
        fault, self._fault = self._fault, None
        if fault:
            raise fault

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._data))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        target, start = memoryview(buffer).cast("B"), self._position
        part = self._data[start : start + len(target)]
        try:
            if not self._fault:
                self._vet(start, part)
        except RoadboardError as fault:
            self._fault = fault
        size = 0 if self._fault else len(part)
        target[:size] = part[:size]
        target[size:] = bytes(len(target) - size)
        self._position += size
        return size

    def _vet(self, start: int, part: memoryview) -> None:
        free = min(len(part), self.free_bytes)
        self.free_bytes -= free
        self._spend(_STEPS_PER_READ + (len(part) - free) // _BYTES_PER_STEP, STRUCTURE)
        signature = bytes(part[:5])
        if signature == b"HEAP\0":
            self._vet_free_list(start)
        elif signature in (b"TREE\0", b"TREE\1") and self._number(start + 5, 1) > _DEEPEST_TREE:
            raise Problem(DAMAGED)  # Each chunk's lookup would go down all its levels.
        elif signature == b"GCOL\1":  # Only the sources of a virtual dataset lead to a global heap.
            raise Problem(OUTSIDE, "virtual or external storage")

    def _vet_free_list(self, heap: int) -> None:
        """The library allocates for each free block of a group's heap, until memory ends if they loop."""
        length = self._length_size
        block, seen = self._number(heap + 8 + length, length), set()
        blocks_start = self._number(heap + 8 + 2 * length, self._address_size)
        while block != _END_OF_LIST and blocks_start + block < len(self._data):
            if block in seen:
                raise Problem(DAMAGED)
            seen.add(block)
            self._spend(_STEPS_PER_READ, STRUCTURE)
            block = self._number(blocks_start + block, length)

    def _number(self, start: int, size: int) -> int:
        return int.from_bytes(self._data[start : start + size], "little")
