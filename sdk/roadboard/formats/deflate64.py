"""Unpacks Deflate64, with which Windows compresses a zip's files once they pass 2 GB. zipfile cannot."""

import io
import zipfile
from typing import IO, Any, cast

from roadboard import limits
from roadboard.formats.work_budget import WorkBudget
from roadboard.formats.zip_entries import EntryCheck, open_compressed

METHOD = 9
_PIECE_BYTES = limits.KIB
"""inflate64 cannot resume where a limit on its output stopped it. This much unpacks to at most 30 MB."""


class Deflate64Zip:
    def __init__(self, archive: zipfile.ZipFile, budget: WorkBudget) -> None:
        self._archive, self._budget = archive, budget
        # inflate64 never lets go of an object that it was given, so it is always given this one.
        self._piece = bytearray(_PIECE_BYTES)

    def open(self, entry: zipfile.ZipInfo) -> IO[bytes]:
        """One file at a time. Reading raises what zipfile's own streams do."""
        return cast(
            IO[bytes], _Inflated(open_compressed(self._archive, entry), entry, self._piece, self._budget)
        )


class _Inflated(io.RawIOBase):
    def __init__(
        self, packed: IO[bytes], entry: zipfile.ZipInfo, piece: bytearray, budget: WorkBudget
    ) -> None:
        import inflate64  # Few runs need it.

        self._packed, self._check, self._piece, self._budget = packed, EntryCheck(entry), piece, budget
        self._inflater = inflate64.Inflater()
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and (self._unread or not self._inflater.eof):
            if not self._unread:
                self._inflate_piece()
            size = min(len(buffer) - filled, len(self._unread))
            buffer[filled : filled + size] = self._unread[:size]
            self._unread, filled = self._unread[size:], filled + size
        return filled

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._packed.close()
        if kind is None:
            self._budget.unpack(len(self._unread))  # What was read has been paid for.

    def _inflate_piece(self) -> None:
        if not (data := self._packed.read(_PIECE_BYTES)):
            raise EOFError
        self._piece[:] = data.ljust(_PIECE_BYTES, b"\0")
        self._unread = memoryview(self._inflater.inflate(self._piece))
        self._check.add(self._unread, self._inflater.eof)
