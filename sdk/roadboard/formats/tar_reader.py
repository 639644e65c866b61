"""Walks a tar from front to back. Raises EOFError if it is cut off, and ValueError if it is damaged.

tarfile parses the plain headers only. Its work on extended ones is quadratic in several ways, and a
sparse file can make it seek backwards, which starts a gzip stream over.
"""

import io
import tarfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from roadboard import limits
from roadboard.errors import OverLimit
from roadboard.formats.work_budget import WorkBudget

_BLOCK = tarfile.BLOCKSIZE
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE)
_EXTENSIONS = (*_PAX_TYPES, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_STEPS_PER_EXTENSION = 24
_STEPS_PER_RECORD = 2
_CAUSE = "tar headers"
_GARBLED = "a tar header is garbled"

_Records = list[tuple[bytes, bytes]]


class TarEntry(NamedTuple):
    header: tarfile.TarInfo
    """With the name and the size that extended headers give it."""
    content: io.RawIOBase
    """Readable until the next entry is asked for."""


class TarReader:
    def __init__(self, file: io.BufferedReader, budget: WorkBudget) -> None:
        self._file, self._budget = file, budget
        self._position = self._header_start = 0

    def entries(self) -> Iterator[TarEntry]:
        while found := self._next_header():
            header, block, records = found
            values = dict(records)
            stored = int(values.get(b"size") or header.size)
            if stored < 0:
                raise ValueError("a tar header has a negative size")
            if not header.isreg() and header.type in tarfile.SUPPORTED_TYPES:
                stored = 0
            if name := values.get(b"GNU.sparse.name") or values.get(b"path"):
                header.name = name.decode(errors="surrogateescape")
            old_map = self._old_sparse_map(block) if header.type == tarfile.GNUTYPE_SPARSE else None
            end = self._position + stored
            header.size, extents = old_map or self._pax_sparse_map(records) or (stored, [0, stored])
            yield TarEntry(header, _Content(self, _spans(extents, header.size, end - self._position)))
            self._skip(end + -end % _BLOCK - self._position)

    def fill(self, buffer: memoryview, is_hole: bool) -> None:
        if is_hole:
            self._budget.unpack(len(buffer))
            buffer[:] = bytes(len(buffer))
        elif self._file.readinto(buffer) < len(buffer):
            raise EOFError
        else:
            self._position += len(buffer)

    def _next_header(self) -> tuple[tarfile.TarInfo, bytes, _Records] | None:
        self._header_start = self._position
        records: _Records = []
        while (block := self._header_bytes(_BLOCK)) != bytes(_BLOCK):
            try:
                header = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
            except tarfile.HeaderError:
                raise ValueError(_GARBLED) from None
            if header.type not in _EXTENSIONS:
                return header, block, records
            data = self._header_bytes(header.size + -header.size % _BLOCK)[: header.size]
            self._budget.finding.spend(_STEPS_PER_EXTENSION + len(data) // 64, _CAUSE)
            if header.type in _PAX_TYPES:
                records += self._pax_records(data)
            elif header.type == tarfile.XGLTYPE:
                self._pax_records(data)  # Not kept: all that it could do is give every file one name or size.
            elif header.type == tarfile.GNUTYPE_LONGNAME:
                records.append((b"path", data.partition(b"\0")[0]))
        if records:
            raise ValueError(_GARBLED)
        return None

    def _header_bytes(self, size: int) -> bytes:
        self._position += size
        if size < 0 or self._position - self._header_start > limits.TAR_HEADER_BYTES:
            limit = limits.readable_size(limits.TAR_HEADER_BYTES)
            raise OverLimit(f"One of its tar headers is over the limit of {limit}.")
        if len(data := self._file.read(size)) < size:
            raise EOFError
        return data

    def _pax_records(self, data: bytes) -> _Records:
        """Each is `LENGTH KEY=VALUE` and a line feed, where the length counts all of that."""
        records, start, data = [], 0, data.rstrip(b"\0")
        while start < len(data):
            digits = data[start : start + 20].partition(b" ")[0]
            end = start + int(digits) if digits.isdigit() else start
            key, equals, value = data[start + len(digits) + 1 : end].partition(b"=")
            if not equals or end > len(data):
                raise ValueError(_GARBLED)
            records.append((key, value[:-1]))
            start = end
        self._budget.finding.spend(_STEPS_PER_RECORD * len(records), _CAUSE)
        return records

    def _old_sparse_map(self, block: bytes) -> tuple[int, list[int]]:
        """The whole size, and the offset and length of each stored part, as `tar --sparse` writes them."""
        table, goes_on = block[386:482], block[482]
        while goes_on:
            more = self._header_bytes(_BLOCK)
            table, goes_on = table + more[:504], more[504]
        self._budget.finding.spend(len(table) // 12, _CAUSE)
        fields = (table[start : start + 12] for start in range(0, len(table), 12))
        return _octal(block[483:495]), [_octal(field) for field in fields if any(field)]

    def _pax_sparse_map(self, records: _Records) -> tuple[int, list[int]] | None:
        """The same, in the three versions of the pax format."""
        values = dict(records)
        if not (size := values.get(b"GNU.sparse.realsize") or values.get(b"GNU.sparse.size")):
            return None
        if values.get(b"GNU.sparse.major") == b"1":
            count, _, text = self._header_bytes(_BLOCK).partition(b"\n")
            wanted, lines = 2 * _decimal(count), text.count(b"\n")
            while lines < wanted:
                text += (more := self._header_bytes(_BLOCK))
                lines += more.count(b"\n")
                self._budget.finding.spend(_STEPS_PER_EXTENSION, _CAUSE)
            numbers = text.split(b"\n")[:wanted]
        elif listed := values.get(b"GNU.sparse.map"):
            numbers = listed.split(b",")
        else:
            numbers = [text for key, text in records if key in (b"GNU.sparse.offset", b"GNU.sparse.numbytes")]
        self._budget.finding.spend(len(numbers), _CAUSE)
        return _decimal(size), list(map(_decimal, numbers))

    def _skip(self, size: int) -> None:
        self._position += size
        if self._file.seekable():
            self._file.seek(size, io.SEEK_CUR)
            return
        while size and (data := self._file.read(min(size, limits.MIB // 4))):
            size -= len(data)


def _decimal(text: bytes) -> int:
    if not text.isdigit() or len(text) > 20:
        raise ValueError(_GARBLED)
    return int(text)


def _octal(field: bytes) -> int:
    """GNU tar marks a number that is too large for its digits, and writes it in binary."""
    return int.from_bytes(field[1:]) if field[0] == 0x80 else int(field.strip(b"\0 ") or b"0", 8)


def _spans(extents: list[int], size: int, stored: int) -> list[tuple[int, bool]]:
    """From offsets and lengths in turn: the length of each part of the file, and whether it is a hole."""
    spans, end = [], 0
    for offset, length in zip(extents[::2], extents[1::2], strict=False):
        spans += [(offset - end, True), (length, False)]
        end = offset + length
    spans.append((size - end, True))
    if min(spans)[0] < 0 or not sum(extents[1::2]) <= stored <= size:
        raise ValueError("the map of a sparse file is garbled")
    return [span for span in spans if span[0]]


class _Content(io.RawIOBase):
    def __init__(self, tar: TarReader, spans: list[tuple[int, bool]]) -> None:
        self._tar, self._spans = tar, spans[::-1]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)
        while room and self._spans:
            length, is_hole = self._spans.pop()
            if length > len(room):
                self._spans.append((length - len(room), is_hole))
            self._tar.fill(room[:length], is_hole)
            room = room[length:]
        return len(buffer) - len(room)
