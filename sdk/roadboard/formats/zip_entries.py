"""Unpacks a zip's files with ISA-L, which is about twice as fast as the zlib that zipfile uses."""

import copy
import io
import zipfile
from typing import IO, Any, cast

from isal import isal_zlib

from roadboard import limits
from roadboard.formats.checksums import crc32

_PIECE_BYTES = 32 * limits.KIB
_UNPACKED_PIECE_BYTES = 256 * limits.KIB


def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    """For a stored or deflated file. Its checksum is tested by the read that finds its end."""
    return cast(IO[bytes], _Unpacked(open_compressed(archive, entry), entry))


def open_compressed(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    """The file's bytes as they lie in the zip."""
    as_stored: Any = copy.copy(entry)
    as_stored.compress_type, as_stored.file_size = zipfile.ZIP_STORED, entry.compress_size
    as_stored.CRC = None  # It is that of the unpacked bytes.
    return archive.open(as_stored)


class EntryCheck:
    """Compares what is unpacked with the size and the checksum in the zip's index."""

    def __init__(self, entry: zipfile.ZipInfo) -> None:
        self._entry = entry
        self._size = self._checksum = 0

    def add(self, data: bytes | memoryview, is_last: bool) -> None:
        self._size += len(data)
        self._checksum = crc32(data, self._checksum)
        is_right = (self._size, self._checksum) == (self._entry.file_size, self._entry.CRC)
        if self._size > self._entry.file_size or (is_last and not is_right):
            raise zipfile.BadZipFile(f"Bad size or CRC-32 for file {self._entry.filename!r}")


class _Unpacked(io.RawIOBase):
    """In pieces that stay in the processor's cache."""

    def __init__(self, compressed: IO[bytes], entry: zipfile.ZipInfo) -> None:
        self._compressed, self._check = compressed, EntryCheck(entry)
        self._inflater = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS)
        self._next_piece = self._copy if entry.compress_type == zipfile.ZIP_STORED else self._inflate
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)
        while room and not self._has_ended:
            data, self._has_ended = self._next_piece(min(len(room), _UNPACKED_PIECE_BYTES))
            self._check.add(data, self._has_ended)
            room[: len(data)] = data
            room = room[len(data) :]
        return len(buffer) - len(room)

    def _copy(self, most: int) -> tuple[bytes, bool]:
        data = self._compressed.read(most)
        return data, len(data) < most

    def _inflate(self, most: int) -> tuple[bytes, bool]:
        piece = self._inflater.unconsumed_tail or self._compressed.read(_PIECE_BYTES)
        data = self._inflater.decompress(piece, most)
        if not (piece or data or self._inflater.eof):
            raise EOFError
        return data, self._inflater.eof

    def close(self) -> None:
        self._compressed.close()
        super().close()
